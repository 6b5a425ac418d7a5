"""Finds the floor of a stage whose zero lies above or below it, where no headset can tell."""

import math
from collections import deque

import numpy as np

from xrapp.errors import warn
from xrapp.fit.calibration import excerpt
from xrapp.fit.contacts import FLOOR_DOUBT, standing_level
from xrapp.fit.fitting import observed_markers
from xrapp.fit.model import Model
from xrapp.fit.solver import Solver
from xrapp.fit.sweep import sweep
from xrapp.rig.humanoid import FOOT
from xrapp.spatial.types import Bools, Floats
from xrapp.stage.state import StageState
from xrapp.tracking.frame import Command
from xrapp.tracking.trial import Trial

_RATE = 10
"""Poses a second that are kept."""
_KEPT = 5 * _RATE


class FloorFinder:
    """Nobody stands under the floor, so a low level counts at once. A high one may be a step or a chair."""

    def __init__(self, levels: bool) -> None:
        """Unless it `levels` the stage it only warns."""
        self._levels = levels
        self._height = self._told = 0.0
        """Metres, in the stage's space."""
        self._is_known = False
        self._poses: deque[tuple[Floats, Bools]] = deque(maxlen=_KEPT)
        """The joints (22, 3), and which segments were seen."""
        self._count, self._next_time = 0, -math.inf

    def measure(self, model: Model, trial: Trial) -> None:
        """Take the floor from the whole of a file. Of several people, the lowest stands on it."""
        markers = observed_markers(model, trial)
        if not np.isfinite(markers[:, np.isin(model.marker_segments, FOOT)]).any():
            return
        solver = Solver(model)
        markers = markers[excerpt(markers)]
        joints = solver.motion(sweep(solver, markers, trial.rate)).frames[..., :3]
        level = standing_level(
            joints, np.isfinite(markers[..., 0]) @ model.carries[:, model.marker_segments].T > 0
        )
        self._height, self._is_known = min(level, self._height) if self._is_known else level, True

    def watch(self, now: float, stage: StageState) -> None:
        """Judge from the last few seconds of those whose feet are seen, unless a file has told."""
        if self._is_known or now < self._next_time:
            return
        self._next_time = now + 1 / _RATE
        seen = [each.subject for each in stage.people.values() if now - each.seen_at < 0.05]
        poses = [(each.frames[:, :3], each.source > 0) for each in seen if each.source[list(FOOT)].any()]
        if not poses:
            return
        self._poses.append(min(poses, key=lambda pose: pose[0][pose[1], 1].min()))
        self._count += 1
        if self._count % _RATE == 0:
            level = standing_level(*map(np.array, zip(*self._poses)))
            if level < self._height - FLOOR_DOUBT or (
                self._count == _KEPT and level > self._height + FLOOR_DOUBT
            ):
                self._height = level

    def take_commands(self) -> list[Command]:
        if self._height == self._told:
            return []
        self._told = self._height
        found = f"The stage's floor is at {self._height * 100:+.0f} cm"
        if not self._levels:
            if abs(self._height) > FLOOR_DOUBT:
                warn(f"{found}, so bodies float or sink.")
            return []
        warn(f"{found}. Markers and bodies move to put it at 0. --no-level-floor leaves them.")
        position = (0.0, -self._height, 0.0)
        return [
            Command.of(
                "stage_pose", position=position, rotation=(0, 0, 0, 1), delay=0.0, residual=0.0, cause="floor"
            )
        ]
