"""A closed triangle mesh that stays closed while its edges are collapsed, flipped and split."""

import heapq
import math

import numpy as np

from xrapp.spatial.types import Floats, Ints


class Surface:
    """`fans[a][b]` is `c` for each anticlockwise triangle (a, b, c), from all three of its corners."""

    def __init__(self, points: Floats, triangles: Ints) -> None:
        self.points: list[list[float]] = points.tolist()
        self.fans: list[dict[int, int]] = [{} for _ in self.points]
        for a, b, c in triangles.tolist():
            self._add(a, b, c)

    def arrays(self) -> tuple[Floats, Ints]:
        """Return the points (V, 3) that are still in use, and the triangles (F, 3)."""
        used = np.array([bool(fan) for fan in self.fans])
        triangles = [(a, b, c) for a, fan in enumerate(self.fans) for b, c in fan.items() if a < b and a < c]
        return np.array(self.points)[used], (np.cumsum(used) - 1)[np.array(triangles)]

    def edges(self) -> list[tuple[int, int]]:
        return [(a, b) for a, fan in enumerate(self.fans) for b in fan if a < b]

    def coarsen(self, spacing: Floats) -> None:
        """Collapse edges, shortest first, until none is below the `spacing` (V,) wanted at its ends."""
        wanted = spacing.tolist()

        def share(a: int, b: int) -> float:
            return math.dist(self.points[a], self.points[b]) / min(wanted[a], wanted[b])

        queue = sorted((share(a, b), a, b) for a, b in self.edges())
        while queue and queue[0][0] < 1:
            size, a, b = heapq.heappop(queue)
            if b in self.fans[a] and size == share(a, b) and self._collapse(a, b):
                for other in self.fans[a]:
                    heapq.heappush(queue, (share(a, other), a, other))

    def flip_thin(self) -> None:
        """Flip each edge whose two opposite angles exceed a half turn, towards a Delaunay mesh."""
        for a, b in self.edges():
            if b not in self.fans[a]:
                continue
            c, d = self.fans[a][b], self.fans[b][a]
            if d not in self.fans[c] and self._cosine(a, c, b) + self._cosine(a, d, b) < -0.01:
                self._remove(a, b, c)
                self._remove(b, a, d)
                self._add(a, d, c)
                self._add(b, c, d)

    def cut(self, field: Floats) -> None:
        """Lay edges along the line where `field` (V,) is zero. It stops where the field is NaN."""
        values = field.tolist()
        for a, b in self.edges():
            if values[a] * values[b] < 0 and 0.04 < (t := values[a] / (values[a] - values[b])) < 0.96:
                c, d, new = self.fans[a][b], self.fans[b][a], len(self.points)
                self.points.append([p + (q - p) * t for p, q in zip(self.points[a], self.points[b])])
                self.fans.append({})
                self._remove(a, b, c)
                self._remove(b, a, d)
                for start, end in ((c, a), (a, d), (d, b), (b, c)):
                    self._add(start, end, new)

    def _collapse(self, a: int, b: int) -> bool:
        # Any shared neighbour beyond the edge's two triangles would leave the surface pinched.
        if len(self.fans[a].keys() & self.fans[b].keys()) != 2:
            return False
        fan = list(self.fans[b].items())
        for c, d in fan:
            self._remove(b, c, d)
        for c, d in fan:
            if a not in (c, d):
                self._add(a, c, d)
        self.points[a] = [(p + q) / 2 for p, q in zip(self.points[a], self.points[b])]
        return True

    def _cosine(self, a: int, corner: int, b: int) -> float:
        p, q, r = self.points[a], self.points[corner], self.points[b]
        left, right, across = math.dist(p, q), math.dist(q, r), math.dist(p, r)
        return (left * left + right * right - across * across) / (2 * left * right + 1e-12)

    def _add(self, a: int, b: int, c: int) -> None:
        self.fans[a][b], self.fans[b][c], self.fans[c][a] = c, a, b

    def _remove(self, a: int, b: int, c: int) -> None:
        del self.fans[a][b], self.fans[b][c], self.fans[c][a]
