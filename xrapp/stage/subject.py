"""One person on a live stage: labelled and fitted frame by frame, in the stage's space."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from xrapp.errors import XrappError
from xrapp.files import folded
from xrapp.fit.ball_limits import humanoid_limits
from xrapp.fit.contacts import MAX_TOE_BEND, TOE_LENGTH
from xrapp.fit.labelling.labeller import MAX_POINTS, PATIENCE, Labeller
from xrapp.fit.labelling.matching import gather, gather_cloud
from xrapp.fit.labels import match_labels
from xrapp.fit.model import Model
from xrapp.fit.model_file import model_from_data
from xrapp.fit.tracker import Tracker
from xrapp.formats.limits_file import limit_from_data
from xrapp.kernels import kernel
from xrapp.rig.body import Source
from xrapp.rig.humanoid import TOES
from xrapp.rig.retargeting.placement import TOE_HEIGHT
from xrapp.snapshot import Stored, keys
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Ints
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.trial import label_of, subject_of


class Subject(Stored):
    """Made from plain data, so that a recording holds all of it."""

    stored = keys("labeller tracker frames")

    def __init__(
        self, name: str, model: Mapping[str, Any], limits: str | Mapping[str, Any] = "box", asks: bool = False
    ) -> None:
        """`model` is from `model_to_data`. `limits` is `none`, `box`, or `limit_to_data` by joint.

        With `asks`, searches are left to the app: see `Labeller`.
        """
        self.name, self.model = name, model_from_data(model)
        self.definition = {"name": name, "model": model, "limits": limits, "asks": asks}
        check_humanoid(self.model)
        if len(self.model.markers) > MAX_POINTS or (
            limits not in ("none", "box") and not isinstance(limits, dict)
        ):
            raise XrappError(
                f"A subject needs at most {MAX_POINTS} markers, and limits that are none, box or data."
            )
        chosen = (
            limits
            if isinstance(limits, str)
            else humanoid_limits({k: limit_from_data(v) for k, v in limits.items()})
        )
        # Learned limits shape the pose, and must not cost a marker its label.
        self.labeller, self.tracker = Labeller(self.model, asks), Tracker(self.model, chosen)
        self.labeller.warm_up()
        self.labels = tuple(
            f"{name}:{label_of(each)}" if name else label_of(each) for each in self.model.marker_names
        )
        self.jumped = False
        """Whether the last frame's pose does not continue the one before."""
        self._bare_toes = np.array(
            [toes for toes in TOES if toes not in self.model.marker_segments], np.int64
        )
        self.frames = _with_toes(self.tracker.frames, self._bare_toes, 0.0)
        """(22, 7): each joint's position, then its rotation."""
        self._below = self.model.carries[:, self.model.marker_segments]
        self._columns: tuple[tuple[str, ...], Ints] = ((), np.full(len(self.labels), -1))

    @property
    def source(self) -> Any:
        """(22,) of `Source`: a joint is fitted if a marker was seen on it or below it."""
        return (self._below @ self.tracker.seen > 0) * np.uint8(Source.FITTED)

    def step(self, dt: float, frame: MarkerFrame, floor: float = 0.0) -> tuple[bool, MarkerFrame]:
        """Fit `frame`. Return whether the subject is in it, and the frame with the labels that were found.

        `floor` is the floor's height in the stage's space.
        """
        labeller, tracker, columns = self.labeller, self.tracker, self._find_columns(frame.names)
        is_nameless = columns.max() < 0
        anonymous = [k for k, name in enumerate(frame.names) if ":" not in name] if is_nameless else []
        loose = (
            np.concatenate([frame.unlabelled, frame.positions[anonymous]]) if anonymous else frame.unlabelled
        )
        points, given = gather_cloud(frame.positions, loose, columns, False)
        was_seen = labeller.unseen == 0 and dt <= PATIENCE
        chosen = labeller.step(dt, points, given)
        markers = gather(points, chosen)
        if labeller.unseen > 0:
            # Names that a file made up for a body's points are no labels while it is lost either.
            is_cloud = 2 * len(anonymous) >= len(columns)
            return False, self._relabelled(frame, columns, markers, points, anonymous) if is_cloud else frame
        self.jumped = labeller.jumped or not was_seen
        if self.jumped:
            tracker.resume(labeller.pose)
        trusted = labeller.is_sure | (chosen == given)
        tracker.step(np.where(trusted[:, None], markers, np.nan), dt, labeller.pose)
        self.frames = _with_toes(tracker.frames, self._bare_toes, floor)
        if (chosen == given).all():
            return True, frame
        return True, self._relabelled(
            frame, columns, markers, np.delete(points, chosen[chosen >= 0], axis=0), anonymous
        )

    def take_over(self, other: "Subject") -> None:
        """Show the pose of `other`, an earlier model of the same person, until the next frame is fitted."""
        self.frames = other.frames
        if self.labels == other.labels:
            self.tracker.markers, self.tracker.seen = other.tracker.markers, other.tracker.seen

    def _find_columns(self, names: tuple[str, ...]) -> Ints:
        if names is not self._columns[0] and names != self._columns[0]:
            self._columns = names, subject_columns(self.model, self.name, names)
        return self._columns[1]

    def _relabelled(
        self, frame: MarkerFrame, columns: Ints, markers: Floats, left: Floats, anonymous: list[int]
    ) -> MarkerFrame:
        names, positions, known = frame.names, frame.positions.copy(), columns >= 0
        positions[columns[known]] = markers[known]
        if anonymous:
            names, positions = (
                tuple(name for name in names if ":" in name),
                np.delete(positions, anonymous, axis=0),
            )
        if not known.any():
            names, positions = names + self.labels, np.concatenate([positions, markers])
        elif not known.all():
            names += tuple(self.labels[k] for k in np.flatnonzero(~known))
            positions = np.concatenate([positions, markers[~known]])
        return MarkerFrame(frame.time, names, positions, left, frame.body_names, frame.bodies)


@kernel
def _with_toes(frames: Floats, toes: Ints, floor: float) -> Floats:
    """Return `frames` (22, 7) with `toes` bent by the floor: `contacts.toe_extension`, for one frame."""
    bent = frames.copy()
    for joint in toes:
        foot = scalar.quat_at(frames, joint - 1, 3)
        sinking, upward = -scalar.rotate(foot, scalar.FORWARD)[1], scalar.rotate(foot, scalar.UP)[1]
        pitch = math.atan2(sinking, abs(upward)) * scalar.clamp(sinking**2 + upward * abs(upward), 0.0, 1.0)
        room = max((frames[joint, 1] - floor - TOE_HEIGHT) / TOE_LENGTH, 0.0)
        bend = MAX_TOE_BEND * math.tanh(math.log1p(math.exp(15 * (pitch - room - 0.1))) / 15 / MAX_TOE_BEND)
        scalar.put(bent, joint, scalar.mul(foot, scalar.from_rotvec((bend, 0.0, 0.0))), 3)
    return bent


def subject_columns(model: Model, subject: str, names: Sequence[str]) -> Ints:
    """Return each marker's index among a stream's `names`, or -1. Without its prefix, bare labels serve."""
    own = [k for k, name in enumerate(names) if folded(subject_of(name)) == folded(subject)]
    own = own or [k for k, name in enumerate(names) if not subject_of(name)]
    return np.array([*own, -1])[match_labels(model.marker_names, [names[k] for k in own])]


def check_humanoid(model: Model) -> None:
    if not model.is_humanoid:
        raise XrappError(
            f"The model {model.name} lacks the humanoid's joints, so it cannot drive an avatar. "
            "Leave --model out, or give one that was calibrated from a built-in model or a name map."
        )
