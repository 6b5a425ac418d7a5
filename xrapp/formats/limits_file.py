"""Limits files: an `.npz` with a limit for each joint, and the samples that it was learned from.

A joint's keys are `JOINT/kind`, that kind's fields in radians, `JOINT/samples` and `JOINT/times`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.formats.npz import read_npz, write_npz
from xrapp.rig.limits.anatomy import normal_rotations
from xrapp.rig.limits.joints import LIMIT_JOINTS
from xrapp.rig.limits.kinds import MIN_BLEND, ORDERS, Box, Cone, Surface
from xrapp.rig.limits.limit import Limit
from xrapp.spatial.types import Floats

KIND = "limits"
MAX_SPHERES = 256
MAX_SAMPLES = 100_000
"""For each joint. A longer capture is thinned when it is stored."""

_MAX_RADIANS = 4 * np.pi


@dataclass(frozen=True, eq=False)
class LearnedLimit:
    limit: Limit
    samples: Floats = field(default_factory=lambda: np.empty((0, 4)))
    """(N, 4)."""
    times: Floats = field(default_factory=lambda: np.empty(0))
    """(N,) seconds, rising. Trials, and the two sides where they were pooled, follow each other."""

    def normal_share(self, joint: str) -> float:
        """Return how much of a healthy adult's range the limit allows, from 0 to 1."""
        return float(np.mean(self.limit.contains(normal_rotations(joint))))


def save_limits(path: Path, limits: Mapping[str, LearnedLimit]) -> None:
    arrays: dict[str, Any] = {"joints": list(limits)}
    for joint, learned in limits.items():
        step = max(-(-len(learned.times) // MAX_SAMPLES), 1)
        kept = {"samples": learned.samples[::step].astype(np.float32), "times": learned.times[::step]}
        arrays |= {f"{joint}/{key}": value for key, value in (limit_to_data(learned.limit) | kept).items()}
    write_npz(path, arrays, KIND, compress=True)


def load_limits(path: Path) -> dict[str, LearnedLimit]:
    """Return each joint's limit, by the name of the segment that turns."""
    arrays, limits = read_npz(path, KIND), {}
    try:
        for joint in map(str, np.ravel(arrays.get("joints", []))[: len(LIMIT_JOINTS) + 1]):
            if joint not in LIMIT_JOINTS:
                raise XrappError(
                    f"{joint!r} is no joint that can have limits. {suggest(joint, LIMIT_JOINTS)}"
                )
            data = {
                key.removeprefix(f"{joint}/"): v for key, v in arrays.items() if key.startswith(f"{joint}/")
            }
            times = _numbers(data, "times", (-1,), np.inf)
            if len(times) > MAX_SAMPLES or (np.diff(times, prepend=0) < 0).any():
                raise XrappError(f"Its times must rise from 0, and be at most {MAX_SAMPLES:,}.")
            limits[joint] = LearnedLimit(
                limit_from_data(data), _rotations(data, "samples", (len(times), 4)), times
            )
        if not limits:
            raise XrappError("It names no joints.")
    except XrappError as error:
        raise XrappError(f"{path} is damaged. {error} Make it again with `xrapp limits`.") from None
    return limits


def describe_limits(path: Path) -> list[str]:
    """Return the lines of `xrapp info`."""
    return [
        f"{joint}: {each.limit.describe()} degrees; {len(each.times):,} samples; allows "
        f"{each.limit.volume(50_000):.1%} of all rotations "
        f"and {each.normal_share(joint):.0%} of a normal range"
        for joint, each in load_limits(path).items()
    ]


def limit_to_data(limit: Limit) -> dict[str, Any]:
    """Return a limit as text, numbers and lists, which JSON keeps exactly."""
    assert isinstance(limit, Box | Cone | Surface)
    return {
        "kind": limit.kind,
        **{f.name: np.asarray(getattr(limit, f.name)).tolist() for f in fields(limit)},
    }


def limit_from_data(data: Mapping[str, Any]) -> Limit:
    """Invert `limit_to_data`, and refuse anything that the kernels could not work with."""
    kind = str(data.get("kind")) if isinstance(data, Mapping) else "none"
    if kind == Box.kind:
        low, high = _numbers(data, "low", (3,)), _numbers(data, "high", (3,))
        if str(data.get("order")) not in ORDERS or (high < low).any():
            raise XrappError("A box needs an Euler order such as XYZ, and ranges from low to high.")
        return Box(str(data["order"]), low, high)
    if kind == Cone.kind:
        centre, axes = _rotations(data, "centre", (4,)), _rotations(data, "axes", (4,))
        return Cone(centre, axes, _numbers(data, "swing", (2,)), _numbers(data, "twist", (2,)))
    if kind == Surface.kind:
        radii, blend = _numbers(data, "radii", (-1,)), float(_numbers(data, "blend", ()))
        if not 0 < len(radii) <= MAX_SPHERES or not 0 < radii.max() < 600 * blend or blend < MIN_BLEND:
            raise XrappError(
                f"A surface needs 1 to {MAX_SPHERES} spheres and a blend of {MIN_BLEND} or more."
            )
        return Surface(_rotations(data, "centres", (len(radii), 4)), radii, blend)
    raise XrappError(f"{kind[:40]!r} is no kind of limit. {suggest(kind[:40], ('box', 'cone', 'surface'))}")


def _numbers(data: Mapping[str, Any], key: str, shape: tuple[int, ...], most: float = _MAX_RADIANS) -> Floats:
    try:
        values = np.asarray(data.get(key))
    except ValueError:
        values = np.asarray(None)
    fits = values.ndim == len(shape) and all(want in (-1, size) for want, size in zip(shape, values.shape))
    if values.dtype.kind not in "fiu" or not fits or not (np.abs(values) < most).all():
        raise XrappError(f"Its {key!r} is missing, has the wrong shape or holds impossible numbers.")
    return values.astype(float)


def _rotations(data: Mapping[str, Any], key: str, shape: tuple[int, ...]) -> Floats:
    values = _numbers(data, key, shape)
    if (np.abs(np.linalg.norm(values, axis=-1) - 1) > 1e-3).any():
        raise XrappError(f"Its {key!r} must be unit quaternions.")
    return values
