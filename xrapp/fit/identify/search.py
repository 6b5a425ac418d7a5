"""Searches for the most probable sites of a trial's markers, and keeps the runners-up."""

from typing import NamedTuple

import numpy as np

from xrapp.fit.identify import sites
from xrapp.fit.identify.body import BodyFit
from xrapp.fit.identify.names import OTHER_CHOICE
from xrapp.fit.identify.pairs import Pairs
from xrapp.fit.identify.sites import GROUPS, MIRRORED, OFF_BODY
from xrapp.fit.identify.skeleton import MEASURE_NAMES, SIZE, skeleton, usual_angles
from xrapp.rig import humanoid
from xrapp.spatial.types import Bools, Floats, Ints

TRADE = 6.0
"""The cost of two markers having each other's labels."""
_TWIN_TRADE = 0.5
"""The cost of each further left and right pair, once two have shown that whole limbs are crossed."""
_LONE, _UNEVEN = 3.0, 1.2
_ONE_SIDED = 12.0
"""The added cost of trading two markers that lie as their namesakes on the other side do."""
_SCREENED = 40
_EFFORT = 1700
"""How many markers may be fitted in all, which bounds the time. A search for poses counts threefold."""
_SIZES = (0.55, 0.66, 0.78, 0.9, 1.0, 1.1)
_SEGMENTS = np.append(sites.SEGMENTS, -1)
_LANDMARKS = np.append(sites.IS_LANDMARK, False)
_LIMBS = skeleton().carries[[*humanoid.UPPER_ARM, *humanoid.UPPER_LEG]]
_CENTRES = np.flatnonzero(sites.IS_CENTRE)
_CENTRED = np.arange(OFF_BODY + 1)
"""Each site, with a joint's centre in place of its medial landmark."""
for _medial, _centre in (("KNM", "KJC"), ("MED", "AJC"), ("ELM", "EJC")):
    _CENTRED[[sites.INDEX[side + _medial] for side in "LR"]] = [sites.INDEX[side + _centre] for side in "LR"]
_GIRTHS = [k for k, name in enumerate(MEASURE_NAMES) if name.endswith("girth")]
_PARTS = [
    [k for k, name in enumerate(humanoid.NAMES) if name.endswith(tuple(parts.split()))]
    for parts in (
        "UpperLeg LowerLeg Foot Toes",
        "Shoulder UpperArm LowerArm Hand",
        "UpperArm LowerArm Hand",
        "Foot Toes",
        "hips",
        "upperChest Shoulder",
        "head",
    )
]
"""The segments of the parts of the body whose left and right may be crossed together."""


class Candidate(NamedTuple):
    cost: float
    """The negative log probability of the labels and the paths."""
    fit: BodyFit
    trades: list[tuple[int, int]]
    """The pairs of markers that have each other's labels."""


class SiteSearch:
    """Starts from what names and distances propose, and then makes every small change that pays."""

    def __init__(self, paths: Floats, frames: Floats, names: Floats, known: Bools, trade: float) -> None:
        """Take `paths` (T, M, 3), a few `frames` (F, M, 3) of them, and the `names`' costs (M, S + 1).

        `known` (M,) are the labels that name a part of the body, and `trade` is the cost of two markers
        having each other's labels.
        """
        self._frames, self._names, self._known = frames, names, known
        self._trade = trade
        self.pairs = Pairs(paths)
        self._tried: dict[bytes, Candidate] = {}
        self._effort = 0
        self._clear = np.exp(names.min(axis=1, keepdims=True) - names).sum(axis=1) < 8
        # Two labels are twins if each, and no other, means on one side what the other means on the other.
        alike = np.array([np.abs(names - row[MIRRORED]).max(axis=1) < 1 for row in names])
        self._twins = np.where(alike.sum(axis=1) == 1, alike.argmax(axis=1), -1)

    def run(self) -> list[Candidate]:
        """Return all that was tried, the best first. It is empty if nothing looks like a body."""
        for chosen, size in self._starts():
            first = self._try(chosen, size)
            # Clear names that leave no marker and no joint strained need no other start.
            if first and self._clear.mean() > 0.8 and _strain(first.fit).max() < 6:
                break
        if self._tried and self._clear.mean() > 0.5:
            self._uncross(self._ranked()[0])
            self._unswap()
        for start in self._ranked()[:3]:
            if start.cost < self._ranked()[0].cost + 2 * len(self._names):
                self._settle(start, 2)
        while self._tried and self._effort < _EFFORT:
            best = self._ranked()[0]
            if self._settle(best, 4) is best and not self._step(best):
                break
        return self._ranked()

    def _ranked(self) -> list[Candidate]:
        return sorted(self._tried.values(), key=lambda each: each.cost)

    def _uncross(self, best: Candidate) -> None:
        """Try each strained part with its sides exchanged, before small changes make do with them."""
        for own in _PARTS:
            chosen = best.fit.chosen
            inside = np.isin(_SEGMENTS[chosen], own)
            if np.count_nonzero(_strain(best.fit)[inside] > 6) >= max(3, inside.sum() / 3):
                other = self._try(np.where(inside, MIRRORED[chosen], chosen), best.fit, search=True)
                best = other if other and other.cost < best.cost else best

    def _unswap(self) -> None:
        """Take the names at their word, and trade the strained neighbours whose exchange saves most."""
        names, pairs = self._names, self.pairs
        meant = names <= names.min(axis=1, keepdims=True) + 2.5
        chosen = self._ranked()[0].fit.chosen
        if not meant[np.arange(len(chosen)), chosen][self._clear].all():
            chosen = pairs.search(names + 30 * (self._clear[:, None] & ~meant), pairs.size(chosen), 10)
        best, size = self._try(chosen, pairs.size(chosen)), self._ranked()[0].fit.size
        near = np.where(pairs.apart < np.inf, pairs.lengths, np.inf).argsort(axis=1).argsort(axis=1) < 5
        while best and self._effort < _EFFORT / 2:
            chosen, strain = best.fit.chosen, _strain(best.fit)
            segments, on = _SEGMENTS[chosen], chosen != OFF_BODY
            related = (segments[:, None] == segments) | (segments[:, None] == humanoid.PARENTS[segments])
            strain += (related * strain).max(axis=1)
            differ = (GROUPS[chosen, None] != GROUPS[chosen]) & on & on[:, None]
            scores = np.triu((near | near.T) & differ, 1) * np.add.outer(strain, strain)
            tried = np.argwhere(scores > 4)
            tried = tried[np.argsort(-scores[*tried.T], kind="stable")[:_SCREENED]]
            if not len(tried):
                return
            gains, before = best.fit.trade_gains(tried), best
            for k in np.argsort(-gains)[:3].tolist():
                if gains[k] > max(0.4 * gains.max(), 2e-4):
                    other = chosen.copy()
                    other[tried[k]] = chosen[tried[k, ::-1]]
                    found = self._try(other, size)
                    best = found if found and found.cost < best.cost else best
            if best is before:
                return

    def _starts(self) -> list[tuple[Ints, float]]:
        pairs, names, clear = self.pairs, self._names, self._clear
        least = names.min(axis=1, keepdims=True)
        found = []
        if clear.mean() > 0.5:
            size = pairs.size(np.where(clear, names.argmin(axis=1), OFF_BODY))
            found += [pairs.search(names, size, 30), pairs.search(least + 2 * (names - least), size, 10)]
            found.append(pairs.search(least + 0.5 * (names - least), size, 30, downwards=True))
        if clear.mean() < 0.8:
            rough = [pairs.search(names + pairs.standing_costs(size), size, 16) for size in _SIZES]
            best = min(rough, key=self._rough_cost)
            size = pairs.size(best)
            standing = names + pairs.standing_costs(size)
            found += [best, *(pairs.search(standing, size, 60, way) for way in (False, True))]
            found += [pairs.search(names, size, 60, way) for way in (False, True)]
        costs = np.array([self._rough_cost(each) for each in found])
        starts: list[Ints] = []
        for k in costs.argsort().tolist():
            if costs[k] < costs.min() + 15 + len(names) / 2 or (k == 0 and clear.mean() > 0.5):
                for chosen in (found[k], MIRRORED[found[k]]):
                    if not any(np.array_equal(GROUPS[chosen], GROUPS[each]) for each in starts):
                        starts.append(chosen)
        # Where the names give the sides, one look at the mirror image is enough.
        name_costs = np.array([self._name_cost(each)[0] for each in starts])
        wanted = name_costs < name_costs.min() + 20
        wanted[:2] = True
        return [(each, pairs.size(each)) for each, is_wanted in zip(starts, wanted) if is_wanted][:6]

    def _rough_cost(self, chosen: Ints) -> float:
        size = self.pairs.size(chosen)
        return self.pairs.cost(chosen, size) + self._name_cost(chosen)[0] + ((size - 1) / SIZE) ** 2 / 2

    def _name_cost(self, chosen: Ints) -> tuple[float, list[tuple[int, int]]]:
        """Return the cost of the labels, and the pairs of them that are better read as traded."""
        costs = self._names[:, chosen]
        own = costs.diagonal()
        gains = np.triu(own[:, None] + own - costs - costs.T, 1)
        suits = costs <= self._names.min(axis=1, keepdims=True) + 2.5
        gains *= suits & suits.T
        twins = GROUPS[MIRRORED[chosen]][:, None] == GROUPS[chosen]
        total, trades, crossed = float(own.sum()) + _habit_cost(chosen), list[tuple[int, int]](), 0
        for first, second in sorted(np.argwhere(gains > self._trade).tolist(), key=lambda p: -gains[*p]):
            if not any(first in pair or second in pair for pair in trades):
                crossed += twins[first, second]
                total += (_TWIN_TRADE if twins[first, second] and crossed > 2 else self._trade) - gains[
                    first, second
                ]
                trades.append((first, second))
        for pair in trades:
            if tuple(sorted(self._twins[list(pair)])) not in trades and self._lie_as_twins(*pair):
                total += _ONE_SIDED
        # A file that holds some computed centres may well hold more, under plain names.
        centres, meant = np.isin(chosen, _CENTRES), own < self._names.min(axis=1) + 1
        meant[[k for pair in trades for k in pair]] = True
        total -= OTHER_CHOICE * np.count_nonzero(centres & ~meant) * bool((centres & meant).any())
        return total, trades

    def _lie_as_twins(self, first: int, second: int) -> bool:
        """Return whether two markers mirror their twins clearly better as they are labelled than traded."""
        twins, pairs, pair = self._twins, self.pairs, np.array([first, second])
        if (twins[pair] < 0).any() or np.isin(twins[pair], pair).any():
            return False
        near = pairs.rigid[pair].all(axis=0) & (twins >= 0) & ~np.isin(twins, pair)
        own, other = pairs.lengths[np.ix_(pair, near)], pairs.lengths[np.ix_(twins[pair], twins[near])]
        return bool(near.sum() > 1 and 2 * np.abs(own - other).sum() < np.abs(own[::-1] - other).sum())

    def _try(self, chosen: Ints, start: BodyFit | float, search: bool = False) -> Candidate | None:
        chosen = self._without_props(chosen)
        key = chosen.tobytes()
        if key not in self._tried and np.count_nonzero(chosen != OFF_BODY) >= 3:
            fit = BodyFit(self._frames, chosen, start, search)
            cost, trades = self._name_cost(chosen)
            self._tried[key] = Candidate(fit.cost + cost, fit, trades)
            self._effort += max(30, len(chosen)) * (3 if search or not isinstance(start, BodyFit) else 1)
        return self._tried.get(key)

    def _without_props(self, chosen: Ints) -> Ints:
        """Among named markers, take off each limb that has only nameless ones. It would reach any prop."""
        on_limb = (_LIMBS[:, _SEGMENTS[chosen]] > 0) & (chosen != OFF_BODY)
        props = on_limb[~(on_limb & self._known).any(axis=1)].any(axis=0)
        return np.where(props & (self._known.mean() > 0.7), OFF_BODY, chosen)

    def _costs(self, candidate: Candidate) -> Floats:
        names = self._names.copy()
        for pair in candidate.trades:
            names[list(pair)] = names[list(pair[::-1])]
        return candidate.fit.site_costs + names

    def _settle(self, candidate: Candidate, rounds: int) -> Candidate:
        """Give all markers their best sites on the skeleton as it stands, for as long as that pays."""
        for _ in range(rounds):
            chosen = assign(self._costs(candidate))
            better = self._try(chosen, candidate.fit)
            if better is None or better.cost >= candidate.cost:
                break
            candidate = better
        return candidate

    def _step(self, best: Candidate) -> bool:
        """Try the likeliest changes that need another pose, until one pays. Return whether one did."""
        for chosen, search in self._changes(best):
            if self._effort >= _EFFORT:
                break
            if chosen.tobytes() in self._tried or (other := self._try(chosen, best.fit, search)) is None:
                continue
            if other.cost < best.cost + 10:
                other = self._settle(other, 1)
            if other.cost < best.cost - 0.5:
                return True
        return self._ranked()[0] is not best

    def _changes(self, best: Candidate) -> list[tuple[Ints, bool]]:
        """Return other choices, and whether each needs a search for its poses, the most promising first."""
        fit, chosen, pairs = best.fit, best.fit.chosen, self.pairs
        size, segments = pairs.size(chosen), _SEGMENTS[chosen]
        strain, now = _strain(fit), pairs.cost(chosen, size) + self._name_cost(chosen)[0]
        changes: list[tuple[float, Ints, bool]] = []

        def offer(other: Ints, search: bool) -> None:
            moved = GROUPS[other] != GROUPS[chosen]
            if moved.any():
                rise = pairs.cost(other, size) + self._name_cost(other)[0] - now
                changes.append((rise - np.sort(strain[moved])[-2:].sum(), other, search))

        near = pairs.apart.argsort(axis=1).argsort(axis=1) < 4
        near |= (segments[:, None] == segments) | (GROUPS[MIRRORED[chosen]][:, None] == GROUPS[chosen])
        near &= np.maximum.outer(strain, strain) > 1
        for pair in np.argwhere(np.triu(near | near.T, 1)):
            other = chosen.copy()
            other[pair] = chosen[pair[::-1]]
            offer(other, False)
        for own in _PARTS:
            offer(np.where(np.isin(segments, own), MIRRORED[chosen], chosen), True)

        # Computed centres pass for medial markers on thin limbs, and no one of them gains by leaving alone.
        if fit.measures[_GIRTHS].min() < -1.5:
            changes.append((float(fit.measures[_GIRTHS].min()) * 5, _CENTRED[chosen], True))

        # Markers that are left out or strained get new sites among those that are at ease.
        if (loose := (chosen == OFF_BODY) | (strain > 6)).any():
            held = self._names + 8 * ((GROUPS[chosen, None] != GROUPS) & ~loose[:, None])
            held[:, OFF_BODY] += 8
            changes.append((-float(loose.sum()), pairs.search(held, size, 20), True))

        # One marker moves to its next best site, and whichever was there to its own next best.
        costs, rows = self._costs(best), np.arange(len(chosen))
        rises = np.where(GROUPS[chosen, None] == GROUPS, np.inf, costs - costs[rows, chosen, None])
        for marker, site in enumerate(rises.argmin(axis=1).tolist()):
            other, rise = chosen.copy(), rises[marker, site]
            other[marker] = site
            if _LANDMARKS[site] and site in chosen:
                holder = int(np.argmax(chosen == site))
                free = np.where(_LANDMARKS & np.isin(np.arange(OFF_BODY + 1), other), np.inf, rises[holder])
                other[holder], rise = free.argmin(), rise + free.min()
            changes.append((rise - strain[marker] / 2 + 1, other, False))
        changes.sort(key=lambda each: each[0])
        return [(other, search) for rise, other, search in changes if rise < 3]


def _habit_cost(chosen: Ints) -> float:
    """Return the cost of what labs seldom do: half of a usual pair of landmarks, or limbs that differ."""
    on = chosen[chosen != OFF_BODY]
    counts = np.bincount(GROUPS[on], minlength=OFF_BODY)
    # One marker at a wrist cannot show which side of it it is on, so the middle is the least wrong.
    lone = (counts[sites.COMPANIONS[on]] == 0) @ (1 + np.isin(sites.SEGMENTS[on], humanoid.LOWER_ARM))
    # A limb can reach any one point near the body, so that it does so says nothing.
    lone += 3 * np.count_nonzero(_LIMBS[:, sites.SEGMENTS[on]].sum(axis=1) == 1)
    # The iliac crests are marked besides the front of the pelvis, not in its place.
    lone += 2 * sum(
        bool(counts[sites.INDEX[f"{side}ICR"]])
        and not counts[[sites.INDEX[f"{side}ASI"], sites.INDEX[f"{side}FWT"]]].any()
        for side in "LR"
    )
    uneven = np.abs(counts - counts[GROUPS[MIRRORED[:-1]]])[np.unique(GROUPS[on])]
    # A set for one arm or one leg is uneven throughout, so the cost grows ever more slowly.
    return float(_LONE * lone + _UNEVEN * 12 * np.log1p(uneven.sum() / 12))


def _strain(fit: BodyFit) -> Floats:
    """Return (M,): the cost that each marker and its segment's joint have beyond the usual."""
    mean, deviation = usual_angles()
    # A forearm that is half a turn out lies at either end of its range, so its mean angle looks fine.
    odd = (np.percentile(np.abs(fit.motion.angles - mean), 30, axis=0) / deviation) ** 2 / 2
    segments = _SEGMENTS[fit.chosen[fit.on]]
    own = np.maximum(fit.misplacements**2 / 2 - 2, 0) + np.nan_to_num(fit.errors / 0.012).mean(axis=0) ** 2
    by_joint = np.bincount(fit.angle_segments[3:], np.maximum(odd[3:] - 1, 0), humanoid.JOINT_COUNT)
    strain = np.zeros(len(fit.chosen))
    strain[fit.on] = np.minimum(own + 2 * by_joint[segments], 20)
    return strain


def assign(costs: Floats) -> Ints:
    """Return the cheapest sites (M,) for `costs` (M, S + 1), with at most one marker on a landmark."""
    from scipy.optimize import linear_sum_assignment

    landmarks, shared = np.flatnonzero(_LANDMARKS), np.where(_LANDMARKS, np.inf, costs)
    own = np.where(np.eye(len(costs), dtype=bool), shared.min(axis=1), np.inf)
    columns = linear_sum_assignment(np.hstack([costs[:, landmarks], own]))[1]
    return np.concatenate([landmarks, shared.argmin(axis=1)])[columns]
