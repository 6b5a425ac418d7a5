"""Plays a script, with the same result at any rate."""

import math
from typing import Any

from xrapp.errors import XrappError, warn
from xrapp.hands.gliding import hand_between, pose_between
from xrapp.rig.humanoid import SIDES
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Command, Frame, Intent
from xrapp.tracking.streams.face import EXPRESSIONS, Face
from xrapp.tracking.streams.gaze import Gaze
from xrapp.world.question import Question, question_of
from xrapp.world.state import State

from .puppet import ease, gaze_of, hand_values
from .script import Glide, Script

PATIENCE = 120.0
"""Seconds after which an interaction or a wait is left behind, so that no script runs for ever."""

_ENDINGS = ("interaction_end", "interaction_failed", "interaction_cancelled")
_ROUNDING = 1e-6
_INTERACTION_GLIDE = 1.0


class ScriptDriver(Driver):
    changes_past_ticks = False
    live = False

    def __init__(self, script: Script) -> None:
        self._script = script
        self._index = -1
        self._began = self._ends = self._time = math.nan
        self._finished = False
        self._marks = dict.fromkeys((step.wait for step in script.steps if step.wait), False)
        """Whether each label that is waited for has come, which may be before its step."""
        self._question: Question | None = None
        """The one that is open."""
        self._awaits_question = False

    def start(self, window: Any | None) -> None:
        values = hand_values(SIDES[0], True)
        pose_between(values, values, 0.0)
        hand_between(SIDES[0], values, values, 0.0, False)

    def read(self, frame: Frame) -> None:
        steps, now = self._script.steps, frame.time
        if self._index < 0:
            frame.commands += self._script.opening
            self._time = self._ends = now
            self._begin_next(frame)
        # The wanted velocity is the mean over the tick, so a step that ends inside one loses no distance.
        x = z = 0.0
        while True:
            step = steps[self._index]
            if self._awaits_question and self._question is not None:
                self._meet_question(frame, self._question)
            lasted = max(min(now, self._ends) - max(self._time, self._began), 0.0)
            x, z = x + step.move[0] * lasted, z + step.move[1] * lasted
            if now < self._ends - _ROUNDING:
                break
            if self._awaits_question:
                warn(f"{self._place()}: no question had come after {PATIENCE:g} s, and its answer was left.")
            elif step.answer is not None:
                self._give_answer(frame, step.answer)
            elif math.isinf(step.seconds) and self._ends == self._began + PATIENCE:
                what = f"the wait for {step.wait!r}" if step.wait else "the interaction"
                warn(f"{self._place()}: {what} had not ended after {PATIENCE:g} s, and was left.")
            if self._index == len(steps) - 1:
                self._finished = True
                break
            self._begin_next(frame)
        tick, self._time = now - self._time, now
        if math.isinf(step.seconds):
            x = z = 0.0  # What is left of the last step would count as the player taking over.
        frame.intent = Intent(move=(x / tick, z / tick) if tick > 0 else step.move, face=step.face)
        span = _INTERACTION_GLIDE if math.isinf(step.seconds) else step.seconds
        share = ease((now - self._began) / span) if span > 0 else 1.0
        if self._awaits_question:
            frame.intent, share = Intent(), 0.0
        self._track(frame, share)

    def observe(self, state: State) -> None:
        for event in state.events:
            if event.name in ("question", "answer") and "person" not in event.data:
                self._question = question_of(**event.data) if event.name == "question" else None
            label = str(event.data.get("label")) if event.name == "mark" else None
            if label in self._marks:
                self._marks[label] = True
            elif label and label == self._script.rewind:
                self._marks = dict.fromkeys(self._marks, False)
                self._index, self._finished = -1, False
        if self._index < 0:
            return
        step = self._script.steps[self._index]
        if self._finished or not math.isinf(step.seconds):
            return
        if step.wait:
            if self._marks[step.wait]:
                self._marks[step.wait] = False
                self._end_step(state.time)
            return
        for event in state.events:
            if event.data.get("person", state.me.name) != state.me.name:
                continue
            refused = event.name == "command_failed" and event.data.get("command") == "interact"
            if event.name in _ENDINGS or refused:
                if event.name == "interaction_failed":
                    warn(f"{self._place()}: the interaction failed: {event.data.get('reason', event.text)}")
                self._end_step(state.time)

    @property
    def finished(self) -> bool:
        return self._finished

    def status(self) -> dict[str, Any]:
        return {"script": self._script.name, "step": f"{self._index + 1} of {len(self._script.steps)}"}

    def _end_step(self, time: float) -> None:
        self._ends, self._finished = time, self._index == len(self._script.steps) - 1

    def _begin_next(self, frame: Frame) -> None:
        self._index += 1
        step = self._script.steps[self._index]
        self._began = self._ends
        self._awaits_question = step.answer is not None
        self._ends += PATIENCE if math.isinf(step.seconds) or self._awaits_question else step.seconds
        if step.wait and self._marks[step.wait]:
            self._marks[step.wait], self._ends = False, self._began
        frame.commands += step.commands

    def _meet_question(self, frame: Frame, question: Question) -> None:
        """Begin the step's seconds. A page that the script has no `true` for is read at once."""
        step = self._script.steps[self._index]
        if question.kind == "page" and step.answer is not True and step.answer != question.button:
            self._give_answer(frame, True)
        else:
            self._awaits_question, self._began = False, max(self._began, self._time)
            self._ends = self._began + step.seconds

    def _give_answer(self, frame: Frame, answer: bool | float | str) -> None:
        """A question that has run out of time meanwhile gets none."""
        question, self._question = self._question, None
        if question is not None:
            try:
                frame.commands += (Command.of("answer", answer=question.checked(answer)),)
            except XrappError as error:
                raise XrappError(f"{self._place()}: {error}") from None

    def _track(self, frame: Frame, share: float) -> None:
        step, hands = self._script.steps[self._index], list(frame.hands)
        if step.head is not None:
            frame.head = pose_between(step.head.start, step.head.end, share)
            if step.gaze is not None and not step.gaze.lost:
                frame.gaze = _gaze(frame.head, _values(step.gaze, share))
        if step.expression is not None and not step.expression.lost:
            start, end = step.expression.start, step.expression.end
            frame.face = Face(EXPRESSIONS, start + (end - start) * share)
        for side, glide in zip(SIDES, step.hands):
            if glide is not None:
                hands[side] = hand_between(side, glide.start, glide.end, share, glide.lost)
        frame.hands = (hands[0], hands[1])

    def _place(self) -> str:
        script = self._script
        repeat, step = divmod(self._index, len(script.steps) // script.repeats)
        return f"{script.name}, [[step]] {step + 1}" + (f" in repeat {repeat + 1}" if repeat else "")


def _gaze(head: Pose, values: list[float]) -> Gaze:
    heading, pitch, px, py, pz, share = values
    x, y, z = head.inverse().apply((px, py, pz))
    heading += (math.atan2(-x, -z) - heading) * share
    return gaze_of(head, heading, pitch + (math.atan2(y, math.hypot(x, z)) - pitch) * share)


def _values(glide: Glide, share: float) -> list[float]:
    return [start + (end - start) * share for start, end in zip(glide.start.tolist(), glide.end.tolist())]
