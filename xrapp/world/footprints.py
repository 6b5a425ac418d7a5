"""Upright boxes as obstacles on the floor."""

from xrapp.interact.obstacles import Obstacle, between
from xrapp.motion import floor
from xrapp.world.shapes import Shape

_THIN = 0.2
"""Metres. The corners of a thinner box are too small to matter, so one line stands for it."""


def footprint(box: Shape) -> list[Obstacle]:
    along, across = box.size[0] / 2 + 0j, box.size[2] / 2 * 1j
    if abs(across) > abs(along):
        along, across = across, along
    radius = abs(across)
    if 2 * radius <= _THIN:
        end = along * (1 - radius / abs(along))
        return [between(floor.moved(-end, box.pose), floor.moved(end, box.pose), radius)]
    corners = [floor.moved(a * along + b * across, box.pose) for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
    return [between(corners[index - 1], corner, 0.0) for index, corner in enumerate(corners)]
