"""What was decided about an animation file, in words."""

import math
import textwrap
from dataclasses import dataclass

from xrapp.formats.clips.sidecar import Sidecar
from xrapp.rig import humanoid
from xrapp.rig.retargeting import placement
from xrapp.rig.retargeting.rest_pose import RestPose
from xrapp.rig.retargeting.retarget import Actor
from xrapp.spatial import quat

_UNIT_NAMES = {
    "m": "metres",
    "dm": "decimetres",
    "cm": "centimetres",
    "mm": "millimetres",
    "in": "inches",
    "ft": "feet",
    "cmu": "the CMU database's 5.644 cm",
}


@dataclass(frozen=True, slots=True)
class Decisions:
    skeleton: tuple[str, ...]
    """Lines that are the same for all files of one actor."""
    file: tuple[str, ...]
    """Phrases about this file alone."""


def describe_decisions(
    actor: Actor, t_pose: RestPose, sidecar: Sidecar, floor: float, error: float, eyes: float
) -> Decisions:
    """`floor`, the largest `error` of a joint and the height of the `eyes` are in metres."""

    def given(value: object) -> str:
        return "" if value is None else " (from the TOML file)"

    overrides = actor.overrides
    known = [name for name, unit in placement.UNITS.items() if math.isclose(unit, actor.unit)]
    unit = _UNIT_NAMES[known[0]] if known else f"{actor.unit:.3g} m"
    if not known and overrides.unit is None:
        unit += ", which is no usual unit but gives a usual height"
    lines = [
        f"units: {unit}{given(overrides.unit)}, so the eyes are {eyes:.2f} m high",
        f"up axis: {actor.up.upper()}{given(overrides.up)}",
        f"facing: {_facing(actor)}{given(overrides.forward)}",
        f"rest pose: {_rest(actor, t_pose)}{given(overrides.rest)}",
    ]
    if actor.mirrored:
        lines.append(f"mirrored: its axes are left-handed{given(overrides.mirror)}")
    pairs = ", ".join(f"{role}={name}" for role, name in actor.joint_names.items())
    lines += textwrap.wrap(f"joints: {pairs}", 106, subsequent_indent="  ", break_on_hyphens=False)
    if lacking := [name for name in humanoid.NAMES if name not in actor.joint_names]:
        lines.append(f"joints that it lacks, which follow their parents: {', '.join(lacking)}")
    own = [f"floor at {floor * 100:+.1f} cm{given(overrides.floor)}"]
    if error > 0.01:
        own.append(
            f"joints up to {error * 100:.1f} cm from the file's, whose bones stretch or have more joints"
        )
    if sidecar.path is not None:
        own.append(f"with {sidecar.path.name}")
    return Decisions(tuple(lines), tuple(own))


def _facing(actor: Actor) -> str:
    stance = actor.stance
    if stance is None:
        return "found from the hips and shoulders in the motion"
    forward = quat.rotate(stance, (0, 0, -1)) * (-1 if actor.mirrored else 1, 1, 1)
    forward = quat.rotate(quat.inverse(placement.turn_up(actor.up)), forward)
    return f"{max(placement.AXES, key=lambda name: forward @ placement.AXES[name]).upper()} in the rest pose"


def _rest(actor: Actor, t_pose: RestPose) -> str:
    if actor.stance is None:
        return "found from the motion" + (
            "" if actor.overrides.rest == "motion" else ", as the file's own is no standing pose"
        )
    source = f"frame {actor.rest_source}" if isinstance(actor.rest_source, int) else "the file's own"
    arm = actor.rest.points[0, humanoid.LOWER_ARM[0]] - actor.rest.points[0, humanoid.UPPER_ARM[0]]
    hanging = quat.normalize(arm) @ quat.rotate(actor.stance, (0, -1, 0))
    kind = "a T-pose" if hanging < 0.3 else "an A-pose" if hanging < 0.95 else "with hanging arms"
    mended = ", ".join(humanoid.NAMES[joint] for joint in t_pose.from_motion)
    return f"{source}, {kind}" + (f"; set by the motion: {mended}" if mended else "")
