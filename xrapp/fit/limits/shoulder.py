"""A shoulder's rotation in each frame, straight from markers on the trunk, the upper arm and the forearm."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats
from xrapp.tracking.trial import Trial

MIN_BEND = math.radians(15)
"""A straighter elbow does not show how the upper arm is turned about itself."""

_TRUNK = {
    "the top of the breastbone": ("CLAV", "IJ", "SJN", "JN"),
    "the base of the neck": ("C7", "CV7"),
    "the tip of the breastbone": ("STRN", "PX", "SXS", "XP", "XIPH"),
    "the middle of the back": ("T10", "TV10", "T8", "TV8", "TV7"),
}
_ARM = {
    "shoulder": ("#SHO", "#AC", "#SAE", "#CAJ", "#ACR", "#Shoulder"),
    "elbow": ("#HLE+#HME", "#ELB+#MELB", "#ELB+#ELBM", "#EL+#EM", "#ELB", "#HLE", "#Elbow"),
    "wrist": ("#WRA+#WRB", "#RSP+#USP", "#RS+#US", "#WR", "#WRIST"),
}
"""Labels in common marker sets, best first. # is L or R, and + takes the midpoint."""
_EXAMPLE = "--trunk CLAV,C7,STRN,T10 --left-arm LSHO,LELB,LWRA+LWRB --right-arm RSHO,RELB,RWRA+RWRB"
_SHOULDER_DEPTH, _ELBOW_DEPTH = 0.17, 0.11
"""How far each joint's centre lies under its marker, as a share of the distance between the two markers."""


@dataclass(frozen=True)
class MarkerNames:
    """Labels separated by commas, where A+B is a midpoint. What is left empty is looked for."""

    trunk: str = ""
    """The top of the breastbone, the base of the neck, the tip of the breastbone, the middle of the back."""
    arms: tuple[str, str] = ("", "")
    """For each side the shoulder, the elbow and the wrist. One elbow marker is the outer one."""


class ShoulderFrames(NamedTuple):
    rotations: Floats
    """(T, 4), NaN where a marker is missing or the arm is straight."""
    straight: Bools
    """(T,)."""


def shoulder_frames(trial: Trial, names: MarkerNames | None = None) -> dict[Side, ShoulderFrames]:
    """Return the frames of each arm that has markers, for a trial of one subject."""
    names = names or MarkerNames()
    trunk = _trunk_rotations(_find(trial, "--trunk", names.trunk, _TRUNK, ""))
    frames, refusals = {}, []
    for side in Side:
        if any(names.arms) and not names.arms[side]:
            continue
        try:
            arm = _find(trial, f"--{side.label}-arm", names.arms[side], _ARM, side.label)
        except XrappError as error:
            if names.arms[side]:
                raise
            refusals.append(error)
            continue
        frames[side] = _arm_frames(trunk, arm, side)
    if not frames:
        raise refusals[0]
    return frames


def arm_rotations(upper: Floats, fore: Floats, side: Side) -> ShoulderFrames:
    """Return the upper arm's rotations from its direction and the forearm's (T, 3)."""
    normal = np.cross(upper, fore)
    bend = np.arctan2(np.linalg.norm(normal, axis=1), np.sum(upper * fore, axis=1))
    out, straight = 2 * side - 1, (bend < MIN_BEND) | (bend > math.pi - 0.05)
    rotations = _rotations(out * upper, out * normal)
    rotations[straight] = np.nan
    return ShoulderFrames(rotations, straight)


def _find(
    trial: Trial, option: str, given: str, roles: Mapping[str, Sequence[str]], side: str
) -> list[Floats]:
    """Return the markers (T, 1 or more, 3) of each role."""
    columns = {_plain(name): i for i, name in reversed(list(enumerate(trial.names)))}
    columns |= {name: i for i, name in enumerate(trial.names)}
    seen = np.count_nonzero(np.isfinite(trial.positions[..., 0]), axis=0) > 0
    wanted = [each.strip() for each in given.split(",")] if given else []
    if given and len(wanted) != len(roles):
        raise XrappError(f"{option} needs {len(roles)} names: {', '.join(roles)}. For example: {_EXAMPLE}")
    labels = [label.strip() for each in wanted for label in each.split("+")]
    if twice := next((label for label in labels if labels.count(label) > 1), None):
        raise XrappError(
            f"{option} names {twice!r} twice. Give other markers for each of: {', '.join(roles)}."
        )
    found = []
    for index, (role, known) in enumerate(roles.items()):
        for choice in wanted[index : index + 1] or [each.replace("#", side[:1]) for each in known]:
            labels = [label.strip() for label in choice.split("+")]
            picked = [columns.get(label, columns.get(_plain(label), -1)) for label in labels]
            if min(picked) >= 0 and seen[picked].all():
                found.append(trial.positions[:, picked].astype(float))
                break
            if given and min(picked) < 0:
                label = labels[picked.index(-1)]
                raise XrappError(
                    f"{trial.name} has no marker {label!r} for {option}. {suggest(label, trial.names)}"
                )
        else:
            place = f"the {side} {role}" if side else role
            shown = [name for name, is_seen in zip(trial.names, seen) if is_seen]
            raise XrappError(
                f"{trial.name} shows no marker on {place} (it shows: {', '.join(shown[:40])}). "
                f"Capture four trunk markers ({', '.join(_TRUNK)}), and the shoulder, elbow and wrist. "
                f"If they are there under other labels, name them in order: {_EXAMPLE}"
            )
    return found


def _plain(label: str) -> str:
    return re.sub(r"[\s._-]", "", label).casefold()


def _trunk_rotations(markers: list[Floats]) -> Floats:
    """Return the thorax's rotations (T, 4), with the ISB's long axis. Any three of the four markers do."""
    points = np.stack([each.mean(axis=1) for each in markers], axis=1)
    seen = np.isfinite(points[..., 0])
    rotations = _thorax(points)
    if (whole := np.isfinite(rotations[:, 0])).any():
        shape = np.median(
            quat.rotate(quat.inverse(rotations[whole])[:, None], (points - points[:, :1])[whole]), axis=0
        )
        for hidden in range(4):
            frames = np.flatnonzero((seen.sum(axis=1) == 3) & ~seen[:, hidden])
            now, rest = (_triangle(np.delete(each, hidden, axis=1)) for each in (points[frames], shape[None]))
            rotations[frames] = quat.mul(now, quat.inverse(rest))
    return rotations


def _thorax(points: Floats) -> Floats:
    front, neck, tip, back = np.moveaxis(points, 1, 0)
    up = front + neck - tip - back
    return _rotations(np.cross(up, neck + back - front - tip), up)


def _triangle(points: Floats) -> Floats:
    return _rotations(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])


def _arm_frames(trunk: Floats, markers: list[Floats], side: Side) -> ShoulderFrames:
    shoulder, elbow, wrist = (each.mean(axis=1) for each in markers)
    lengths = np.linalg.norm(elbow - shoulder, axis=1)
    size = np.nanmedian(lengths) if np.isfinite(lengths).any() else math.nan
    shoulder = shoulder - quat.rotate(trunk, (0.0, _SHOULDER_DEPTH * size, 0.0))
    if markers[1].shape[1] == 1:
        # The marker stands off the centre along the hinge, which is square to the plane of the arm.
        axis = quat.normalize(wrist - shoulder)
        aside = elbow - shoulder - axis * np.sum((elbow - shoulder) * axis, axis=1, keepdims=True)
        sine = np.minimum(_ELBOW_DEPTH * size / (np.linalg.norm(aside, axis=1, keepdims=True) + 1e-12), 1)
        elbow = elbow - sine * (sine * aside + (2 * side - 1) * np.sqrt(1 - sine**2) * np.cross(aside, axis))
    rotations, straight = arm_rotations(elbow - shoulder, wrist - elbow, side)
    return ShoulderFrames(quat.mul(quat.inverse(trunk), rotations), straight)


def _rotations(x: Floats, y: Floats) -> Floats:
    """Return the rotations (T, 4) that lay X along `x` and Y towards `y`; NaN where those are in line."""
    x, z = quat.normalize(x), quat.normalize(np.cross(x, y))
    rotations = quat.from_matrix(np.stack([x, np.cross(z, x), z], axis=-1))
    return np.where(np.linalg.norm(z, axis=1, keepdims=True) > 0.5, rotations, np.nan)
