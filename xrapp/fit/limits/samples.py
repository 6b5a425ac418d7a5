"""Gathering joints' rotations from marker trials, fits and animation clips."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.fit.limits.shoulder import MarkerNames, arm_rotations, shoulder_frames
from xrapp.formats.clips.files import CLIP_SUFFIXES, convert_files, open_file
from xrapp.formats.markers.files import read_trial
from xrapp.formats.npz import check_kind, kind_of, read_npz
from xrapp.progress import track
from xrapp.rig import humanoid
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import HAND, LOWER_ARM, UPPER_ARM, Side
from xrapp.rig.limits.joints import GIRDLE_JOINTS, SHOULDERS, girdle_rotations, joint_rotations
from xrapp.spatial import quat
from xrapp.spatial.types import Floats
from xrapp.tracking.trial import Trial, subject_of

PAUSE = 1.0
"""Seconds between one trial and the next on the common timeline."""
Scapulae = dict[str, Floats]
"""World rotations (T, 4) by `left` and `right`, with NaN where they are unknown."""


@dataclass(frozen=True)
class Reading:
    """How marker trials are read."""

    markers: MarkerNames = field(default_factory=MarkerNames)
    subject: str | None = None
    units: str | None = None
    fit: bool = False
    """Whether the shoulders too come from a fit, as other joints do, and not straight from the markers."""
    model: str | None = None
    up: str | None = None


class Samples:
    """Each joint's rotations, on one timeline where the trials follow each other."""

    def __init__(self, joints: Sequence[str]) -> None:
        self.joints = tuple(joints)
        self.straight: Counter[str] = Counter()
        self.hidden: Counter[str] = Counter()
        """How many frames of each joint were skipped, for a straight elbow and for missing markers."""
        self._runs: dict[str, list[Floats]] = defaultdict(list)
        self._start = 0.0

    def of(self, joint: str) -> tuple[Floats, Floats]:
        """Return a joint's rotations (N, 4) and their times (N,)."""
        rows = np.vstack([np.empty((0, 5)), *self._runs[joint]])
        return rows[:, :4], rows[:, 4]

    def add_trial(self, trial: Trial, reading: Reading | None = None) -> None:
        """Add markers. The shoulders come straight from them, and other joints from a fit."""
        reading = reading or Reading()
        trial = _one_subject(trial, reading.subject)
        direct = () if reading.fit else [joint for joint in self.joints if joint in SHOULDERS]
        found: dict[str, Floats] = {}
        for side, frames in shoulder_frames(trial, reading.markers).items() if direct else ():
            found[SHOULDERS[side]] = frames.rotations
            self.straight[SHOULDERS[side]] += int(frames.straight.sum())
            self.hidden[SHOULDERS[side]] -= int(frames.straight.sum())
        if fitted := [joint for joint in self.joints if joint not in direct]:
            found |= _of_joints(fitted, *_fitted_rotations(trial, reading.model))
        self._add(found, np.arange(len(trial)) / trial.rate)

    def add_clip(self, clip: Clip) -> None:
        world, positions = np.array(clip.rotations, float), clip.positions()
        for side in Side:
            shoulder, elbow, wrist = (positions[:, joints[side]] for joints in (UPPER_ARM, LOWER_ARM, HAND))
            world[:, UPPER_ARM[side]] = _with_true_hinge(
                world[:, UPPER_ARM[side]], elbow - shoulder, wrist - elbow, side
            )
        self.add_poses(world, np.arange(len(clip)) / clip.rate)

    def add_poses(self, world: Floats, times: Floats, scapulae: Scapulae | None = None) -> None:
        """Add the humanoid's world rotations (T, 22, 4), with NaN where they are unknown."""
        self._add(_of_joints(self.joints, world, scapulae or {}), times)

    def _add(self, found: dict[str, Floats], times: Floats) -> None:
        for joint, rotations in found.items():
            known = np.linalg.norm(rotations, axis=1) > 0.5
            self._runs[joint].append(np.column_stack([quat.normalize(rotations), self._start + times])[known])
            self.hidden[joint] += int((~known).sum())
        self._start += float(times.max(initial=0)) + PAUSE


def gather_samples(paths: Sequence[Path], joints: Sequence[str], reading: Reading | None = None) -> Samples:
    """Read marker files, animation files, and `.npz` arrays that hold a body or markers."""
    samples, reading = Samples(joints), reading or Reading()
    animations = [path for path in paths if path.suffix.casefold() in CLIP_SUFFIXES]
    for clip in _clips(animations):
        samples.add_clip(clip)
    for path in track([path for path in paths if path not in animations], "Reading the trials"):
        if path.suffix.casefold() == ".npz" and (poses := _stored_poses(path)):
            samples.add_poses(*poses)
        else:
            samples.add_trial(read_trial(path, reading.units, reading.up), reading)
    return samples


def _of_joints(joints: Sequence[str], world: Floats, scapulae: Scapulae) -> dict[str, Floats]:
    unknown = np.full((len(world), 4), np.nan)
    return {
        joint: girdle_rotations(joint, world, scapulae.get("left" if "left" in joint else "right", unknown))
        if joint in GIRDLE_JOINTS
        else joint_rotations(joint, world)
        for joint in joints
    }


def _clips(paths: Sequence[Path]) -> Iterator[Clip]:
    for file in convert_files([open_file(path) for path in paths]) if paths else ():
        yield from file.clips


def _stored_poses(path: Path) -> tuple[Floats, Floats, Scapulae] | None:
    """Return the world rotations and times of a fit or a converted recording, if the file has a body."""
    arrays = read_npz(path)
    if kind_of(arrays) != "arrays":
        raise XrappError(f"{path} is a {kind_of(arrays)} file, not a capture. Give trials, clips or a fit.")
    check_kind(path, arrays, "arrays")
    if "body/rotations" not in arrays:
        return None
    world, times = arrays["body/rotations"], arrays.get("time", np.empty(0))
    is_humanoid = tuple(np.ravel(arrays.get("body/names", ()))) == humanoid.NAMES
    is_numeric = world.dtype.kind == times.dtype.kind == "f" and np.isfinite(times).all()
    if not (
        is_humanoid
        and is_numeric
        and world.shape == (*times.shape, humanoid.JOINT_COUNT, 4)
        and times.ndim == 1
    ):
        raise XrappError(f"{path} holds no humanoid body with a time for each pose. Fit a built-in model.")
    scapulae = {}
    for side in Side:
        rotations, measured = (arrays.get(f"scapula/{side.label}/{key}") for key in ("rotations", "measured"))
        if rotations is not None and measured is not None:
            if (rotations.shape, measured.shape) != (
                (len(times), 4),
                times.shape,
            ) or rotations.dtype.kind != "f":
                raise XrappError(f"{path} holds no rotation of the {side.label} scapula for each pose.")
            scapulae[side.label] = np.where(measured[:, None], rotations.astype(float), np.nan)
    return world.astype(float), times - times.min(initial=np.inf), scapulae


def _one_subject(trial: Trial, name: str | None) -> Trial:
    if name is not None:
        return trial.subject(name)
    sizes = Counter(map(subject_of, trial.names))
    people = [subject for subject, size in sizes.items() if subject and size > max(sizes.values()) / 2]
    if len(people) > 1:
        raise XrappError(
            f"{trial.name} holds several subjects: {', '.join(people)}. Choose one with --subject."
        )
    return trial.subject(people[0] if people else "") if sizes else trial


def _fitted_rotations(trial: Trial, model: str | None) -> tuple[Floats, Scapulae]:
    from xrapp.fit.fitting import fit_trial

    fit = fit_trial(trial, model)
    if not fit.model.is_humanoid:
        raise XrappError(
            f"Limits are learned for the humanoid's joints, which the model {fit.model.name} lacks."
        )
    scapulae = {
        side.label: np.where(s.measured[:, None], s.rotations, np.nan) for side, s in fit.scapulae.items()
    }
    return np.where(fit.inferred[..., None], np.nan, fit.rotations), scapulae


def _with_true_hinge(rotations: Floats, upper: Floats, fore: Floats, side: Side) -> Floats:
    """Turn an upper arm about itself so that its elbow bends about Y, whichever way the rig has the palm."""
    seen = arm_rotations(upper, fore, side).rotations
    bent = np.sum(quat.normalize(upper) * quat.normalize(fore), axis=1) < np.cos(np.radians(40))
    turns = quat.to_rotvec(quat.mul(quat.inverse(rotations), seen))[bent & np.isfinite(seen[:, 0]), 0]
    return quat.mul(rotations, quat.from_rotvec((np.median(turns), 0, 0))) if len(turns) >= 10 else rotations
