"""Which joint of someone's skeleton is which joint of the humanoid."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.rig import humanoid
from xrapp.rig.humanoid import Side
from xrapp.rig.retargeting import joint_shape
from xrapp.rig.retargeting.joint_names import JointName, parse_name
from xrapp.rig.retargeting.joint_shape import Limb, limb_length
from xrapp.rig.retargeting.tree import Tree
from xrapp.spatial.types import Floats, Ints

# For each joint of a limb: the parts that it may be named after, and what it costs to believe each.
_LEG = {
    "UpperLeg": {"upperLeg": 0.0, "hip": 1.0, "leg": 0.5},
    "LowerLeg": {"lowerLeg": 0.0, "leg": 0.5},
    "Foot": {"foot": 0.0, "leg": 1.5},
}
_ARM = {
    "UpperArm": {"upperArm": 0.0, "arm": 0.3, "shoulder": 0.6},
    "LowerArm": {"lowerArm": 0.0, "arm": 0.6},
    "Hand": {"hand": 0.0, "arm": 1.5},
}
_LEAST_USUAL_WIDTH = 0.13
"""Between a pair of limbs' roots, as a share of a limb's length."""
_LEG_PARTS = ("upperLeg", "leg", "lowerLeg", "foot", "toes")


def map_joints(
    names: Sequence[str],
    parents: Ints | Sequence[int],
    rest_positions: Floats,
    given: Mapping[str, str] | None = None,
    source: str = "the skeleton",
) -> dict[str, int]:
    """Return the index of each humanoid joint, found by name or else by the skeleton's shape.

    `rest_positions` (J, 3) is any natural pose in world space, in any unit and with any axis up. `given`
    names joints outright, and `source` is the file's name for messages. The hips, the head and the three
    joints of each limb are always in the result; spine joints, neck, shoulders and toes may be absent.
    """
    tree = Tree(parents, rest_positions)
    parsed = [parse_name(name) for name in names]
    fixed = _look_up(given or {}, names, source)
    legs, arms = (_named_pair(tree, parsed, roles, fixed) for roles in (_LEG, _ARM))
    if not all(legs + arms):
        legs, arms = _complete_by_shape(tree, parsed, legs, arms)
    found: dict[str, int] = {}
    for roles, limbs in ((_LEG, legs), (_ARM, arms)):
        for side, limb in zip(Side, limbs):
            if limb is None:
                lacking = [role for role in roles if not _candidates(tree, parsed, side, role, fixed)]
                raise _not_found(side.label + (lacking or list(roles))[-1], names, source)
            found.update({side.label + role: joint for role, joint in zip(roles, limb)})
    found |= fixed
    _check_anatomy(tree, found, fixed, names, source)
    both_legs, both_arms = ([limb for limb in limbs if limb] for limbs in (legs, arms))
    head = found.get("head", _first_named(tree, parsed, "head"))
    if head is None:
        head = joint_shape.find_head(tree, both_legs, both_arms, _helpers(parsed))
    if head is None:
        raise _not_found("head", names, source)
    found["head"] = head
    hips = found.get("hips", _hips(tree, parsed, found))
    if hips is None:
        raise _not_found("hips", names, source)
    found["hips"] = hips
    optional = _trunk(tree, parsed, found)
    for side in Side:
        optional |= _shoulder_and_toes(tree, parsed, side, found)
    found |= {name: j for name, j in optional.items() if name not in found and j not in found.values()}
    return {name: found[name] for name in humanoid.NAMES if name in found}


def map_upper_body(
    names: Sequence[str],
    parents: Ints | Sequence[int],
    rest_positions: Floats,
    given: Mapping[str, str],
    source: str,
) -> dict[str, int] | None:
    """As `map_joints`, for a skeleton that names a head and two hands, and no leg. Any other gives None.

    The arms' upper joints are in the result only if it has them. Its lowest joint serves as the hips.
    """
    tree, parsed = Tree(parents, rest_positions), [parse_name(name) for name in names]
    found = _look_up(given, names, source)
    if any(name.part in _LEG_PARTS for name in parsed) or any(role.endswith(tuple(_LEG)) for role in found):
        return None
    if joint_shape.find_limbs(tree, _helpers(parsed)) is not None:  # Its legs have names that we do not know.
        return None
    for side, arm in zip(Side, _named_pair(tree, parsed, _ARM, found)):
        if arm:
            found |= {side.label + role: joint for role, joint in zip(_ARM, arm)}
        elif hands := [j for j, cost in _candidates(tree, parsed, side, "Hand", found) if cost < 1]:
            found[side.label + "Hand"] = hands[0]
        else:
            return None
    head = found.get("head", _first_named(tree, parsed, "head"))
    if head is None or tree.parents[head] < 0:
        return None
    hips = found.get("hips", _first_named(tree, parsed, "hips", "hip", "spine"))
    found |= {"head": head, "hips": tree.path(head)[0] if hips is None else hips}
    between = tree.between(found["hips"], head)
    optional = dict(zip(("neck",), (j for j in between if parsed[j].part == "neck")))
    optional |= dict(zip(("spine", "chest", "upperChest"), (j for j in between if parsed[j].part == "spine")))
    return found | {name: j for name, j in optional.items() if name not in found and j not in found.values()}


def _look_up(given: Mapping[str, str], names: Sequence[str], source: str) -> dict[str, int]:
    index = {name.casefold(): joint for joint, name in enumerate(names)} | {n: j for j, n in enumerate(names)}
    fixed: dict[str, int] = {}
    for role, name in given.items():
        joint = index.get(name, index.get(name.casefold()))
        if joint is None:
            raise XrappError(f"{source} has no joint {name!r} to be its {role}. {suggest(name, names)}")
        if joint in fixed.values():
            raise XrappError(f"{source}: {name!r} is given for two joints. Give each its own.")
        fixed[role] = joint
    return fixed


def _not_found(role: str, names: Sequence[str], source: str) -> XrappError:
    words = re.sub(r"[A-Z]", lambda capital: " " + capital[0].lower(), role)
    real = [name for name in names if parse_name(name).part != "helper"] or list(names)
    listed = ", ".join(real[:24]) + (", ..." if len(real) > 24 else "")
    message = (
        f"{source} has no joint that looks like {'' if role == 'hips' else 'a '}{words} (it has: {listed})."
    )
    if len(real) < 14:
        return XrappError(f"{message}\nIt is no humanoid: that needs hips, a head, and 3 joints to a limb.")
    return XrappError(f"{message}\n{_remedy(role, source)}")


def _remedy(role: str, source: str) -> str:
    sidecar = f"{PurePath(source).stem}.toml" if PurePath(source).suffix else "a TOML file beside it"
    return f'Name it in {sidecar}:  [joints]  {role} = "ITS_NAME"'


def _candidates(
    tree: Tree, parsed: list[JointName], side: Side, role: str, fixed: dict[str, int]
) -> list[tuple[int, float]]:
    """Return the joints whose names fit a role in a limb, each with a cost."""
    if side.label + role in fixed:
        return [(fixed[side.label + role], 0.0)]
    parts = (_LEG | _ARM)[role]
    found = []
    for joint, name in enumerate(parsed):
        if name.side == side and name.part in parts:
            # The second half of a split bone, or a bone within the hand.
            repeats = tree.parents[joint] >= 0 and parsed[tree.parents[joint]] == name
            repeats = repeats and name.part not in ("leg", "arm", "hip", "shoulder")
            penalty = repeats * (0.001 if role == "Hand" else 1.0)
            found.append((joint, parts[name.part] + penalty - 0.2 * name.deforms))
    return sorted(found, key=lambda each: each[1])[:8]


def _named_pair(
    tree: Tree, parsed: list[JointName], roles: Mapping[str, object], fixed: dict[str, int]
) -> list[Limb | None]:
    """Return the left and the right limb whose names fit best, and whose roots lie apart as a person's do."""
    choices = [_named_limbs(tree, parsed, side, roles, fixed) for side in Side]

    def cost(pair: tuple[tuple[float, Limb], ...]) -> float:
        (left_cost, left), (right_cost, right) = pair
        width = tree.distance(left[0], right[0]) / limb_length(tree, left)
        is_uneven = len(tree.between(*left[:2])) != len(tree.between(*right[:2]))
        return left_cost + right_cost + is_uneven + 6 * max(1 - width / _LEAST_USUAL_WIDTH, 0)

    if all(choices):
        return [limb for _, limb in min(itertools.product(*choices), key=cost)]
    return [each[0][1] if each else None for each in choices]


def _named_limbs(
    tree: Tree, parsed: list[JointName], side: Side, roles: Mapping[str, object], fixed: dict[str, int]
) -> list[tuple[float, Limb]]:
    """Return the likeliest limbs of one side, each after its cost, best first."""
    found = []
    for (u, a), (m, b), (e, c) in itertools.product(
        *(_candidates(tree, parsed, side, r, fixed) for r in roles)
    ):
        upper, lower = tree.distance(u, m), tree.distance(m, e)
        if min(upper, lower) <= 0.2 * max(upper, lower) or m in tree.path(u) or e in tree.path(m):
            continue
        # A hand or foot may hang elsewhere, for IK, but only its own name can vouch for that.
        if m not in tree.path(e) and c > 0 and parsed[e].part not in ("hand", "foot"):
            continue
        loose = (u not in tree.path(m)) + (m not in tree.path(e))
        above = tree.parents[u]
        central = above >= 0 and parsed[above].side is None and tree.bones[u] < 0.02 * upper
        skips = any(parsed[j].part not in ("", "helper", parsed[u].part) for j in tree.between(u, m))
        cost = a + b + c + 2 * (abs(math.log(lower / upper / 0.97)) + loose + central + skips)
        # A bone may be split for twisting. One that bends on the way starts at a mere connector.
        halves = [j for j in tree.between(u, m) if parsed[j] == parsed[u]]
        detour = sum(map(tree.distance, [u, *halves], [*halves, m])) / upper - 1
        found.append((cost + 15 * detour, (u, m, e)))
    return sorted(found, key=lambda each: each[0])[:16]


def _check_anatomy(
    tree: Tree, found: dict[str, int], fixed: dict[str, int], names: Sequence[str], source: str
) -> None:
    """Refuse a guess that no body fits. Joints that the user named are theirs to answer for."""
    for roles, what in ((_LEG, "hip joints"), (_ARM, "shoulder joints")):
        root, middle, _ = roles
        left, right = (found[side.label + root] for side in Side)
        bone = tree.distance(left, found["left" + middle])
        if tree.distance(left, right) < 0.02 * bone and not {"left" + root, "right" + root} <= fixed.keys():
            raise XrappError(
                f"{source}: {names[left]!r} and {names[right]!r} look like its {what}, but they lie on one "
                f"point.\n{_remedy('left' + root, source)}, and the right one likewise."
            )


def _complete_by_shape(
    tree: Tree, parsed: list[JointName], legs: list[Limb | None], arms: list[Limb | None]
) -> tuple[list[Limb | None], list[Limb | None]]:
    shaped = joint_shape.find_limbs(tree, _helpers(parsed))
    if shaped is None:
        return legs, arms
    votes = 0
    for named, limbs in zip((legs, arms), shaped):
        for place, limb in enumerate(limbs):
            sides = [parsed[joint].side for joint in limb]
            sides += [side for side in Side if set(named[side] or ()) & set(limb)] * 10
            votes += sum(1 if side == place else -1 for side in sides if side is not None)
    order = (0, 1) if votes > 0 or (votes == 0 and joint_shape.first_is_left(tree, *shaped)) else (1, 0)
    return (
        [legs[side] or shaped[0][order[side]] for side in Side],
        [arms[side] or shaped[1][order[side]] for side in Side],
    )


def _helpers(parsed: list[JointName]) -> set[int]:
    return {joint for joint, name in enumerate(parsed) if name.part == "helper"}


def _first_named(tree: Tree, parsed: list[JointName], *parts: str) -> int | None:
    joints = [joint for joint, name in enumerate(parsed) if name.part in parts and name.side is None]
    return min(joints, key=lambda joint: (not parsed[joint].deforms, len(tree.path(joint))), default=None)


def _hips(tree: Tree, parsed: list[JointName], found: dict[str, int]) -> int | None:
    """Return the joint that carries legs and trunk, unless that is a root on the floor."""
    thighs = found["leftUpperLeg"], found["rightUpperLeg"]
    fork = tree.fork(*thighs, found["head"])
    near = tree.distance(thighs[0], found["leftLowerLeg"])
    if fork is not None and tree.distance(fork, thighs[0]) < near:
        # A Biped hangs its thighs from the first spine joint.
        above = tree.parents[fork]
        return above if above >= 0 and (parsed[fork].part, parsed[above].part) == ("spine", "hips") else fork
    named = _first_named(tree, parsed, "hips", "hip")
    if named is not None:
        return named
    nearby = [joint for joint in tree.path(found["head"]) if tree.distance(joint, thighs[0]) < near]
    return nearby[0] if nearby else fork


def _trunk(tree: Tree, parsed: list[JointName], found: dict[str, int]) -> dict[str, int]:
    """Share out the joints between hips and head."""
    hips, head = found["hips"], found["head"]
    chain = [joint for joint in tree.path(head)[:-1] if joint not in tree.path(hips)]
    height = tree.distance(hips, head)
    chest = tree.fork(found["leftUpperArm"], found["rightUpperArm"])
    necks = [joint for joint in chain if parsed[joint].part == "neck"]
    if necks:
        split = chain.index(necks[0])
    elif chest in chain:
        split = chain.index(chest) + 1
    else:
        split = sum(tree.distance(joint, head) > 0.25 * height for joint in chain)
    back, neck = chain[:split], chain[split:]
    trunk = {}
    if neck:
        # Some rigs start the neck in the middle of the chest.
        trunk["neck"] = next((joint for joint in neck if tree.bones[joint] > 0.01 * height), neck[0])
    if len(back) > 3:
        heights = {joint: tree.distance(hips, joint) / height for joint in back}
        first = min(back[:-2], key=lambda joint: abs(heights[joint] - 0.12))
        middle = (heights[first] + heights[back[-1]]) / 2
        second = min(back[back.index(first) + 1 : -1], key=lambda joint: abs(heights[joint] - middle))
        back = [first, second, back[-1]]
    return trunk | dict(zip(("spine", "chest", "upperChest"), back))


def _shoulder_and_toes(
    tree: Tree, parsed: list[JointName], side: Side, found: dict[str, int]
) -> dict[str, int]:
    extra = {}
    arm, foot = found[side.label + "UpperArm"], found[side.label + "Foot"]
    trunk = set(tree.path(found["head"]))
    collars = [joint for joint in tree.path(arm)[:-1] if joint not in trunk]
    named = [j for j, name in enumerate(parsed) if name.side == side and name.part in ("collar", "shoulder")]
    if choices := [joint for joint in collars if joint in named] or collars or named:
        extra[side.label + "Shoulder"] = choices[0]
    leg = limb_length(tree, (found[side.label + "UpperLeg"], found[side.label + "LowerLeg"], foot))
    ahead = [joint for joint in tree.below(foot)[1:] if tree.distance(foot, joint) > 0.06 * leg]
    toes = [joint for joint in ahead if parsed[joint].part == "toes"]
    unnamed = [j for j in tree.longest_chain(foot) if j in ahead and parsed[j].part in ("", "foot")]
    if toes:
        extra[side.label + "Toes"] = toes[0]
    elif unnamed:
        misfits = [abs(tree.distance(foot, joint) - 0.17 * leg) for joint in unnamed]
        extra[side.label + "Toes"] = unnamed[int(np.argmin(misfits))]
    return extra
