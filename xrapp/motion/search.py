"""Exact nearest-frame search, under weights and tag masks that may change with every query.

The tree has 32 children to a node and 32 frames to a leaf, stored dimension by dimension so that one pass
prices them all. Its boxes are aligned with the axes, which is what keeps it exact under any weights.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrapp.kernels import fast_kernel, kernel
from xrapp.motion.lanes import LANES, lane_costs, lowest_bit, pack_boxes
from xrapp.spatial.types import Floats, Ints

_SAMPLE = 256
"""Frames that choose the axis of a split."""


class Match(NamedTuple):
    frame: int
    """-1 if no allowed frame costs less than the limit."""
    cost: float


class Layout(NamedTuple):
    """Which rows go where in a tree. Blocks are numbered from the root down, nodes before leaves."""

    order: Ints
    """The rows, leaf after leaf."""
    spans: Ints
    """(B, 2): each block's part of `order`."""
    children: Ints
    """(K, LANES): each node's blocks. A missing child is -1."""


class Tree:
    """Finds the row x of `points` with the least sum of weights * (x - query) ** 2."""

    def __init__(self, points: Floats, tags: Ints | None = None, layout: Layout | None = None) -> None:
        """Index `points` (N, D), or the rows in `layout`. `tags` (N,) holds a bit mask for each row.

        Queries are fastest where their weights are about equal, so scale the points by the usual ones.
        """
        points = np.ascontiguousarray(points, np.float32)
        tags = np.zeros(len(points), np.int64) if tags is None else np.asarray(tags, np.int64)
        order, spans, self._children = layout or lay_out(points, np.arange(len(points)))
        leaves = spans[len(self._children) :]
        self._frames = np.full((len(leaves), LANES), -1, np.int64)
        self._points = _aligned((len(leaves), points.shape[1], LANES))
        self._boxes = _aligned((len(self._children), points.shape[1], LANES)).view(np.int32)
        bounds = np.full((len(self._children), points.shape[1], 2, LANES), np.nan, np.float32)
        self._masks = np.zeros((len(self._children), LANES, 2), np.int64)
        self._tags = tags
        _fill_leaves(points, order, leaves, self._points, self._frames)
        _fill_nodes(self._points, self._frames, tags, self._children, bounds, self._masks)
        bounds[np.isnan(bounds)] = np.inf
        self._boxes[:] = pack_boxes(bounds[:, :, 0], bounds[:, :, 1])

    def nearest(
        self,
        query: Floats,
        weights: Floats,
        required: int = 0,
        excluded: int = 0,
        limit: float = math.inf,
        skip: tuple[int, int] = (0, 0),
    ) -> Match:
        """Return the best frame below `limit` with all `required` and no `excluded` bits, outside `skip`."""
        terms = np.empty((self._points.shape[1], 2), np.float32)
        terms[:, 0], terms[:, 1] = query, weights
        tree = self._boxes, self._masks, self._children, self._points, self._frames, self._tags
        return Match(*_search(*tree, terms, required, excluded, float(limit), *skip))


def _aligned(shape: tuple[int, ...]) -> Floats:
    """Return float32 NaNs that start on a cache line. NaN marks an empty lane: it is below no limit."""
    size = math.prod(shape)
    spare = np.full(size + 16, np.nan, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)


def lay_out(points: Floats, rows: Ints) -> Layout:
    """Sort some rows of `points` (N, D) into a tree, which is the slow part of making one."""
    points, order = np.ascontiguousarray(points, np.float32), np.array(rows, np.int64)
    leaves = max(1, -(-len(order) // LANES))
    depth = max(1, math.ceil(math.log(leaves, LANES) - 1e-9))
    level = [(0, len(order))]
    spans, children = list(level), []
    for height in range(depth - 1, -1, -1):
        below: list[tuple[int, int]] = []
        for start, end in level:
            cuts = _split(points, order, start, end, LANES ** (height + 1))
            first = len(spans) + len(below)
            children.append([first + k if k < len(cuts) - 1 else -1 for k in range(LANES)])
            below += pairwise(cuts)
        level = below
        spans += below
    return Layout(order, np.array(spans, np.int64).reshape(-1, 2), np.array(children, np.int64))


def _split(points: Floats, order: Ints, start: int, end: int, size: int) -> list[int]:
    """Cut a span into parts of at most `size` by repeated median splits. Return their bounds."""
    parts = -(-(end - start) // size)
    if parts <= 1:
        return [start, end]
    middle = start + parts // 2 * size
    span = order[start:end]
    # Slanted cuts give tighter leaves. Higher up they make the boxes overlap.
    span[:] = span[np.argpartition(_spread_out(points, span, size == LANES), middle - start)]
    return _split(points, order, start, middle, size)[:-1] + _split(points, order, middle, end, size)


@fast_kernel
def _spread_out(points: Floats, rows: Ints, slanted: bool) -> Floats:
    """Return the places of `rows` on the axis along which they vary most, or on a line that fits them."""
    stride, dimensions = 1 + len(rows) // _SAMPLE, points.shape[1]
    count = len(range(0, len(rows), stride))
    mean, squares, line = np.zeros(dimensions), np.zeros(dimensions), np.zeros(dimensions)
    for i in range(0, len(rows), stride):
        for d in range(dimensions):
            mean[d] += points[rows[i], d] / count
            squares[d] += points[rows[i], d] ** 2 / count
    axis = 0
    for d in range(dimensions):
        squares[d] -= mean[d] ** 2
        if squares[d] > squares[axis]:
            axis = d
    line[axis] = 1e-9
    for i in range(0, len(rows) * slanted, stride):
        for d in range(dimensions):
            line[d] += (points[rows[i], axis] - mean[axis]) * (points[rows[i], d] - mean[d])
    places = np.zeros(len(rows))
    for i in range(len(rows)):
        for d in range(0 if slanted else axis, dimensions if slanted else axis + 1):
            places[i] += points[rows[i], d] * line[d]
    return places


@kernel
def _fill_leaves(points: Floats, order: Ints, spans: Ints, leaves: Floats, frames: Ints) -> None:
    for leaf in range(len(spans)):
        for lane in range(spans[leaf, 1] - spans[leaf, 0]):
            frame = frames[leaf, lane] = order[spans[leaf, 0] + lane]
            for d in range(points.shape[1]):
                leaves[leaf, d, lane] = points[frame, d]


@kernel
def _fill_nodes(leaves: Floats, frames: Ints, tags: Ints, children: Ints, boxes: Floats, masks: Ints) -> None:
    """Give each child its box, and the tags that any and that all of its frames have."""
    for node in range(len(children) - 1, -1, -1):
        for lane in range(LANES):
            child = children[node, lane]
            if child < 0:
                break
            leaf = child - len(children)
            some, every = 0, -1
            for k in range(LANES):
                if leaf < 0 and children[child, k] >= 0:
                    some, every = some | masks[child, k, 0], every & masks[child, k, 1]
                elif leaf >= 0 and frames[leaf, k] >= 0:
                    some, every = some | tags[frames[leaf, k]], every & tags[frames[leaf, k]]
            masks[node, lane, 0], masks[node, lane, 1] = some, every
            for d in range(leaves.shape[1]):
                low, high = math.inf, -math.inf
                for k in range(LANES):
                    least = boxes[child, d, 0, k] if leaf < 0 else leaves[leaf, d, k]
                    most = boxes[child, d, 1, k] if leaf < 0 else leaves[leaf, d, k]
                    low, high = (least if least < low else low), (most if most > high else high)
                boxes[node, d, 0, lane], boxes[node, d, 1, lane] = low, high


@kernel
def _search(
    boxes: Ints,
    masks: Ints,
    children: Ints,
    points: Floats,
    frames: Ints,
    tags: Ints,
    terms: Floats,
    required: int,
    excluded: int,
    limit: float,
    skip_start: int,
    skip_end: int,
) -> tuple[int, float]:
    """Descend depth first, nearest child first, and drop each child whose box costs more than the best."""
    costs: NDArray[Any] = np.empty((8, LANES), np.float32)  # A row a level: room for 32 ** 7 frames.
    waiting = np.empty((8, 2), np.int64)  # Each level's node, and a bit for each child still to visit.
    best, found, level, block = np.float32(limit), -1, -1, 0
    while True:
        if block < len(children):
            level += 1
            waiting[level, 0] = block
            waiting[level, 1] = lane_costs(boxes, block, terms, best, costs, level)
        else:
            bits = lane_costs(points, block - len(children), terms, best, costs, 7)
            while bits:
                lane = lowest_bit(bits)
                bits &= bits - 1
                frame = frames[block - len(children), lane]
                if costs[7, lane] < best and not skip_start <= frame < skip_end:  # noqa: SIM102
                    if tags[frame] & required == required and tags[frame] & excluded == 0:
                        best, found = costs[7, lane], frame
        block = -1
        while block < 0:
            node, bits = waiting[level, 0], waiting[level, 1]
            nearest, least = -1, best
            while bits:
                lane = lowest_bit(bits)
                bits &= bits - 1
                if costs[level, lane] < least:
                    nearest, least = lane, costs[level, lane]
            if nearest >= 0:
                waiting[level, 1] &= ~(1 << nearest)
                if masks[node, nearest, 0] & required == required and masks[node, nearest, 1] & excluded == 0:
                    block = children[node, nearest]
            elif level == 0:
                return found, float(best)
            else:
                level -= 1
