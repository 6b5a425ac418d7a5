"""The open question, and the fingertips, rays and mouse that answer it."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from xrapp.errors import XrappError
from xrapp.formats.values import number
from xrapp.hands.hand import INDEX_TIP, Gesture, HandStatus
from xrapp.hands.skeleton import KNUCKLES
from xrapp.rig.humanoid import SIDES, Side
from xrapp.snapshot import Via, frozen, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec2, Vec3
from xrapp.world.panels import Beam, Panel, Widget, WidgetLook, facing
from xrapp.world.part import Context, Part
from xrapp.world.question import BACK, ONWARD, SLIDER, Layout, Question, layout, question_of
from xrapp.world.tick import Tick

PANEL_ID = "question"

_PLACE = (0.0, -0.16, -0.50)
"""From the level eyes: within reach of a short arm, and low enough not to tire it."""
_STRAYED_METRES, _STRAYED_RADIANS, _STRAYED_SECONDS = 0.35, math.radians(60), 0.8
_TOUCHES, _LEAVES, _NEAR = 0.006, 0.016, 0.08
"""Metres of a fingertip before the panel. Within the last, its hand has no ray."""
_PULLED, _RELEASED = 0.6, 0.4
_SHOULDER = (0.16, -0.2, 0.08)
_STANDING = Pose((0.0, 1.6, 0.0))


class _Pointer(NamedTuple):
    name: str
    at: Vec2 | None
    is_down: bool
    start: Vec3 | None = None
    """Of its ray, if it has one."""


class Questions(Part):
    """A press counts only from a pointer that has been seen released, so that none carries over."""

    name = "questions"
    stored = keys(
        question=Via("question", lambda stored: Question(*frozen(stored))),
        anchor=Via("_anchor", Pose.restored),
        chosen=Via("_chosen", lambda value: value),
        asked="_asked",
        page="_page",
        strayed="_strayed",
        is_worn="_is_worn",
        released="_released",
        sliding="_sliding",
        mouse=Via("_mouse", frozen),
    )

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self.question: Question | None = None
        self._anchor: Pose | None = None
        """The level eyes before which the panel stands."""
        self._chosen: Any = None
        self._asked, self._page, self._strayed, self._is_worn = 0.0, 0, 0.0, False
        self._released = ["mouse"]
        self._sliding = ""
        self._mouse: Vec2 | None = None

    @property
    def is_idle(self) -> bool:
        return self.question is None

    def commands(self) -> dict[str, Callable[..., None]]:
        return {"ask": self._ask, "answer": self._answer, "point_at_panel": self._point}

    def step(self, tick: Tick) -> None:
        if (question := self.question) is None:
            return
        if question.timeout is not None and tick.frame.time - self._asked > question.timeout - 1e-6:
            return self._close(tick, None, "timeout")
        panel = Panel(PANEL_ID, self._follow(tick, question), layout(question, self._page).size, ())
        pointers = [pointer for side in SIDES for pointer in self._pointers(tick, side, panel)]
        self._released = [name for name in self._released if name in ("mouse", *(p.name for p in pointers))]
        for pointer in pointers:
            self._use(tick, pointer)
        if self.question is None:
            return
        pointing = [(each.start, each.at) for each in pointers if each.at is not None]
        places = [at for _, at in pointing] + ([self._mouse] if self._mouse else [])
        ends = [(start, panel.pose.apply((*at, 0.002))) for start, at in pointing]
        widgets = tuple(self._widgets(question, layout(question, self._page), places))
        tick.panels.append(panel._replace(widgets=widgets, beams=tuple(Beam(a or b, b) for a, b in ends)))

    def _ask(self, tick: Tick, **given: Any) -> None:
        question = question_of(**given)
        if self.question is not None:
            self._close(tick, None, "replaced")
        self.question, self._asked, self._page, self._chosen = question, tick.frame.time, 0, None
        self._anchor, self._sliding = None, ""
        tick.report("question", **{key: value for key, value in given.items() if value is not None})

    def _answer(self, tick: Tick, answer: Any) -> None:
        if self.question is None:
            raise XrappError("No question is open.")
        self._close(tick, self.question.checked(answer), "script")

    def _point(self, tick: Tick, x: float | None, y: float | None, is_down: bool) -> None:
        """The mouse is at this place on the panel, or at none."""
        self._mouse = None if x is None else (number("x", x), number("y", y))
        self._use(tick, _Pointer("mouse", self._mouse, bool(is_down)))

    def _close(self, tick: Tick, answer: Any, by: str) -> None:
        if (question := self.question) is not None:
            self.question, seconds = None, round(tick.frame.time - self._asked, 6)
            tick.report("answer", id=question.id, text=question.text, answer=answer, by=by, seconds=seconds)

    def _follow(self, tick: Tick, question: Question) -> Pose:
        """Return the panel's pose. It stands still, and comes back only to someone who has left it."""
        head, is_worn = tick.me.head or _STANDING, tick.frame.head is not None
        eyes, anchor = Pose(head.position, Pose.on_floor(0.0, 0.0, head.heading).rotation), self._anchor
        has_strayed = anchor is not None and (
            math.dist(anchor.position, eyes.position) > _STRAYED_METRES
            or abs(math.remainder(anchor.heading - eyes.heading, math.tau)) > _STRAYED_RADIANS
        )
        self._strayed = self._strayed + tick.dt if has_strayed and question.position is None else 0.0
        if anchor is None or self._strayed > _STRAYED_SECONDS or (is_worn and not self._is_worn):
            anchor = self._anchor = eyes
            self._strayed, self._is_worn, self._released = (
                0.0,
                is_worn,
                ["mouse"] * ("mouse" in self._released),
            )
        return facing(question.position or anchor.apply(_PLACE), anchor.position)

    def _pointers(self, tick: Tick, side: Side, panel: Panel) -> Iterator[_Pointer]:
        shown = tick.me.hands[side]
        if shown is None or shown.status == HandStatus.LOST:
            return
        x, y, z = panel.pose.inverse().apply(tuple(shown.hand.positions[INDEX_TIP].tolist()))
        is_near, name = z < _NEAR and panel.holds(x, y), f"{side.label} finger"
        yield _Pointer(
            name, (x, y) if is_near else None, z < (_TOUCHES if name in self._released else _LEAVES)
        )
        controller = tick.frame.controllers[side]
        if controller is not None and controller.aim.is_finite:
            aim, name = self.world.me.origin @ controller.aim, f"{side.label} controller"
            start, direction = aim.position, aim.rotate((0.0, 0.0, -1.0))
            is_down = controller.trigger > (_PULLED if name in self._released else _RELEASED)
        elif is_near:
            return
        else:
            # The ray runs from the shoulder through a knuckle, since neither moves as the fingers pinch.
            head, name = tick.me.head or _STANDING, f"{side.label} ray"
            level = Pose(head.position, Pose.on_floor(0.0, 0.0, panel.pose.heading).rotation)
            sx, sy, sz = level.apply((_SHOULDER[0] * (2 * side - 1), *_SHOULDER[1:]))
            start = tuple(shown.hand.positions[KNUCKLES[0]].tolist())
            direction = (start[0] - sx, start[1] - sy, start[2] - sz)
            is_down = Gesture.PINCH in shown.gestures
        yield _Pointer(name, panel.hit(start, direction), is_down, start)

    def _use(self, tick: Tick, pointer: _Pointer) -> None:
        name, at, is_down, _ = pointer
        is_press = is_down and name in self._released
        self._released = [each for each in self._released if each != name] + [name] * (not is_down)
        if not is_down and self._sliding == name:
            self._sliding = ""
        if at is None or not is_down or (question := self.question) is None:
            return
        board = layout(question, self._page)
        for widget, action in zip(board.widgets, board.actions):
            is_pressed = is_press and _is_on(widget, at)
            if action == SLIDER and (is_pressed or (self._sliding == name and _is_level(widget, at))):
                self._sliding = name
                self._chosen = question.value_at((at[0] - widget.centre[0]) / widget.size[0] + 0.5)
            elif action is not None and is_pressed:
                return self._press(tick, question, action, name)

    def _press(self, tick: Tick, question: Question, action: int, by: str) -> None:
        if action >= 0:
            self._chosen = question.options[action]
            if not question.button:
                self._close(tick, self._chosen, by)
        elif action == BACK:
            self._page -= 1
        elif self._page < layout(question, self._page).pages - 1:
            self._page += 1
        elif question.kind == "page" or self._chosen is not None:
            self._close(tick, True if question.kind == "page" else self._chosen, by)

    def _widgets(self, question: Question, board: Layout, places: list[Vec2]) -> Iterator[Widget]:
        for widget, action in zip(board.widgets, board.actions):
            look: WidgetLook = "plain"
            if action == ONWARD and question.kind != "page" and self._chosen is None:
                look = "disabled"
            elif action is not None and action >= 0 and question.options[action] == self._chosen:
                look = "chosen"
            elif action is not None and any(_is_on(widget, at) for at in places):
                look = "pointed"
            # A slider has no knob until it is touched, since one would draw the answer to itself.
            if action == SLIDER and self._chosen is not None:
                low, high, _ = question.options
                widget = widget._replace(share=(self._chosen - low) / (high - low))
            yield widget if look == "plain" else widget._replace(look=look)


def _is_on(widget: Widget, at: Vec2) -> bool:
    """A slider takes presses past its ends, or those values would be the hardest to give."""
    return _is_level(widget, at, 0.004) if widget.kind == "slider" else widget.holds(*at)


def _is_level(widget: Widget, at: Vec2, margin: float = 0.03) -> bool:
    return abs(at[1] - widget.centre[1]) <= widget.size[1] / 2 + margin
