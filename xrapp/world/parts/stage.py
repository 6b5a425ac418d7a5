"""An optical stage in the world: its markers, the people who wear them, and props on rigid bodies."""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from xrapp.errors import XrappError
from xrapp.snapshot import Snapshot
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.trial import label_of, subject_of
from xrapp.world.arguments import number, pose_of, words
from xrapp.world.part import Part, Tick
from xrapp.world.parts.props import Props
from xrapp.world.shapes import Label
from xrapp.world.state import Event

if TYPE_CHECKING:
    from xrapp.fit.stage.subject import Subject
    from xrapp.world.stage.performer import Performer
    from xrapp.world.world import World

MAX_SUBJECTS = 16
STALE_SECONDS = 0.25
"""Markers are shown for this long after a stage falls silent."""
_FRAMES_A_TICK = 4
"""Of more stage frames in one tick, only some are fitted."""
_HOME = Pose()


class Stage(Part):
    """The stage is fixed in tracking space, so it goes wherever the origin goes.

    Slow work is the app's. Its results arrive as commands of plain data, and stay in the snapshot.
    """

    name, order = "stage", 10

    def __init__(self, world: "World") -> None:
        super().__init__(world)
        self.performers: dict[str, Performer] = {}
        self.local: str | None = None
        """The subject who is the local person."""
        self.pose, self.delay = _HOME, 0.0
        """The stage in tracking space, and the seconds by which it lags the headset."""
        self.labelled: tuple[MarkerFrame, ...] = ()
        """This tick's stage frames in the stage's space, with the labels that were found."""
        self.prepared: dict[str, Subject] = {}
        """Fresh subjects that were built ahead of their command, which only saves that tick the time."""
        self._newest: MarkerFrame | None = None
        self._shift = math.nan
        """The World's time less the stage's, by the frames that arrived soonest."""
        self._notice: tuple[str, float] = ("", 0.0)
        self._mounts: dict[str, tuple[str, Pose]] = {}

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "stage_subject": self._add_subject,
            "stage_answer": self._hear,
            "stage_local": self._choose_local,
            "stage_pose": self._align,
            "stage_status": self._tell,
            "mount_prop": self._mount,
            **{name: partial(_ask, name) for name in ("calibrate_subjects", "align_stage")},
        }

    def steer(self, tick: Tick) -> None:
        if not self._take_frames(tick) or (performer := self.performers.get(self.local)) is None:  # type: ignore[arg-type]
            return
        me, goal = self.world.me, tick.goal
        eyes = performer.place(tick.frame.time, self.pose, _tracked_head(tick))
        if eyes is not None and goal.head is None:
            # As under a headset, the stick carries the room and the matcher follows, ready to take over.
            if goal.velocity != (0.0, 0.0):
                me.origin = Pose((goal.velocity[0] * tick.dt, 0.0, goal.velocity[1] * tick.dt)) @ me.origin
            goal.head = me.origin @ eyes

    def step(self, tick: Tick) -> None:
        if self.world.observer:
            self._take_frames(tick)
        if self._newest is None:
            return
        now, origin = tick.frame.time, self.world.me.origin
        for name, performer in self.performers.items():
            was_fitted = performer.is_fitted
            if name == self.local and not self.world.observer:
                performer.show_local(tick.me, tick.dt, origin, _tracked_head(tick), self.pose, self.delay)
            else:
                performer.place(now, self.pose, None)
                tick.others += filter(None, [performer.show_other(now, tick.dt, origin)])
            if performer.is_fitted != was_fitted:
                tick.events.append(Event.of("subject_lost" if was_fitted else "subject_found", subject=name))
        if now - (self._newest.time + self._shift) <= STALE_SECONDS:
            self._show_markers(tick, self._newest, origin @ self.pose)
        text, until = self._notice
        if text and now < until and tick.me.head is not None:
            tick.labels.append(Label(text, tick.me.head.apply((0.0, -0.25, -1.2)), 0.035))

    def snapshot(self) -> Snapshot:
        return {
            "subjects": [[each.subject.recipe, each.snapshot()] for each in self.performers.values()],
            "newest": self._newest and asdict(self._newest),
            "settings": [self.local, self.pose, self.delay, self._shift, self._notice, dict(self._mounts)],
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.performers = {}
        for recipe, stored in snapshot["subjects"]:
            self._build(recipe).restore(stored)
        newest = snapshot["newest"]
        self._newest = newest and MarkerFrame(
            **newest | {k: tuple(newest[k]) for k in ("names", "body_names")}
        )
        self.local, pose, self.delay, self._shift, (text, until), mounts = snapshot["settings"]
        self.pose, self._notice = Pose.restored(pose), (text, until)
        self._mounts = {id: (body, Pose.restored(at)) for id, (body, at) in mounts.items()}

    def _take_frames(self, tick: Tick) -> bool:
        """Label and fit the tick's stage frames. Return whether there is a stage at all."""
        frames, now, self.labelled = tick.frame.markers, tick.frame.time, ()
        if frames and math.isfinite(frames[-1].time):
            # Rising slowly, it follows clocks that drift apart. A restart or a stall begins it anew.
            shift = now - frames[-1].time
            is_steady = abs(shift - self._shift) < 0.1
            self._shift = min(self._shift + 1e-3 * tick.dt, shift) if is_steady else shift
            floor = -float(self.pose.position[1])  # In the stage's space, which is level.
            stride = -(-len(frames) // _FRAMES_A_TICK)
            for frame in frames[(len(frames) - 1) % stride :: stride]:
                dt = frame.time - self._newest.time if self._newest else math.inf
                dt = dt if 1e-5 < dt < 1 else 1.0 if abs(dt) >= 1 else 0.01
                # Those who are being followed claim their points before anyone searches.
                for each in sorted(
                    self.performers.values(), key=lambda p: not p.subject.labeller.is_following
                ):
                    frame = each.see(frame, dt, frame.time + self._shift, floor)
                self._newest = frame
                self.labelled += (frame,)
        return self._newest is not None

    def _show_markers(self, tick: Tick, frame: MarkerFrame, stage: Pose) -> None:
        turn = stage.matrix()[:3, :3].T

        def moved(points: Floats) -> Floats:
            return points if stage == _HOME else points @ turn + stage.position

        bodies = stage.apply_rows(frame.bodies)
        tick.markers = replace(
            frame, positions=moved(frame.positions), unlabelled=moved(frame.unlabelled), bodies=bodies
        )
        seen = [each.subject for each in self.performers.values() if tick.frame.time - each.seen_at < 0.05]
        if seen:
            points = np.concatenate([subject.tracker.markers for subject in seen])
            tick.fitted = MarkerFrame(
                frame.time, sum((subject.labels for subject in seen), ()), moved(points)
            )
        if frame.body_names and (props := self.world.part(Props)).props:
            rows = {
                key.casefold(): k
                for part in (subject_of, label_of, str)
                for k, key in enumerate(map(part, frame.body_names))
            }
            for id in props.props:
                body, mount = self._mounts.get(id, (id, _HOME))
                if body and body.casefold() in rows:
                    props.carry(id, Pose.of_row(bodies[rows[body.casefold()]]) @ mount)

    def _build(self, recipe: dict[str, Any]) -> "Performer":
        from xrapp.fit.stage.subject import Subject
        from xrapp.world.stage.performer import Performer

        name = recipe["name"]
        if name not in self.performers and len(self.performers) >= MAX_SUBJECTS:
            raise XrappError(f"There are {MAX_SUBJECTS} subjects already, which is the limit.")
        subject = self.prepared.pop(name, None)
        if subject is None or subject.recipe != recipe:
            subject = Subject(**recipe)
        if name in self.performers:
            subject.take_over(self.performers[name].subject)
            self.performers[name].subject, self.performers[name].is_cut = subject, True
        else:
            self.performers[name] = Performer(subject, self.world.library)
        return self.performers[name]

    def _add_subject(
        self, tick: Tick, name: str, model: dict[str, Any], limits: Any = "box", asks: bool = False
    ) -> None:
        """Follow a subject with a calibrated model, or give it a better one."""
        self._build({"name": str(name), "model": model, "limits": limits, "asks": bool(asks)})
        tick.events.append(Event.of("subject_calibrated", subject=name))

    def _hear(self, tick: Tick, subject: str, question: int, pose: list[float] | None) -> None:
        """Take the result of a search that a subject's labeller asked for."""
        if subject in self.performers:
            found = None if pose is None else np.array(pose, float)
            self.performers[subject].subject.labeller.hear(question, found)

    def _choose_local(self, tick: Tick, subject: str | None) -> None:
        from xrapp.world.stage.performer import Performer

        before, self.local = self.local, None if subject is None else str(subject)
        for name in self.performers:
            if before != self.local and name in (before, self.local):
                self.performers[name] = Performer(self.performers[name].subject, self.world.library)
        if self.local in self.performers and self.world.me.animator.started:
            animator = self.world.me.animator
            joints = self.world.me.origin.inverse().apply_rows(animator.joints)
            self.performers[self.local].glide.note(0.0, joints, np.array(animator.stature.offsets, float))

    def _align(self, tick: Tick, position: Any, rotation: Any, delay: float = 0.0, **details: Any) -> None:
        self.pose, self.delay = pose_of(position, rotation), number("delay", delay, -1, 1)
        for performer in self.performers.values():
            performer.is_cut = True
        tick.events.append(
            Event.of("stage_aligned", position=position, rotation=rotation, delay=delay, **details)
        )

    def _tell(self, tick: Tick, text: str, seconds: float = 6.0) -> None:
        self._notice = (str(text)[:200], tick.frame.time + number("seconds", seconds, 0, 1e6))
        tick.events.append(Event.of("stage_status", text=self._notice[0]))

    def _mount(
        self, tick: Tick, id: str, body: str, position: Any = (0, 0, 0), rotation: Any = (0, 0, 0, 1)
    ) -> None:
        """Put a prop at a pose in a rigid body's space. An empty `body` lets it go."""
        self.world.part(Props).carry(words("id", id), None)
        self._mounts[id] = (str(body), pose_of(position, rotation))


def _ask(name: str, tick: Tick) -> None:
    """The app hears this event, and does the work."""
    tick.events.append(Event(name))


def _tracked_head(tick: Tick) -> Pose | None:
    head = tick.frame.head
    return head if head is not None and head.is_finite else None
