"""Driving an Animator, and goals for it."""

import sys
from pathlib import Path

import numpy as np

from xrapp.motion.goal import Goal
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose

sys.path.append(str(Path(__file__).resolve().parents[2] / "benchmarks"))
from motion_measures import footwork, pop, stretch, toe_depth

__all__ = ["footwork", "pop", "stretch", "toe_depth"]

RATE = 90
EYES = 1.65


def play(animator, seconds, goal, rate=RATE):
    """Return the bodies of `seconds` under a Goal, or under a function of time that gives one."""
    times = np.arange(round(seconds * rate)) / rate
    return [animator.step(1 / rate, goal if isinstance(goal, Goal) else goal(t)) for t in times.tolist()]


def positions(bodies):
    return np.array([body.positions for body in bodies], float)


def head(x=0.0, y=EYES, z=0.0, yaw=0.0, pitch=0.0):
    """Eyes that turn about a neck at x, z."""
    neck = Pose.of((x, y - 0.075, z), quat.mul(quat.from_heading(yaw), quat.from_rotvec((pitch, 0, 0))))
    return neck @ Pose((0.0, 0.075, -0.085))


def hanging_wrists(x=0.0, z=0.0, yaw=0.0):
    down = quat.from_rotvec((-1.4, 0, 0))
    return tuple(Pose.on_floor(x, z, yaw) @ Pose.of((side, 0.88, 0.0), down) for side in (-0.24, 0.24))
