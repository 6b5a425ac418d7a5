"""Judges what a headset measured while its wearer followed the doctor's instructions."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xrapp.hands.hand import CONFIDENT, MIDDLE_TIP, WRIST
from xrapp.hands.skeleton import KNUCKLES, MIRROR_POSITION, PHALANX_ENDS, measure_scale
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats
from xrapp.tracking.finding import Finding, Verdict
from xrapp.tracking.frame import Frame

_EYE_HEIGHTS = (0.85, 2.1)
"""Metres: from a seated child to a very tall adult."""
_FLOOR_TOLERANCE = 0.04
_FINGERTIP_HEIGHT, _GRIP_HEIGHT = 0.01, 0.04
"""Metres above a floor that they rest on."""
_REST_SECONDS = 0.5
_LEAST_BEND = 0.25
"""Metres by which the eyes sink, from a chair too, before a hand can be on the floor."""
_CROUCH_DEPTH = 0.15
"""Metres above its lowest within which the head counts as down."""
_REACH = 1.2
"""Metres from the eyes to a wrist."""
_HAND_SCALES = (0.6, 1.4)
_BONE_TOLERANCE = 0.005
_FASTEST_WRIST = 10.0
"""Metres a second."""
_LEAST_CURL = 0.02
"""Metres by which a fingertip nears its wrist when the hand closes a little."""
_PRESSED = 0.8
_LEAST_RATE = 70.0
"""Frames a second. No headset refreshes more slowly, so below it the runtime is leaving frames out."""

_SET_FLOOR = "Set the floor's level again in the headset's boundary settings."
_MORE_LIGHT = "Add light, roll up sleeves, and wipe the headset's cameras."
_RESTART = "Restart the headset and the runtime. If it stays so, report it with --report."
_SPEED_UP = (
    "Lower the resolution or the refresh rate in the runtime's settings, close other programs, "
    "and plug a laptop in."
)


def check_floor(standing: Sequence[Frame], touching: Sequence[Frame]) -> Finding:
    """Compare y = 0 with where a fingertip or a controller came to rest. Every Frame has a head."""
    eyes = float(np.median(_eye_heights(standing)))
    found = f"Your eyes were {eyes:.2f} m above it"
    lowest = _lowest_rest(touching)
    # A hand that only hangs from an upright body is not on the floor, wherever the headset thinks that is.
    has_touched = _eye_heights(touching).min() < eyes - _LEAST_BEND and eyes - lowest > _EYE_HEIGHTS[0]
    if has_touched and abs(lowest) > _FLOOR_TOLERANCE:
        where = f"{abs(lowest) * 100:.0f} cm too {'low' if lowest > 0 else 'high'}"
        proviso = ", if you touched the real one" if lowest > 0 else ""
        return Finding("Floor", Verdict.MISSING, f"It is {where}{proviso}. {_SET_FLOOR}")
    if has_touched:
        text = f"within {max(math.ceil(abs(lowest) * 100), 1)} cm of your touch. {found}."
        return Finding("Floor", Verdict.OK, text)
    if not _EYE_HEIGHTS[0] < eyes < _EYE_HEIGHTS[1]:
        return Finding("Floor", Verdict.MISSING, f"{found}, which cannot be. {_SET_FLOOR}")
    text = f"No touch was seen. {found}. If that is not their height, it is wrong. {_SET_FLOOR}"
    return Finding("Floor", Verdict.NOTE, text)


def check_hand(side: Side, frames: Sequence[Frame], is_offered: bool = True) -> Finding:
    """Judge a hand that was held in view, and opened and closed."""
    subject = f"{side.name.capitalize()} hand"
    seen = [(frame, hand) for frame in frames if (hand := frame.hands[side]) and hand.confidence >= CONFIDENT]
    if not seen:
        return Finding(subject, Verdict.MISSING, f"Never tracked. {_why_no_hand(side, frames, is_offered)}")
    joints = np.array([hand.joints for _, hand in seen], float)
    eyes = np.array([frame.head.position for frame, _ in seen if frame.head])
    if flaw := _flaw(side, joints, eyes, np.array([frame.device_time for frame, _ in seen])):
        return Finding(subject, Verdict.MISSING, flaw)
    # The wearer has the first half of the step to put a controller down and raise the hand.
    share = len(seen) / (len(frames) - min(frames.index(seen[0][0]), len(frames) // 2))
    if share < 0.9:
        verdict = Verdict.MISSING if share < 0.6 else Verdict.NOTE
        return Finding(subject, verdict, f"Tracked only {share:.0%} of the time. {_MORE_LIGHT}")
    if np.ptp(np.linalg.norm(joints[:, MIDDLE_TIP, :3] - joints[:, WRIST, :3], axis=1)) < _LEAST_CURL:
        text = f"Its fingers did not move. If yours did, the runtime makes the hand up. {_RESTART}"
        return Finding(subject, Verdict.NOTE, text)
    size = np.median(measure_scale(joints[..., :3]))
    return Finding(subject, Verdict.OK, f"tracked {share:.0%} of the time, at {size:.2f} of the usual size")


def check_controller(side: Side, frames: Sequence[Frame]) -> Finding:
    """Judge a controller that was picked up, and whose trigger and grip button were pressed."""
    subject = f"{side.name.capitalize()} controller"
    seen = [(frame, held) for frame in frames if (held := frame.controllers[side])]
    if not seen:
        text = "Not seen. If you have one, wake it with a button, and check its battery and pairing."
        return Finding(subject, Verdict.NOTE, text)
    nearest = min(math.dist(held.grip.position, frame.head.position) for frame, held in seen if frame.head)
    if nearest > _REACH:
        text = f"It was never nearer than {nearest:.1f} m. If you held it, its tracking is wrong. {_RESTART}"
        return Finding(subject, Verdict.MISSING, text)
    if side == Side.LEFT and all(frame.intent is not None for frame, _ in seen):
        text = "Its stick never came to rest, and would carry you away. Recalibrate or replace it."
        return Finding(subject, Verdict.MISSING, text)
    share = len(seen) / (len(frames) - frames.index(seen[0][0]))
    if share < 0.6:
        text = f"Tracked only {share:.0%} of the time. If you kept hold of it, change its battery."
        return Finding(subject, Verdict.NOTE, text)
    pressed = {
        "trigger": max(held.trigger for _, held in seen),
        "grip button": max(held.squeeze for _, held in seen),
    }
    if idle := [name for name, most in pressed.items() if most < _PRESSED]:
        text = (
            f"Its {' and '.join(idle)} never went all the way. If you pressed fully, "
            "check the runtime's controller bindings, and try another controller."
        )
        return Finding(subject, Verdict.NOTE, text)
    return Finding(subject, Verdict.OK, "tracked, and its trigger and grip button work")


def check_frame_time(intervals: Floats, work: Floats, refresh_rate: float | None = None) -> Finding:
    """Judge the seconds (N,) between frames on the display, and those (M,) that making each one took."""
    period = float(np.median(intervals[intervals < 1.5 * np.quantile(intervals, 0.05)]))
    # A runtime shows every other frame of a slow app, which from 144 Hz would pass for a steady 72.
    if refresh_rate and period * refresh_rate > 1.5:
        period = 1 / refresh_rate
    usual = float(np.median(work))
    took = f"A frame took {usual * 1000:.1f} ms, and 1 in 100 over {np.quantile(work, 0.99) * 1000:.1f}"
    missed = 1 - len(intervals) / np.maximum(np.rint(intervals / period), 1).sum()
    # A runtime may wait within the calls that draw, so work that only fills the period is no fault.
    if 1 / period < _LEAST_RATE or max(usual, float(np.median(intervals))) > 1.25 * period:
        rate = 1 / max(float(intervals.mean()), usual)
        return Finding("Frame time", Verdict.MISSING, f"Only {rate:.0f} frames a second. {took}. {_SPEED_UP}")
    text = f"{1 / period:.0f} Hz, with {missed:.1%} of the frames missed. {took}."
    if missed > 0.01:
        return Finding("Frame time", Verdict.MISSING if missed > 0.1 else Verdict.NOTE, f"{text} {_SPEED_UP}")
    return Finding("Frame time", Verdict.OK, text)


def _eye_heights(frames: Sequence[Frame]) -> Floats:
    return np.array([frame.head.position[1] for frame in frames if frame.head])


def _lowest_rest(frames: Sequence[Frame]) -> float:
    """Return the height of the lowest surface that was touched for a moment, or infinity."""
    heights, eyes = np.full(len(frames), np.inf), _eye_heights(frames)
    for row in np.flatnonzero(eyes < eyes.min() + _CROUCH_DEPTH).tolist():
        frame = frames[row]
        hands = (hand for hand in frame.hands if hand and hand.confidence >= CONFIDENT)
        fingers = [float(hand.positions[:, 1].min()) - _FINGERTIP_HEIGHT for hand in hands]
        grips = [held.grip.position[1] - _GRIP_HEIGHT for held in frame.controllers if held]
        # A controller that was put down on a desk is level with the eyes now.
        heights[row] = min(
            (each for each in fingers + grips if each < eyes[row] - _LEAST_BEND), default=np.inf
        )
    count = max(sum(frame.time - frames[0].time < _REST_SECONDS for frame in frames), 1)
    # The median ignores a glitch through the floor.
    return float(np.median(sliding_window_view(heights, count), axis=1).min())


def _why_no_hand(side: Side, frames: Sequence[Frame], is_offered: bool) -> str:
    if any(frame.hands[side] for frame in frames):
        return f"The runtime only guessed at it. {_MORE_LIGHT}"
    if is_offered and frames[-1].controllers[side]:
        return (
            "Its controller stayed awake. Lay that down, and turn on hand tracking and the automatic "
            "switch from controllers to hands in the headset."
        )
    return (
        "Turn on hand tracking in the headset and in the streaming app. Quest Link also needs Developer "
        "Runtime Features, and Meta as the active runtime."
    )


def _flaw(side: Side, joints: Floats, eyes: Floats, times: Floats) -> str:
    """Say what no real hand would do in `joints` (N, 26, 7), seen from `eyes` (N, 3), or nothing."""

    def is_often(faults: Bools) -> bool:
        return bool(faults.sum() > 0.1 * len(faults))

    positions, wrists = joints[..., :3], joints[:, WRIST, :3]
    size = float(np.median(measure_scale(positions)))
    if not _HAND_SCALES[0] < size < _HAND_SCALES[1]:
        return f"It has {size:.2f} times the usual size. Set any world scale in the runtime to 100%."
    distances = np.linalg.norm(wrists - eyes, axis=1)
    if is_often(distances > _REACH):
        return f"It was up to {distances.max():.1f} m from your eyes, beyond any arm. {_RESTART}"
    # In the wrist's space, a left hand's knuckles lie along -Z, with the index finger's towards +X.
    knuckles = quat.rotate(quat.inverse(joints[:, [WRIST], 3:]), positions[:, KNUCKLES] - wrists[:, None])
    knuckles = knuckles * MIRROR_POSITION[side]
    across = quat.normalize(knuckles[:, 0] - knuckles[:, -1])[:, 0]
    if is_often((quat.normalize(knuckles[:, 1])[:, 2] > -0.7) | (across < 0.7)):
        return f"It is mirrored, or its wrist is turned against its fingers. {_RESTART}"
    bones = np.linalg.norm(positions[:, PHALANX_ENDS] - positions[:, PHALANX_ENDS - 1], axis=2)
    if is_often((np.abs(bones - np.median(bones, axis=0)) > _BONE_TOLERANCE).any(axis=1)):
        return f"Its bones change length. {_MORE_LIGHT} {_RESTART}"
    leaps = np.linalg.norm(np.diff(wrists, axis=0), axis=1) > _FASTEST_WRIST * np.diff(times)
    if leaps.sum() > max(0.02 * len(leaps), 2):
        return f"It leapt {leaps.sum()} times. {_MORE_LIGHT} Keep other people's hands out of view."
    return ""
