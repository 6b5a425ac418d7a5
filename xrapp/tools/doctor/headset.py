"""`xrapp doctor --headset`: a real run, in which the wearer is asked to stand, show hands and crouch."""

import math
import textwrap
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xrapp.app.loop import Loop
from xrapp.errors import XrappError
from xrapp.render.overlay import GREEN, ORANGE, WHITE, YELLOW
from xrapp.rig.humanoid import Side
from xrapp.settings import RunSettings
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3
from xrapp.tools.doctor.headset_checks import check_controller, check_floor, check_frame_time, check_hand
from xrapp.tracking.driver import Driver
from xrapp.tracking.finding import Finding, Verdict
from xrapp.tracking.frame import Command, Frame
from xrapp.world.state import State


class Step(NamedTuple):
    seconds: float
    instruction: str


STEPS = (
    Step(5.0, "Stand upright and look ahead. Put any controllers down."),
    Step(8.0, "Hold both hands in front of you. Open and close them slowly."),
    Step(8.0, "Crouch, rest a fingertip or a controller on the real floor, and look at it."),
    Step(9.0, "Stand up and take the controllers, if you have any. Press each trigger and grip button."),
)
RESULT_SECONDS = 15.0
PATIENCE_SECONDS = 120.0
"""How long it waits for the headset to be put on, or to come back."""

_LONGEST_FRAME = 0.25
"""Seconds that one frame may use up of a step, so that a stall does not skip an instruction."""
_COLOURS = {Verdict.OK: GREEN, Verdict.NOTE: YELLOW, Verdict.MISSING: ORANGE}
_DISTANCE, _HALF_LIFE = 1.2, 0.25
_ABOVE_FLOOR = 0.25


def check_headset(say: Callable[[str], None], offers_hands: bool) -> Iterator[Finding]:
    """Guide the wearer, and yield the findings. `say` gets each instruction, for whoever is at the desk."""
    guide, board = Guide(say), Board()
    scene = Path(__file__).with_name("bare_floor.toml")
    try:
        loop = Loop(RunSettings(inputs=("openxr",), scene=scene, hand_controls=False), (guide, board))
    except XrappError as error:
        yield Finding("Guided check", Verdict.MISSING, str(error))
        return
    with loop:
        say("Put the headset on, with room to crouch. The check takes half a minute.")
        for _ in loop:
            guide.end_tick()
            if guide.is_done or guide.waited > PATIENCE_SECONDS:
                break
            board.show_instruction(guide.instruction)
        findings = guide.findings(offers_hands)
        yield from findings
        if guide.is_done and loop.state is not None:
            board.show_findings(findings)
            end = loop.state.time + RESULT_SECONDS
            for state in loop:
                if state.time > end:
                    break


class Guide(Driver):
    """Keeps each step's Frames. Its clock runs only while the headset is worn and gives this app input."""

    def __init__(self, say: Callable[[str], None], clock: Callable[[], float] = time.perf_counter) -> None:
        self._say, self._clock = say, clock
        self._frames: list[list[Frame]] = [[] for _ in STEPS]
        self._step, self._spent = 0, 0.0
        self._has_focus = False
        self._last: Frame | None = None
        """The Frame of the last tick, if it counted."""
        self._began = self._counted_at = math.nan
        self._intervals: list[float] = []
        self._work: list[float] = []
        self._losses = 0
        self._refresh_rate: float | None = None
        self.waited = 0.0
        """Seconds since a Frame last counted."""

    @property
    def is_done(self) -> bool:
        return self._step == len(STEPS)

    @property
    def instruction(self) -> str:
        seconds, text = STEPS[self._step]
        counter = f"Step {self._step + 1} of {len(STEPS)}: {math.ceil(seconds - self._spent)} s"
        return "\n".join([counter, *textwrap.wrap(text, 34)])

    def read(self, frame: Frame) -> None:
        self._began = self._clock()
        self._heed(frame.commands)
        last, self._last = self._last, None
        counts = self._has_focus and frame.head is not None and not self.is_done
        if counts or math.isnan(self._counted_at):
            self._counted_at = frame.time
        self.waited = frame.time - self._counted_at
        if not counts:
            return
        if not self._frames[self._step]:
            self._say(f"{self._step + 1}. {STEPS[self._step].instruction}")
        self._frames[self._step].append(frame)
        self._last = frame
        if last is not None and (interval := frame.device_time - last.device_time) > 0:
            self._intervals.append(interval)
            self._spent += min(interval, _LONGEST_FRAME)
        if self._spent >= STEPS[self._step].seconds:
            self._step, self._spent = self._step + 1, 0.0

    def end_tick(self) -> None:
        """Note that the tick's picture has gone to the headset."""
        if self._last is not None:
            self._work.append(self._clock() - self._began)

    def findings(self, offers_hands: bool) -> list[Finding]:
        """Judge the steps that were finished. `offers_hands` is whether the runtime has any."""
        standing, hands, floor, controllers = self._frames
        found = []
        if self._step > 2:
            found.append(check_floor(standing, floor))
        if self._step > 1:
            found += [check_hand(side, hands, offers_hands) for side in Side]
        if self.is_done:
            found += [check_controller(side, controllers) for side in Side]
        if self._step > 0:
            found.append(
                check_frame_time(np.array(self._intervals), np.array(self._work), self._refresh_rate)
            )
        if self._losses:
            text = f"Lost {self._losses} time(s). Try another USB 3 port or cable, or go nearer the router."
            found.append(Finding("Connection", Verdict.MISSING, text))
        if not self.is_done:
            text = f"It ended in step {self._step + 1} of {len(STEPS)}. Run it again."
            if not standing:
                text = "The headset gave no tracking. Put it on, close its menu, and run the check again."
            found.append(Finding("Guided check", Verdict.MISSING, text))
        return found

    def _heed(self, commands: tuple[Command, ...]) -> None:
        for event in (each.arguments for each in commands if each.name == "device_status"):
            status, self._refresh_rate = event["status"], event.get("refresh_rate") or self._refresh_rate
            self._losses += status == "lost"
            if status in ("focused", "unfocused", "hidden", "stopped", "lost"):
                self._has_focus = status == "focused"


class Board(Driver):
    """Text that drifts after the gaze, so that it is in view from a crouch and is not fixed to the head."""

    def __init__(self) -> None:
        self._blocks: list[tuple[str, Vec3]] = []
        self._line = 0.0
        """The height of a line at `_DISTANCE`, in metres."""
        self._is_level = False
        self._head: Pose | None = None
        self._gaze: Floats = np.zeros(3)
        """(3,): the way from the eyes to the text, in the world."""
        self._time = -math.inf

    def show_instruction(self, text: str) -> None:
        self._blocks, self._line, self._is_level = [(text, WHITE)], 0.07, False

    def show_findings(self, findings: list[Finding]) -> None:
        self._blocks = [("Done. The results are also on the PC.", WHITE)]
        for subject, verdict, text in findings:
            line = f"{subject}: {'ok' if verdict == Verdict.OK else text}"
            self._blocks.append((textwrap.fill(line, 64), _COLOURS[verdict]))
        self._line, self._is_level = 0.055, True

    def observe(self, state: State) -> None:
        self._head = head = state.me.head
        if head is not None:
            ahead = Pose.on_floor(0.0, 0.0, head.heading) if self._is_level else head
            # An instruction stands a little above the gaze, clear of the hands.
            wanted = np.array(ahead.rotate((0.0, 0.0 if self._is_level else 0.15, -1.0)))
            self._gaze += (wanted - self._gaze) * (1 - 0.5 ** ((state.time - self._time) / _HALF_LIFE))
            self._time = state.time

    def read(self, frame: Frame) -> None:
        if self._head is None:
            return
        eyes, gaze = np.array(self._head.position), self._gaze / max(float(np.linalg.norm(self._gaze)), 1e-6)
        # It comes nearer, and shrinks to match, where the floor would hide it.
        distance = float(np.clip((eyes[1] - _ABOVE_FLOOR) / max(-gaze[1], 1e-6), 0.3, _DISTANCE))
        line = self._line * distance / _DISTANCE
        heights = [line * (text.count("\n") + 1.2) for text, _ in self._blocks]
        top = sum(heights) / 2
        for index, ((text, colour), height) in enumerate(zip(self._blocks, heights)):
            place = (eyes + gaze * distance + (0.0, top - height / 2, 0.0)).tolist()
            look = {"text": text, "position": place, "height": line, "colour": colour}
            frame.commands += (Command.of("show_text", id=f"doctor {index}", **look),)
            top -= height
