"""Finding the limbs and the head of a skeleton from its shape alone.

It goes by bone lengths and branching, which hold in any pose. Lengths are compared with those of a usual
adult, as shares of the leg from hip to ankle.
"""

import itertools
import math

import numpy as np

from xrapp.rig.retargeting.tree import Tree

Limb = tuple[int, int, int]
"""The upper, middle and end joint of an arm or a leg."""

_LONGEST_CHAIN = 24


def find_limbs(tree: Tree, helpers: set[int]) -> tuple[list[Limb], list[Limb]] | None:
    """Return both legs and both arms, or None. Limbs of one side have the same place in both lists.

    `helpers` are joints that are known to be no body part, such as tips and twist bones.
    """
    best, best_length = None, 0.0
    for one, other in itertools.combinations(_twin_chains(tree), 2):
        legs, arms = sorted((one, other), key=lambda twins: _depth(tree, twins[0][0]))
        nested = any(a[0] in tree.path(b[0]) or b[0] in tree.path(a[0]) for a in legs for b in arms)
        length = tree.reach[legs[0][0]] + tree.reach[arms[0][0]]
        # The fingers of a hand are pairs of chains too, but no trunk lies between them.
        has_trunk = tree.parents[legs[0][0]] != tree.parents[arms[0][0]]
        if has_trunk and not nested and length > best_length:
            best, best_length = (legs, arms), length
    if best is None:
        return None
    found_legs = _pick(tree, best[0], None, helpers)
    if found_legs is None:
        return None
    found_arms = _pick(tree, best[1], limb_length(tree, found_legs[0]), helpers)
    if found_arms is None:
        return None
    points = tree.positions
    hips, shoulders = (points[[limb[0] for limb in limbs]].mean(0) for limbs in (found_legs, found_arms))
    if not 0.3 < math.dist(hips, shoulders) / limb_length(tree, found_legs[0]) < 1.6:
        return None
    across = [points[limbs[0][0]] - points[limbs[1][0]] for limbs in (found_legs, found_arms)]
    return found_legs, found_arms[::-1] if across[0] @ across[1] < 0 else found_arms


def first_is_left(tree: Tree, legs: list[Limb], arms: list[Limb]) -> bool:
    """Tell left from right by where the feet point and how the knees bend."""
    points = tree.positions
    up = points[arms[0][0]] + points[arms[1][0]] - points[legs[0][0]] - points[legs[1][0]]
    forward = np.zeros(3)
    for hip, knee, ankle in legs:
        forward += points[tree.longest_chain(ankle)[-1]] - points[ankle]
        forward += points[knee] - (points[hip] + points[ankle]) / 2
    return bool(np.cross(up, forward) @ (points[legs[0][0]] - points[legs[1][0]]) >= 0)


def find_head(tree: Tree, legs: list[Limb], arms: list[Limb], helpers: set[int]) -> int | None:
    """Return the joint that lies where a head's does, on a branch between the arms."""
    chest = tree.fork(arms[0][0], arms[1][0])
    if chest is None:
        return None
    points = tree.positions
    shoulders = (points[arms[0][0]] + points[arms[1][0]]) / 2
    up = shoulders - (points[legs[0][0]] + points[legs[1][0]]) / 2
    leg = limb_length(tree, legs[0])
    wanted = shoulders + up * (0.2 * leg / max(float(np.linalg.norm(up)), 1e-12))
    limbs = {joint for limb in arms + legs for joint in tree.path(limb[0])}
    joints = tree.below(*(child for child in tree.children[chest] if child not in limbs))

    def cost(joint: int) -> float:
        # Eyes and jaw hang from the head, and only a neck has just one joint after it.
        branches = sum(len(tree.children[above]) > 1 for above in tree.between(chest, joint))
        leads_on = len(set(tree.children[joint]) - helpers) == 1
        return float(np.linalg.norm(points[joint] - wanted)) / leg + 0.05 * branches + 0.1 * leads_on

    return min((joint for joint in reversed(joints) if joint not in helpers), key=cost, default=None)


def limb_length(tree: Tree, limb: Limb) -> float:
    return tree.distance(limb[0], limb[1]) + tree.distance(limb[1], limb[2])


def _depth(tree: Tree, joint: int) -> float:
    return sum(tree.bones[each] for each in tree.path(joint)[:-1])


def _twin_chains(tree: Tree) -> list[list[list[int]]]:
    """Return the longest pairs of sibling branches that are alike."""
    found = []
    for children in tree.children:
        longest = sorted(children, key=lambda child: -tree.reach[child])[:12]
        for a, b in itertools.combinations(longest, 2):
            chains = [tree.longest_chain(a)[:_LONGEST_CHAIN], tree.longest_chain(b)[:_LONGEST_CHAIN]]
            count = min(map(len, chains))
            if count < 3 or min(tree.counts[a], tree.counts[b]) < 0.6 * max(tree.counts[a], tree.counts[b]):
                continue
            bones = np.array([[tree.bones[joint] for joint in chain[:count]] for chain in chains])
            if np.abs(bones[0] - bones[1]).sum() < 0.1 * bones.sum():
                found.append([chain[:count] for chain in chains])
    return sorted(found, key=lambda twins: -tree.reach[twins[0][0]])[:12]


def _pick(tree: Tree, twins: list[list[int]], leg: float | None, helpers: set[int]) -> list[Limb] | None:
    """Choose the three joints of a leg, or of an arm if the `leg`'s length is given, in twin chains."""
    chain = twins[0]
    along = np.cumsum([tree.bones[joint] for joint in chain])
    best, best_cost = None, 4.0
    for u, m, e in itertools.combinations((n for n, j in enumerate(chain) if j not in helpers), 3):
        upper, lower = tree.distance(chain[u], chain[m]), tree.distance(chain[m], chain[e])
        if min(upper, lower) <= 1e-6 * along[-1]:
            continue
        scale = leg or upper + lower
        width = tree.distance(chain[u], twins[1][u]) / scale
        beyond = tree.reach[chain[e]] / scale
        # A bone may be split for twisting, but it does not bend on the way.
        cost = 12 * ((along[e] - along[u]) / (upper + lower) - 1)
        if leg is None:
            cost += 6 * math.log(lower / upper) ** 2 + 20 * (width - 0.22) ** 2
            cost += 10 * (beyond - 0.22) ** 2 + 2 * (along[u] - along[0]) / scale * (width > 0.1)
        else:
            cost += 4 * math.log(lower / upper / 0.92) ** 2 + 12 * (width - 0.42) ** 2
            cost += 6 * math.log((upper + lower) / scale / 0.64) ** 2 + 4 * (beyond - 0.17) ** 2
        cost -= 0.1 * (len(tree.children[chain[e]]) > 2)
        if cost < best_cost - 1e-9:
            best, best_cost = (u, m, e), cost
    return None if best is None else [(each[best[0]], each[best[1]], each[best[2]]) for each in twins]
