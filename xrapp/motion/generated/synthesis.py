"""Turn a route into a clip of a person who follows it."""

import numpy as np

from xrapp.motion.generated.acting import Acting, Reach, spread
from xrapp.motion.generated.arms import reach_arm, swing_arm
from xrapp.motion.generated.feet import move_feet
from xrapp.motion.generated.footsteps import plan_steps
from xrapp.motion.generated.legs import pose_legs
from xrapp.motion.generated.pace import LEG_LENGTH, find_pace
from xrapp.motion.generated.rhythm import find_rhythm
from xrapp.motion.generated.route import Route
from xrapp.motion.generated.signals import RATE
from xrapp.motion.generated.trunk import place_hips, pose_trunk
from xrapp.rig import humanoid, kinematics
from xrapp.rig.clip import Clip, Tag
from xrapp.rig.humanoid import HEAD, HIPS, SHOULDER, UPPER_CHEST, UPPER_LEG, Side, leg_length
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_MARGIN = 180
"""Frames made before and after the route, so that a clip can begin and end in mid-stride."""


def synthesise(
    name: str,
    route: Route,
    acting: Acting | None = None,
    offsets: Floats = humanoid.DEFAULT_OFFSETS,
    tags: tuple[Tag, ...] = (),
    first: Side = Side.LEFT,
    seed: int = 0,
) -> Clip:
    """Return a clip with one frame for each of the route's, in its space, with exact contacts.

    The gait follows from the route alone: standing, turning on the spot, walking, or running above about
    2 m/s, in any direction. It looks right up to 4.5 m/s forwards, 2.5 backwards and 1.8 sideways.
    `first` is the foot that sets off on a straight start, and `seed` varies breathing and weight shifts.
    """
    acting = acting or Acting()

    def curve(values: Floats | float, *shape: int) -> Floats:
        return spread(values, len(route), _MARGIN, *shape)

    # The figures of gait are for one leg length, so other people are posed at that size and scaled back.
    size = leg_length(offsets) / LEG_LENGTH
    bones = np.asarray(offsets, float) / size
    pace = find_pace(Route(route.positions / size, route.headings).extended(_MARGIN))
    steps = plan_steps(pace, first)
    feet = move_feet(pace, steps, bones)
    rhythm = find_rhythm(pace, steps, feet, seed)

    rotations = quat.identity(len(pace), humanoid.JOINT_COUNT)
    angles = np.array([curve(a) for a in (acting.twist, acting.bend, acting.nod)])
    rotations[:, : HEAD + 1] = pose_trunk(pace, rhythm, angles)
    pelvis = rotations[:, HIPS]
    hips = place_hips(pace, rhythm, feet, pelvis, bones, curve(acting.crouch) / size, angles[1])
    rotations[:, UPPER_LEG[Side.LEFT] :] = pose_legs(pace, feet, hips, pelvis, bones)
    for side, reach in zip(Side, (acting.left, acting.right)):
        arm = swing_arm(pace, rhythm, side, rotations[:, UPPER_CHEST])
        if reach:
            joints = kinematics.world_positions(humanoid.PARENTS, offsets, hips * size, rotations)
            rotation = None if reach.rotation is None else curve(reach.rotation, 4)
            goal = Reach(curve(reach.palm, 3), curve(reach.weight), rotation)
            arm = reach_arm(arm, side, joints[:, SHOULDER[side]], offsets, goal)
        rotations[:, SHOULDER[side] :][:, :4] = arm

    kept = slice(_MARGIN, -_MARGIN)
    contacts = np.column_stack([foot.planted[kept] for foot in feet])
    return Clip(name, RATE, offsets, hips[kept] * size, quat.unroll(rotations[kept]), tags, contacts)
