"""Decide which frame plays: when to search, among which frames, and whether to jump."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from xrapp.errors import XrappError, suggest
from xrapp.motion.database import Database
from xrapp.motion.features import Feature
from xrapp.motion.index import Index
from xrapp.motion.library import RATE
from xrapp.motion.playback import Player
from xrapp.snapshot import Stored, keys
from xrapp.spatial.types import Floats

SEARCH_SECONDS = 0.1
STAY = "stay"
"""The name of the weight that favours the playing clip: a rival must cost this share less."""
INTERACTION = "interaction"
"""Frames with this tag are left out unless it is required."""

_LAST_FRAMES = round(0.1 * RATE)
"""A clip is left when it has no more than these to play."""
_NEIGHBOURS = (round(0.5 * RATE), round(0.2 * RATE))
"""No jump goes to these frames before and after the playing one: that would stutter, or freeze."""
_MARGIN = 0.04
"""The least that a jump must save, so that a body at rest does not hop between equal frames."""


class Request(NamedTuple):
    """One search."""

    features: str
    values: Mapping[str, Floats]
    weights: Mapping[str, float]
    masks: tuple[int, int] | None = None
    """The required and the excluded bits, in place of the matcher's own."""


_index = lru_cache(maxsize=8)(Index)


class Matcher(Stored):
    stored = keys("weights required excluded haste wait")

    def __init__(self, database: Database) -> None:
        self.weights = {STAY: 0.18}
        """Every declared feature's, by name."""
        self.required = self.excluded = 0
        self.haste = 0.0
        """About how many jumps there have just been. Each makes the next harder, or the pose could stall."""
        self.wait = 0.0
        """Seconds until the next search."""
        self._database = database
        self._indexes: dict[str, Index] = {}
        self._last: tuple[Index, int, Floats, Floats] | None = None
        self.set_tags((), ())

    def declare(self, name: str, features: Sequence[Feature], module: str = "") -> None:
        self._indexes[name] = _index(self._database, tuple(features), module)
        for feature in features:
            self.weights.setdefault(feature.name, feature.weight)

    def check_weights(self, weights: Mapping[str, float]) -> None:
        for name, weight in weights.items():
            if name not in self.weights:
                raise XrappError(f"There is no feature {name!r}. {suggest(name, self.weights)}")
            most = 1 if name == STAY else 1000
            if not isinstance(weight, int | float) or not 0 <= weight <= most:
                raise XrappError(f"The weight of {name} must be a number from 0 to {most}, not {weight!r}.")

    def set_weights(self, weights: Mapping[str, float]) -> None:
        self.check_weights(weights)
        self.weights.update({name: float(weight) for name, weight in weights.items()})

    def masks(self, required: Iterable[str], excluded: Iterable[str]) -> tuple[int, int]:
        """Return the bits to require and to exclude. A tag that no frame has excludes nothing."""
        needed = self._database.mask(required)
        bits = self._database.tag_bits
        return needed, sum(bits.get(name, 0) for name in {*excluded, INTERACTION}) & ~needed

    def check_tags(self, required: Sequence[str], excluded: Sequence[str]) -> None:
        banned = self._database.mask(excluded)
        needed, unwanted = self.masks(required, excluded)
        tags = self._database.tags[self._database.searchable]
        if (needed or banned) and not ((tags & needed == needed) & (tags & (unwanted | banned) == 0)).any():
            raise XrappError(
                f"No frame has the tags {list(required)} and lacks {list(excluded)}. Ask for less."
            )

    def set_tags(self, required: Sequence[str], excluded: Sequence[str]) -> None:
        self.check_tags(required, excluded)
        (self.required, self.excluded), self.wait = self.masks(required, excluded), 0.0

    def is_due(self, dt: float, player: Player, searching: bool) -> bool:
        self.wait -= dt
        self.haste *= 0.5 ** (dt / 0.3)
        return (searching and self.wait <= 1e-9) or _is_ending(player)

    def search(self, player: Player, request: Request, afresh: bool) -> None:
        """Jump to the best frame if it clearly beats the playing one. `afresh` jumps at once, unblended."""
        if request.features not in self._indexes:
            raise XrappError(
                f"No feature set {request.features!r} is declared. {suggest(request.features, self._indexes)}"
            )
        index, frame, (first, last) = self._indexes[request.features], player.frame, player.span
        changed = {**self.weights, **request.weights}
        if afresh:  # The playing frame means nothing yet.
            changed.update({name: 0.0 for name in index.columns if name not in request.values})
        query, weights = index.query(frame, request.values), index.weights(changed)
        required, excluded = request.masks or (self.required, self.excluded)
        tags = self._database.tags.item(frame)
        allowed = tags & required == required and not tags & excluded
        limit = math.inf
        if allowed and not afresh and not _is_ending(player):
            cost = index.cost(frame, query, weights)
            limit = cost * (1 - changed[STAY]) ** (1 + self.haste**2 / 2) - _MARGIN
        skip = (
            (0, 0)
            if afresh
            else (max(frame - _NEIGHBOURS[0], first), min(frame + _NEIGHBOURS[1] * allowed, last))
        )
        best = index.tree.nearest(query, weights, required, excluded, limit, skip).frame
        if best < 0 and _is_ending(player):  # Nothing else is allowed, so the clip starts again.
            best = first
        if best >= 0:
            player.jump(best, blend=not afresh)
            self.haste += not afresh
        self.wait = SEARCH_SECONDS
        self._last = index, player.frame, query, weights

    def costs(self) -> dict[str, float]:
        """Return what each feature cost the frame that won the last search."""
        return self._last[0].costs(*self._last[1:]) if self._last else {}


def _is_ending(player: Player) -> bool:
    return player.cursor >= player.span[1] - _LAST_FRAMES
