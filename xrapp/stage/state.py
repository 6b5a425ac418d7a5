"""What the World knows of a stage: its subjects, its pose in tracking space, and its newest frame."""

import math
from typing import TYPE_CHECKING, Any

from xrapp.errors import XrappError
from xrapp.motion.library import Library
from xrapp.spatial.pose import Pose
from xrapp.tracking.markers import MarkerFrame

if TYPE_CHECKING:
    from xrapp.stage.person import StagePerson
    from xrapp.stage.subject import Subject

MAX_SUBJECTS = 16
_FRAMES_A_TICK = 4
"""Of more stage frames in one tick, only some are fitted."""


class StageState:
    """Labels and fits the stage's frames.

    The solver is imported with the first subject, as most runs have none.
    """

    def __init__(self) -> None:
        self.people: dict[str, StagePerson] = {}
        self.local: str | None = None
        """The subject who is the local person."""
        self.pose, self.delay = Pose(), 0.0
        """The stage in tracking space, and the seconds by which it lags the headset."""
        self.labelled: tuple[MarkerFrame, ...] = ()
        """This tick's stage frames in the stage's space, with the labels that were found."""
        self.prepared: dict[str, Subject] = {}
        """Fresh subjects that were built ahead of their command, which only saves that tick the time."""
        self.newest: MarkerFrame | None = None
        self.shift = math.nan
        """The World's time less the stage's, by the frames that arrived soonest."""

    def take_frames(self, frames: tuple[MarkerFrame, ...], now: float, tick: float) -> bool:
        """Label and fit the stage frames of a tick, `tick` seconds long. Return whether there is a stage."""
        self.labelled = ()
        if frames and math.isfinite(frames[-1].time):
            # Rising slowly, it follows clocks that drift apart. A restart or a stall begins it anew.
            shift = now - frames[-1].time
            is_steady = abs(shift - self.shift) < 0.1
            self.shift = min(self.shift + 1e-3 * tick, shift) if is_steady else shift
            floor = -float(self.pose.position[1])  # In the stage's space, which is level.
            stride = -(-len(frames) // _FRAMES_A_TICK)
            for frame in frames[(len(frames) - 1) % stride :: stride]:
                dt = frame.time - self.newest.time if self.newest else math.inf
                dt = dt if 1e-5 < dt < 1 else 1.0 if abs(dt) >= 1 else 0.01
                # Those who are being followed claim their points before anyone searches.
                for each in sorted(self.people.values(), key=lambda p: not p.subject.labeller.is_following):
                    frame = each.see(frame, dt, frame.time + self.shift, floor)
                self.newest = frame
                self.labelled += (frame,)
        return self.newest is not None

    def add_subject(self, definition: dict[str, Any], library: Library) -> "StagePerson":
        """Follow the `Subject` that has these arguments, or give one of that name its new model."""
        from xrapp.stage.person import StagePerson
        from xrapp.stage.subject import Subject

        name = definition["name"]
        if name not in self.people and len(self.people) >= MAX_SUBJECTS:
            raise XrappError(f"There are {MAX_SUBJECTS} subjects already, which is the limit.")
        subject = self.prepared.pop(name, None)
        if subject is None or subject.definition != definition:
            subject = Subject(**definition)
        if name in self.people:
            subject.take_over(self.people[name].subject)
            self.people[name].subject, self.people[name].is_cut = subject, True
        else:
            self.people[name] = StagePerson(subject, library)
        return self.people[name]

    def choose_local(self, subject: str | None, library: Library) -> None:
        """Make `subject` the local person. The bodies of the two who change roles start afresh."""
        from xrapp.stage.person import StagePerson

        before, self.local = self.local, None if subject is None else str(subject)
        for name in self.people:
            if before != self.local and name in (before, self.local):
                self.people[name] = StagePerson(self.people[name].subject, library)
