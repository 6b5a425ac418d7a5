"""What the local person's hands touch: props, fixed shapes and buttons."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from xrapp.hands.hand import PALM, Hand, HandStatus
from xrapp.hands.poses import controller_hand
from xrapp.hands.skin import FINGERS
from xrapp.interact.contact import CLEAR, Meeting, meet, nearby
from xrapp.interact.prop_grasp import Feeling
from xrapp.interact.prop_shape import Form
from xrapp.interact.surface import plain_surface
from xrapp.interact.visit import touch
from xrapp.rig.humanoid import SIDES, Side
from xrapp.snapshot import Via, frozen, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.world.objects.button import FIRES_AT, TRAVEL, Button
from xrapp.world.objects.prop import Props
from xrapp.world.part import Context, Part
from xrapp.world.parts.stimuli import Stimuli
from xrapp.world.shapes import Shape
from xrapp.world.state import Event
from xrapp.world.tick import Tick

_LINGER = 0.15
"""Seconds after which a finger that has left a surface, but is not yet `CLEAR` of it, has left for good."""
_LONGEST_PATH = 0.25
"""Metres. A wrist or an object that goes further in one tick has jumped, and touches nothing on the way."""
_HAND_REACH = 0.25
"""Metres from the palm within which a hand's skin stays, however it turns in a tick."""
_FLYING = 0.1
"""Metres a second."""
_FEW = 8
"""With more objects than these, finding one ball round them all costs more than it spares."""
_BUTTON, _SHAPE, _PROP = "button", "shape", "prop"


class Touch(NamedTuple):
    """A contact that has started. Its time and point are those of the last moment at which skin was on it."""

    kind: str
    id: str
    side: int
    part: int
    time: float
    point: Vec3
    presses: bool
    """Whether it came onto a button's face, and not against the side of the cap."""


class _Objects:
    """The shapes of one kind, with the balls round them, which are made again only after a change."""

    def __init__(self) -> None:
        self.shapes: dict[str, Shape] = {}
        self.ids: list[str] = []
        self.bounds = np.empty((0, 4))
        self._ball: tuple[list[float], float] | None = None
        """The centre and radius of one that holds all the others."""

    def is_within(self, metres: float, point: list[float]) -> bool:
        """Return False if nothing is that near. It spares most ticks the search."""
        if len(self.ids) > _FEW or not self.ids:
            return bool(self.ids)
        if self._ball is None:
            balls = self.bounds.tolist()
            centre = balls[0][:3]
            self._ball = centre, max(math.dist(centre, ball[:3]) + ball[3] for ball in balls)
        return math.dist(self._ball[0], point) < self._ball[1] + metres

    def update(self, shapes: dict[str, Shape], margin: Callable[[str], float] = lambda id: 0.0) -> None:
        if shapes == self.shapes:
            return
        self._ball = None
        if list(shapes) != self.ids:
            self.shapes, self.ids, self.bounds = {}, list(shapes), np.empty((len(shapes), 4))
        for row, (id, shape) in enumerate(shapes.items()):
            if self.shapes.get(id) is not shape:
                self.shapes[id], self.bounds[row] = (
                    shape,
                    (*shape.pose.position, _form(shape).radius + margin(id)),
                )


def _form(shape: Shape) -> Form:
    return Form(shape.kind, shape.size, shape.model)


class Contacts(Part):
    """It runs before anything gives way to a hand, so that a contact has the time of the first touch."""

    name = "contacts"
    stored = keys(
        touches=Via("_touches", lambda touches: [Touch(*frozen(each)) for each in touches]),
        joints=Via("_joints", list),
        jumps="_jumps",
    )

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self._touches: list[Touch] = []
        self._joints: list[Any] = [None, None]
        """Each hand's in the last tick, if it was tracked then."""
        self._jumps = world.me.jumps
        self._objects = {kind: _Objects() for kind in (_BUTTON, _SHAPE, _PROP)}
        self._buttons: dict[str, Button] = {}
        self._things = 0

    @cached_property
    def _props(self) -> Props:
        return self.world.part(Props)

    @cached_property
    def _stimuli(self) -> Stimuli:
        return self.world.part(Stimuli)

    @property
    def is_idle(self) -> bool:
        return not self._find_objects() and all(each is None for each in self._joints)

    def step(self, tick: Tick) -> None:
        has_jumped, self._jumps = self._jumps != self.world.me.jumps, self.world.me.jumps
        earlier = [None, None] if tick.have_hands_jumped else self._joints
        self._joints = [None, None]
        if not (self._touches or any(tick.me.hands)) or not self._find_objects():
            return
        self._joints = [
            each.hand.joints if each and each.status != HandStatus.LOST else None for each in tick.me.hands
        ]
        touches = {each[:4]: each for each in self._touches}
        self._touches = []
        events: list[Event] = []
        travels: dict[str, float] = {}
        for side, shown, joints in zip(SIDES, tick.me.hands, earlier):
            if shown is None:
                continue
            hand = before = shown.hand
            if shown.status == HandStatus.LOST:  # Nothing is measured, so nothing starts or ends.
                self._touches += [touches.pop(key) for key in list(touches) if key[2] == side]
                continue
            place = hand.joints[PALM, :3].tolist()
            reach = _LONGEST_PATH + _HAND_REACH * hand.scale
            near = [(kind, each) for kind, each in self._objects.items() if each.is_within(reach, place)]
            if not near:
                continue
            if (
                joints is not None
                and not has_jumped
                and math.dist(joints[PALM, :3].tolist(), place) < _LONGEST_PATH
            ):
                before = Hand(side, joints, hand.scale)
            self._props.feelings[side] = Feeling(None if before is hand else joints)
            for kind, objects in near:
                for row in nearby(objects.bounds, before, hand):
                    self._feel(tick, kind, objects.ids[row], before, hand, touches, travels, events)
        events += [_event(tick, "contact_end", each) for each in touches.values()]
        self._settle_buttons(travels)
        if events:
            tick.events += sorted(events, key=lambda event: event.time)

    def warm_up(self) -> None:
        for side in () if self.world.observer else Side:
            hand = controller_hand(side, Pose(), 0.0, 0.0, True)
            nearby(np.zeros((1, 4)), hand, hand)
            meet(hand, hand, plain_surface("box", (1.0, 1.0, 1.0)), Pose())

    def _find_objects(self) -> bool:
        """Return whether there is anything to touch, or to stop touching."""
        things = self.world.floor_plan.things
        if len(things) != self._things:
            self._things = len(things)
            self._buttons = {id: each for id, each in things.items() if isinstance(each, Button)}
            self._objects[_BUTTON].update({id: each.cap for id, each in self._buttons.items()})
        if not (self._buttons or self._stimuli.shapes or self._props.props or self._touches):
            return False
        self._objects[_SHAPE].update(self._stimuli.shapes)
        self._objects[_PROP].update(self._props.shapes, self._flight)
        return True

    def _flight(self, id: str) -> float:
        """Return the metres that a thrown prop may go in a tick, so that a hand is ready for it."""
        speed = math.hypot(*self._props.props[id].velocity)
        return speed / 60 if speed > 5 * _FLYING else 0.0

    def _feel(
        self,
        tick: Tick,
        kind: str,
        id: str,
        before: Hand,
        hand: Hand,
        touches: dict[Any, Touch],
        travels: dict[str, float],
        events: list[Event],
    ) -> None:
        """Carry on the contacts of one hand with one object. Those that are left in `touches` have ended."""
        shape = self._objects[kind].shapes[id]
        if _was_placed(tick, kind, id):
            before = hand
        pose, move, is_swept = shape.pose, (0.0, 0.0, 0.0), before is not hand
        # A prop is still where the last tick left it.
        if kind == _PROP and is_swept and self._props.led_by(hand.side) == id:
            carried = hand.wrist @ before.wrist.inverse()
            pose, before = carried @ pose, before.moved(carried)
        elif kind == _PROP and is_swept:
            x, y, z = self._props.props[id].velocity
            move = (x * tick.dt, y * tick.dt, z * tick.dt) if math.hypot(x, y, z) > _FLYING else move
        touching = sum(1 << key[3] for key in touches if key[:3] == (kind, id, hand.side))
        meetings = meet(before, hand, _form(shape).surface, pose, move, touching=touching)
        if kind == _PROP:
            feeling = self._props.feelings[hand.side]
            feeling[id] = meetings
            feeling.placed += [id] * (before is hand)
        start, span = (tick.frame.time, 0.0) if before is hand else (tick.frame.time - tick.dt, tick.dt)
        for part, meeting in meetings.items():
            key = (kind, id, int(hand.side), part)
            contact = touches.get(key)
            if contact is None and meeting.first >= 0:
                presses = kind == _BUTTON and self._is_on_face(id, meeting)
                contact = Touch(*key, start + meeting.first * span, meeting.first_point, presses)
                events.append(_event(tick, "contact_start", contact))
            if contact is None:
                continue
            if meeting.last >= 0:
                contact = contact._replace(time=start + meeting.last * span, point=meeting.last_point)
            if contact.presses:
                travels[id] = max(travels.get(id, 0.0), -meeting.gap)
                self._press(tick, contact, before, hand, (start, span), events)
            if meeting.gap < CLEAR and tick.frame.time - contact.time < _LINGER:
                self._touches.append(contact)
                touches.pop(key, None)
            else:
                touches[key] = contact

    def _is_on_face(self, id: str, meeting: Meeting) -> bool:
        """A hand that is first seen on the cap is given the benefit of the doubt."""
        return meeting.first == 0 or self._buttons[id].depth_of(meeting.first_point) < FIRES_AT

    def _press(
        self,
        tick: Tick,
        contact: Touch,
        before: Hand,
        hand: Hand,
        times: tuple[float, float],
        events: list[Event],
    ) -> None:
        button = self._buttons[contact.id]
        if button.is_down:
            return
        meeting = meet(before, hand, _form(button.cap).surface, button.cap.pose, depth=FIRES_AT).get(
            contact.part
        )
        if meeting is None or not meeting.first >= 0:
            return
        # A finger that bridges two caps presses the one that it is more over.
        tip = hand.joints[5 * contact.part + 5 if contact.part < 5 else 0, :3].tolist()
        if button is _nearest(self._buttons.values(), tip) or contact.part == 5:
            button.is_down = True
            who = {"hand": hand.side.label, "finger": FINGERS[contact.part]}
            say = partial(_say, tick, events, times[0] + meeting.first * times[1], button.id, who)
            touch(button, self.world.floor_plan.things, say)

    def _settle_buttons(self, travels: dict[str, float]) -> None:
        held = {each.id for each in self._touches if each.presses}
        for id, button in self._buttons.items():
            if id in travels or id not in held:
                button.travel = min(travels.get(id, 0.0), TRAVEL)
            button.is_down &= id in held


def _nearest(buttons: Iterable[Button], point: Vec3) -> Button:
    return min(buttons, key=lambda each: math.dist(each.point, point))


def _was_placed(tick: Tick, kind: str, id: str) -> bool:
    """Whether a command has just put the object there, so that it was not in the hand's way before."""
    names = (f"add_{kind}", f"move_{kind}")
    return any(each.name in names and each.arguments.get("id") == id for each in tick.frame.commands)


def _event(tick: Tick, name: str, contact: Touch) -> Event:
    point = [round(each, 5) for each in contact.point]
    hand, finger = SIDES[contact.side].label, FINGERS[contact.part]
    text = Event.of(name, id=contact.id, hand=hand, finger=finger, point=point, person=tick.me.name).text
    return Event(name, text, contact.time)


def _say(
    tick: Tick, events: list[Event], time: float, pressed: str, who: dict[str, str], name: str, /, **data: Any
) -> None:
    """Raise an event of a press at its own moment. The button's own events name the hand."""
    data |= (who if data.get("id") == pressed else {}) | {"person": tick.me.name}
    events.append(Event(name, Event.of(name, **data).text, time))
