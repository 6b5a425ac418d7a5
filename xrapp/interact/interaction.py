"""One character's interaction: it follows a plan, and asks the matcher for frames that suit it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from xrapp.interact.arrival import Motion
from xrapp.interact.door_actions import door_actions
from xrapp.interact.door_techniques import TECHNIQUES, captured_techniques
from xrapp.interact.interactable import Interactable, Refusal, Visitor
from xrapp.interact.leaves import DoorSpec
from xrapp.interact.limbs import Limbs, step_clear
from xrapp.interact.obstacles import clearances, stack, way_out
from xrapp.interact.plan import SETTLING_SECONDS, Plan, make_plan
from xrapp.interact.reach import Reach
from xrapp.interact.takes import visitor_of
from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.animator import Animator
from xrapp.motion.features import PATH_TIMES
from xrapp.motion.goal import Guide
from xrapp.motion.library import RATE
from xrapp.motion.matcher import INTERACTION
from xrapp.motion.touches import COLUMNS, GAIT, INTERACTION_FEATURES
from xrapp.rig.body import Body
from xrapp.rig.humanoid import HAND, HEAD, LOWER_ARM, UPPER_ARM
from xrapp.snapshot import Stored, Via, keys
from xrapp.spatial.scalar import lerp, vec_at
from xrapp.spatial.springs import ease
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.person import Person

_FEATURES = "interaction"
_TAKES_BEFORE, _TAKES_AFTER = 1.6, 1.2
"""Seconds before and after the contact between which only takes are matched."""
_AHEAD = tuple(seconds * RATE for seconds in (0.0, *PATH_TIMES))
_HANDLE = ("contact_position", "contact_velocity", "contact_acceleration", "contact_angle", "contact_phase")
_TAKE_LEAD = 0.5
"""Seconds before the contact from which a user's clip plays."""
_NOTHING = stack([])
_HEAD_ROOM = 0.185
"""Metres. A clip whose head comes nearer than this to a surface leans away from it."""
_CROWN = 0.22
"""Metres that a ducking head's joint keeps below a beam."""


class Interaction(Stored):
    stored = keys("frame reach limbs", plan=Via("plan", Plan.restored))

    def __init__(self, animator: Animator) -> None:
        if INTERACTION in animator.database.tag_bits:  # A scene with nothing to use has no takes.
            animator.declare(_FEATURES, INTERACTION_FEATURES, __name__)
        self.animator = animator
        self.plan: Plan | None = None
        self.frame = 0.0
        """Of the plan."""
        self.reach = Reach()
        self.limbs = Limbs()
        self.busy = -1
        """As `Visitor.busy`."""
        self._techniques = captured_techniques(animator.database)

    @property
    def is_touching(self) -> bool:
        return self.plan is not None and self.plan.first <= self.frame <= self.plan.last

    @property
    def is_done(self) -> bool:
        return self.plan is None or self.frame >= len(self.plan.course) - 1

    @property
    def is_far(self) -> bool:
        """Whether there is time to take another way to the contact."""
        return self.plan is not None and self.frame < self.plan.first - _TAKES_BEFORE * RATE

    @property
    def is_past(self) -> bool:
        """Whether the walk has left the object behind."""
        if (plan := self.plan) is None or plan.failure or self.frame < plan.last + 0.3 * RATE:
            return False
        here, end = self.animator.base.position, complex(*plan.course[-1, :2])
        return abs(here - end) < 0.6 < abs(end - complex(*plan.point[::2])) and plan.kind != "press"

    @property
    def is_half_done(self) -> bool:
        """Whether the next contact of a door that is to be closed can be planned."""
        if (plan := self.plan) is None or not plan.then:
            return False
        return self.is_done or (self.frame > plan.last + 0.3 * RATE if plan.kind == "pull" else self.is_past)

    def start(self, thing: Interactable, surroundings: Sequence[Floats], then: str = "") -> None:
        """Plan the use of `thing` among the first set of obstacles that allows it, or raise `Refusal`."""
        steering = self.animator.steering
        motion = Motion(steering.position, steering.heading, steering.velocity, steering.turn_rate)
        moving = stack(list(thing.obstacles()))
        visitor = visitor_of(self.animator.stature.offsets, motion)._replace(
            then=then, scale=self.animator.scale, techniques=self._techniques, busy=self.busy
        )
        for fixed in surroundings:
            for action in thing.prepare(visitor):
                if plan := make_plan(motion, action, fixed, moving):
                    self.plan, self.frame = plan, 0.0
                    _settle(plan, thing.present_values())
                    return
        raise Refusal("unreachable: there is no way to it, or no room to use it")

    def is_blocked(self, obstacles: Floats) -> bool:
        """Return whether something has moved into the next second of the way."""
        assert self.plan is not None
        ahead = self.plan.course[int(self.frame) :][: round(RATE) : 6]
        gaps = clearances(ahead[:, 0] + 1j * ahead[:, 1], obstacles)
        return bool(gaps.min() < min(0.14, gaps[0] - 0.04))

    def guide(self, dt: float, obstacles: Floats) -> Guide:
        """Advance, and return what the body is asked for. Its feet keep out of `obstacles` and the leaves."""
        plan, animator = self.plan, self.animator
        assert plan is not None
        frame = self.frame = min(self.frame + dt * RATE, len(plan.course) - 1.0)
        path = _path(plan.course, frame)
        away = abs(complex(*plan.point[::2]) - animator.base.position)
        near = 1.0 if self.is_touching else ease(away, 2.0, 0.6)
        pin = 0.1 + 0.9 * near * ease(frame, 0.0, 0.5 * RATE)
        before, after = (plan.first - frame) / RATE, (frame - plan.last) / RATE
        # No take turns on the spot, so one who starts close by first does that with the ordinary clips.
        is_turning = before > 0.9 and abs(path[1][2] - path[0][2]) > 0.6
        footing = partial(step_clear, plan.course, plan.leaves, int(frame), obstacles)
        if plan.kind == "pass" or before > _TAKES_BEFORE or after > _TAKES_AFTER or is_turning:
            return Guide(path=path, pin=pin, footing=footing)
        guide = Guide(path=path, pin=pin, rate=1.0, crouch=self._crouch(plan, before, after), footing=footing)
        if self.is_done or self._play_take(plan, before):  # One who holds a door idles as anyone does.
            guide.search = self.is_done
            return guide
        weights = animator.matcher.weights
        shifted = {name: weights[name] * (1 - 0.35 * near) for name in GAIT}
        shifted.update({name: weights.get(name, 1.0) * (0.3 + 0.7 * near) for name in _HANDLE})
        guide.features, guide.values = _FEATURES, _Wanted(plan, frame, animator)
        guide.weights, guide.required = shifted, (INTERACTION,)
        return guide

    def values(self) -> list[float]:
        """Return the object's own timeline at this moment."""
        assert self.plan is not None
        return _at(self.plan.values, self.frame)

    def pose(self, dt: float, person: Person, obstacles: Callable[[], Floats]) -> None:
        """Put the hands of `person`, whose body has just moved, where the plan has them."""
        plan, rows = self.plan, obstacles() if self.plan else _NOTHING
        if len(rows) or self.limbs.is_active:
            _alter(person, self.limbs.clear, dt, rows)
        if plan is None:
            self.reach.pose(dt, person, (None, None), 0.0)
            return
        row = _at(plan.reaches, self.frame)
        if row[8] > 0:
            self.reach.fingers = plan.fingers
        joints = self.animator.joints
        shy = way_out(complex(joints.item(HEAD, 0), joints.item(HEAD, 2)), _HEAD_ROOM, rows)
        goals = [row[4 * side : 4 * side + 4] if plan.hands[side] else None for side in (0, 1)]
        self.reach.pose(dt, person, goals, row[8], shy)
        if self.reach.is_active:
            _alter(person, self.limbs.tuck, dt, rows)

    def warm_up(self) -> None:
        """Compile or load the kernels of a reach, and run the planner's code once."""
        Reach().pose(0.01, Person("", body=Body.t_pose()), ((0.0, 1.0, -0.4, 0.0), None), 1.0)
        visitor = Visitor(Motion(2j, 0.0))
        for action in door_actions(DoorSpec(""), [0.0], visitor, 1j, TECHNIQUES[:1]):
            make_plan(visitor.motion, action, _NOTHING, _NOTHING)
        _path(np.zeros((2, 3)), 0.0)
        joints = Body.t_pose().joints.astype(float)
        step_clear(np.zeros((1, 3)), np.zeros((1, 0, 5)), 0, _NOTHING, joints)
        Limbs().clear(0.01, _NOTHING, joints)
        Limbs().tuck(0.01, _NOTHING, joints)

    def _play_take(self, plan: Plan, before: float) -> bool:
        """Keep a user's clip playing in step with the plan that was made from it. Return whether it does."""
        database, player = self.animator.database, self.animator.player
        frame = plan.take + self.frame - plan.first
        clip = database.clip_of[plan.take]
        if plan.take < 0 or before > _TAKE_LEAD or self.frame > plan.last or frame < database.starts[clip]:
            return False
        if frame < database.starts[clip + 1] - 0.15 * RATE and abs(player.cursor - frame) > 0.1 * RATE:
            player.jump(round(frame))
        return True

    def _crouch(self, plan: Plan, before: float, after: float) -> float:
        """Return how much lower than the playing take's the hips must be, for a low handle or a low beam."""
        animator = self.animator
        clip, offsets = animator.clip, animator.stature.offsets
        if plan.kind == "duck":
            # The take ducks by itself. Going by its head on the way down would sink the body twice.
            lowest = animator.database.positions[slice(*animator.player.span), HEAD, 1].min()
            head = clip.item(HEAD, 1) if self.is_touching else float(lowest) * animator.scale
            depth, share = head + _CROWN - plan.point[1], ease(max(before - 0.45, after), 0.55, 0.0)
        else:
            arm = abs(offsets.item(LOWER_ARM[0], 0) + offsets.item(HAND[0], 0))
            depth = clip.item(UPPER_ARM[plan.hands[1]], 1) - plan.point[1] - 1.02 * arm
            share = ease(max(before - 0.15, after), 0.6, 0.0)
        return min(depth, 0.45) * share


class _Wanted(Mapping[str, Floats]):
    """The contact features of one tick. Most ticks have no search, so they are worked out on demand."""

    def __init__(self, plan: Plan, frame: float, animator: Animator) -> None:
        self._plan, self._frame, self._animator = plan, frame, animator

    @cached_property
    def _row(self) -> Floats:
        row, animator = np.array(_at(self._plan.features, self._frame)), self._animator
        # The root may have strayed from the plan, and the object is where it is.
        astray = _at(self._plan.course, self._frame)[2] - animator.base.heading
        angle = complex(*row[COLUMNS["contact_angle"]]) * floor.turn(astray)
        row[COLUMNS["contact_position"]] = animator.to_library(self._plan.point)
        row[COLUMNS["contact_angle"]] = angle.real, angle.imag
        return row

    def __getitem__(self, name: str) -> Floats:
        return self._row[COLUMNS[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(COLUMNS)

    def __len__(self) -> int:
        return len(COLUMNS)


def _alter(
    person: Person, change: Callable[[float, Floats, Floats], None], dt: float, obstacles: Floats
) -> None:
    if (body := person.body) is not None:
        joints = body.joints.astype(float)
        change(dt, obstacles, joints)
        person.body = Body(joints, body.offsets, body.source)


def _settle(plan: Plan, now: Sequence[float]) -> None:
    """Let the object's timeline go on from how it is `now` to how the contact finds it."""
    if len(now) == plan.values.shape[1] and plan.first:
        frames = np.arange(plan.first)
        left = np.exp(-frames / (SETTLING_SECONDS * RATE)) * (1 - (frames / plan.first) ** 4)
        plan.values[: plan.first] += np.outer(left, now - plan.values[0])


@kernel
def _path(course: Floats, frame: float) -> tuple[Vec3, Vec3, Vec3, Vec3]:
    """Return the course now and at `PATH_TIMES`."""
    a, b, c, d = _AHEAD
    return _on(course, frame + a), _on(course, frame + b), _on(course, frame + c), _on(course, frame + d)


@kernel
def _on(course: Floats, frame: float) -> Vec3:
    index = min(int(frame), len(course) - 2)
    return lerp(vec_at(course, index, 0), vec_at(course, index + 1, 0), min(frame - index, 1.0))


def _at(rows: Floats, frame: float) -> list[float]:
    index = min(int(frame), len(rows) - 2)
    share = frame - index
    return [a + (b - a) * share for a, b in zip(*rows[index : index + 2].tolist())]
