"""The lights of KHR_lights_punctual."""

import math

from xrapp.formats.gltf.document import Document, count_of
from xrapp.formats.gltf.nodes import Nodes, shown_nodes
from xrapp.rig.light import EVERY_WAY, Light


def read_lights(document: Document, nodes: Nodes) -> dict[int, Light]:
    """Return the default scene's lights by node, each in its node's space."""
    lights = {}
    with document.checking():
        for node in shown_nodes(document, nodes):
            use = document.item("nodes", node).get("extensions", {}).get("KHR_lights_punctual")
            if use is None:
                continue
            entry = document.root["extensions"]["KHR_lights_punctual"]["lights"][count_of(use, "light")]
            spot = entry.get("spot", {})
            values = (
                *entry.get("color", (1, 1, 1)),
                *(entry.get("intensity", 1), entry.get("range", 0)),
                *(spot.get("innerConeAngle", 0), spot.get("outerConeAngle", math.pi / 4)),
            )
            if not all(0 <= value < 1e12 for value in values):
                raise ValueError("a light's values are out of range")
            red, green, blue, intensity, reach, inner, outer = map(float, values)
            position = None if entry["type"] == "directional" else (0.0, 0.0, 0.0)
            cone = (inner, outer) if entry["type"] == "spot" else EVERY_WAY
            lights[node] = Light(position, (0.0, 0.0, -1.0), (red, green, blue), intensity, reach, cone)
    return lights
