"""Keep the stick from taking anyone through a wall or a leaf."""

import math

from xrapp.interact import obstacles
from xrapp.interact.floor_plan import FloorPlan
from xrapp.interact.obstacles import BODY
from xrapp.motion import floor
from xrapp.motion.animator import Animator
from xrapp.motion.goal import Goal
from xrapp.spatial.types import Vec2, Vec3

_HEAD = 0.18
"""Metres that the stick keeps a tracked head from a surface."""
_SQUEEZED = 0.2
"""A character who cuts a corner closer than this many metres is eased out."""
_EASING = 0.04
_BRAKING_SECONDS = 0.12


def carry_head(plan: FloorPlan, head: Vec3, velocity: Vec2, dt: float) -> Vec2:
    """Return the part of the stick's `velocity` that a tracked head may follow."""
    if not len(rows := plan.for_heads()) or dt <= 0:
        return velocity
    place = complex(head[0], head[2])
    allowed = obstacles.slide(place, place, complex(*velocity), _HEAD, max(dt, 0.05), rows)
    return allowed.real, allowed.imag


def hold_back(plan: FloorPlan, animator: Animator, goal: Goal, dt: float) -> None:
    """Change the `goal` of a character so that it slows down before a wall, and slides along it."""
    if not len(rows := plan.for_bodies()):
        return
    steering, wanted = animator.steering, complex(*goal.velocity)
    seconds = max(dt, _BRAKING_SECONDS)
    allowed = obstacles.slide(steering.position, steering.resting_place, wanted, BODY, seconds, rows)
    if allowed != wanted:
        goal.velocity = allowed.real, allowed.imag
        if math.isnan(goal.facing) and abs(allowed) < 0.4 * abs(wanted):
            goal.facing = floor.heading_of(wanted)
    if move := obstacles.way_out(animator.base.position, _SQUEEZED, rows):
        move = floor.soft_limit(move * min(dt / _EASING, 1.0), 2 * dt + 1e-9)
        steering.position += move
        animator.base.position += move


def warm_up(plan: FloorPlan) -> None:
    if len(plan.walls) or plan.things:
        obstacles.slide(0j, 0j, 0j, BODY, 1.0, plan.walls)
        obstacles.way_out(0j, BODY, plan.walls)
