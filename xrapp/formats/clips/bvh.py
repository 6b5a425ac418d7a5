"""Reading BVH: a tree of joints, and a row of channel values for each frame."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.files import read_text
from xrapp.rig import kinematics
from xrapp.rig.retargeting.take import MAX_JOINT_FRAMES, MAX_JOINTS, Take
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

MAX_BVH_BYTES = 1 << 30
MAX_VALUE = 1e9
_MAX_HIERARCHY_LETTERS = 4 << 20
_CHANNEL = re.compile(r"[xyz](position|rotation|scale)")


@dataclass(slots=True)
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    channels: dict[str, int] = field(default_factory=dict)
    """Each channel's column, in the file's order."""


def read_bvh(path: Path, positions: str = "auto") -> Take:
    """Return a file's motion. An End Site becomes a joint named after its parent, with `_End`.

    Exporters disagree on whether position channels "replace" a joint's OFFSET or "add" to it.
    With `positions` at "auto", their values tell.
    """
    text = read_text(path, MAX_BVH_BYTES)
    start = re.search(r"(?i)\bHIERARCHY[\s;]+(?=ROOT\b)|\A\s*(?=ROOT\s)", text[:100_000])
    if start is None:
        raise XrappError(f"{path} is not a BVH file: it does not begin with HIERARCHY and ROOT.")
    motion = re.search(r"(?i)}[\s;]*MOTION\b", text[:_MAX_HIERARCHY_LETTERS])
    if motion is None:
        raise XrappError(f"{path} has no MOTION after its joints. If it was cut short, export it again.")
    joints = _parse_hierarchy(text[: motion.start() + 1], start.end(), path)
    rate, values = _parse_motion(text, motion.end(), joints, path)

    parents = np.array([joint.parent for joint in joints])
    offsets = np.array([joint.offset for joint in joints])
    world = kinematics.world_rotations(parents, _local_rotations(joints, values))
    points = _translations(joints, values, positions)
    rest = offsets.copy()
    for index, parent in enumerate(parents):
        if parent >= 0:
            points[:, index] = points[:, parent] + quat.rotate(world[:, parent], points[:, index])
            rest[index] += rest[parent]
    names = tuple(joint.name for joint in joints)
    return Take(path.stem, rate, names, parents, points, world, rest, quat.identity(len(joints)))


def _parse_hierarchy(text: str, start: int, path: Path) -> list[_Joint]:
    tokens = list(re.compile(r"[{}]|[^\s{};]+").finditer(text, start))
    words = [token[0] for token in tokens]
    joints: list[_Joint] = []
    open_joints: list[int] = []
    at = columns = 0

    def error(message: str) -> XrappError:
        line = text.count("\n", 0, tokens[min(at, len(tokens) - 1)].start()) + 1
        return XrappError(f"{path}, line {line}: {message}. Mend it, or export the file again.")

    while at < len(words):
        word = words[at].lower()
        if word in ("root", "joint", "end") and (word == "root") != bool(open_joints):
            # A name may hold spaces.
            brace = next((n for n in range(at + 1, min(at + 12, len(words))) if words[n] == "{"), None)
            if brace is None or "offset" in (each.lower() for each in words[at + 2 : brace]):
                raise error(f"a {{ must follow {words[at]} and its name")
            if len(joints) == MAX_JOINTS:
                raise error(f"there are more than {MAX_JOINTS:,} joints, which is the limit")
            parent = open_joints[-1] if open_joints else -1
            name = f"{joints[parent].name}_End" if word == "end" else " ".join(words[at + 1 : brace])
            open_joints.append(len(joints))
            joints.append(_Joint(name.strip('"') or f"joint{len(joints)}", parent))
            at = brace + 1
        elif word == "}" and open_joints:
            open_joints.pop()
            at += 1
        elif word == "offset" and open_joints:
            offset = [_number(each.rstrip(",")) for each in words[at + 1 : at + 4]]
            if len(offset) < 3 or not all(abs(each) < MAX_VALUE for each in offset):
                raise error(f"OFFSET needs three numbers, not {' '.join(words[at + 1 : at + 4])[:60]!r}")
            joints[open_joints[-1]].offset = offset
            at += 4
        elif word == "channels" and open_joints and not joints[open_joints[-1]].channels:
            count = _number(words[at + 1]) if at + 1 < len(words) else math.nan
            names = (
                [each.lower() for each in words[at + 2 : at + 2 + int(count)]] if count in range(10) else []
            )
            if len(set(names)) != count or not all(map(_CHANNEL.fullmatch, names)):
                raise error("CHANNELS needs a count, and that many different names such as Zrotation")
            joints[open_joints[-1]].channels = {name: columns + n for n, name in enumerate(names)}
            columns += len(names)
            at += 2 + len(names)
        else:
            raise error(f"{words[at][:40]!r} is not expected here")
    if open_joints:
        raise error(f"the {{ of {joints[open_joints[-1]].name} is never closed")
    if not columns:
        raise error("no joint has CHANNELS, so nothing moves")
    return joints


def _number(word: str) -> float:
    try:
        return float(word.replace(",", "."))
    except ValueError:
        return math.nan


def _parse_motion(text: str, start: int, joints: list[_Joint], path: Path) -> tuple[float, Floats]:
    """Return the rate and the channel values (T, C)."""
    pattern = r"(?i)[\s;]*Frames\s*:?[\s;]*(\d{1,12})[\s;]+Frame[\s;]*Time\s*:?[\s;]*([^\s;]+)"
    header = re.compile(pattern).match(text, start)
    if header is None:
        raise XrappError(f"{path} lacks 'Frames:' and 'Frame Time:' after MOTION. Export it again.")
    claimed, step = int(header[1]), _number(header[2])
    if not 1e-4 <= step <= 10:
        raise XrappError(
            f"{path} has a Frame Time of {header[2][:20]}. Write the seconds of one frame, such as 0.033333."
        )
    columns = sum(len(joint.channels) for joint in joints)
    body = text[header.end() :].replace(";", " ")
    if "," in body:
        body = body.replace(",", " " if "." in body else ".")
    if min(claimed, body.count("\n") + 1) * len(joints) > MAX_JOINT_FRAMES:
        raise XrappError(
            f"{path} has {claimed:,} frames of {len(joints)} joints, and the limit is "
            f"{MAX_JOINT_FRAMES // len(joints):,} such frames. Export it in parts."
        )
    rows = []
    first_line = text.count("\n", 0, header.end()) + 1
    for number, line in enumerate(body.split("\n"), first_line):
        try:
            row = np.array(line.split(), float)
        except ValueError:
            word = next((each for each in line.split() if math.isnan(_number(each))), line)
            raise XrappError(
                f"{path}, line {number}: {word[:40]!r} is not a number. Mend that line."
            ) from None
        if len(row):
            rows.append((number, row))
    values = _stack_rows(rows, claimed, columns, path)
    if values.size // columns * len(joints) > MAX_JOINT_FRAMES:
        raise XrappError(
            f"{path} has more than {MAX_JOINT_FRAMES // len(joints):,} frames. Export it in parts."
        )
    # A Frame Time is written with few digits, and 0.033333 means 30 Hz.
    rate = 1 / step
    return (float(round(rate)) if abs(rate - round(rate)) < 5e-4 * rate else rate), values


def _stack_rows(rows: list[tuple[int, Floats]], claimed: int, columns: int, path: Path) -> Floats:
    total = sum(len(row) for _, row in rows)
    if total == 0:
        raise XrappError(f"{path} has a skeleton but no frames. Export it with its animation.")
    # Some exporters wrap their lines, so a right total is enough.
    if total != claimed * columns:
        for number, row in rows:
            if len(row) != columns and (number != rows[-1][0] or len(row) > columns):
                raise XrappError(
                    f"{path}, line {number}: there are {len(row)} values, and the joints have {columns} "
                    "channels. Export the file again."
                )
        if total % columns or total // columns < claimed - 1:
            raise XrappError(
                f"{path} is cut short: it promises {claimed:,} frames and holds {total // columns:,}. "
                "Export or copy it again."
            )
        warn(f"{path} promises {claimed:,} frames and holds {total // columns:,}. All of those are used.")
    values = np.concatenate([row for _, row in rows])
    bad = np.flatnonzero(~(np.abs(values) < MAX_VALUE))
    if len(bad):
        number = rows[int(np.searchsorted(np.cumsum([len(row) for _, row in rows]), bad[0], "right"))][0]
        raise XrappError(
            f"{path}, line {number}: {values[bad[0]]} is no usable value. Fill the gaps, and export it again."
        )
    return values.reshape(-1, columns)


def _local_rotations(joints: list[_Joint], values: Floats) -> Floats:
    """Return (T, J, 4). Each channel turns about the axes that those before it have left."""
    local = quat.identity(len(values), len(joints))
    turns = [[(n[0], c) for n, c in joint.channels.items() if n.endswith("rotation")] for joint in joints]
    for place in range(3):
        for axis, letter in enumerate("xyz"):
            chosen = [j for j, each in enumerate(turns) if len(each) > place and each[place][0] == letter]
            if chosen:
                half = np.radians(values[:, [turns[j][place][1] for j in chosen]]) / 2
                turn = np.zeros((*half.shape, 4))
                turn[..., axis], turn[..., 3] = np.sin(half), np.cos(half)
                local[:, chosen] = quat.mul(local[:, chosen], turn) if place else turn
    return local


def _translations(joints: list[_Joint], values: Floats, positions: str) -> Floats:
    """Return each joint from its parent (T, J, 3)."""
    translations = np.tile([joint.offset for joint in joints], (len(values), 1, 1))
    for index, joint in enumerate(joints):
        axes = [axis for axis, letter in enumerate("xyz") if letter + "position" in joint.channels]
        if not axes:
            continue
        moves = values[:, [joint.channels["xyz"[axis] + "position"] for axis in axes]]
        offset = np.array(joint.offset)[axes]
        # Channels that add to the OFFSET stay near zero, or at least along the axis of its height.
        main = int(np.argmax(np.abs(offset)))
        adds = np.median(np.abs(moves[:, main])) < 0.25 * abs(offset[main])
        if joint.parent < 0:
            adds = adds and abs(moves[0, main]) < 0.25 * abs(offset[main]) and _is_along_axis(offset)
        translations[:, index, axes] = moves + offset * (adds if positions == "auto" else positions == "add")
    return translations


def _is_along_axis(vector: Floats) -> bool:
    return bool(np.abs(vector).max() > 0.7 * np.linalg.norm(vector))
