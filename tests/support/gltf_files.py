"""Small glTF files of flat panels, and pictures of them."""

import io

import numpy as np
from gl import look_at, need_gl
from PIL import Image

from xrapp.formats.gltf.builder import Builder
from xrapp.render.canvas import Canvas
from xrapp.render.renderer import Renderer
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import View
from xrapp.tracking.person import Person
from xrapp.world.scenery import Environment, Scenery
from xrapp.world.shapes import Shape
from xrapp.world.state import State

CORNERS = np.array([(-1.0, 1, 0), (-1, -1, 0), (1, -1, 0), (1, 1, 0)])
UVS = CORNERS[:, :2] * (0.5, -0.5) + 0.5
NOBODY = State(0.0, Pose(), Person("me"))
DARK = Environment(None, (0.0, 0.0, 0.0), None)
FRONT = View(Pose((0.0, 0.0, 50.0)), (-0.02, 0.02, -0.02, 0.02))
"""A panel at the origin just fills it, and is seen almost without perspective."""
SIDE = 32


def srgb(linear):
    linear = np.clip(linear, 0, 1)
    return 255 * np.where(linear < 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


def material(colour=(1, 1, 1, 1), texture=None, metallic=0, roughness=1, extensions=None, **others):
    base = {"baseColorFactor": list(colour), "metallicFactor": metallic, "roughnessFactor": roughness}
    base |= {} if texture is None else {"baseColorTexture": texture}
    return {"pbrMetallicRoughness": base, "extensions": extensions or {}, **others}


def unlit(*given, **named):
    return material(*given, extensions={"KHR_materials_unlit": {}}, **named)


class Panels(Builder):
    def texture(self, pixels, sampler=None, dtype=np.uint8, **use):
        file = io.BytesIO()
        Image.fromarray(np.array(pixels, dtype)).save(file, "PNG")
        texture = {"source": self.add("images", {"bufferView": self.view(file.getvalue())})}
        texture["sampler"] = self.add("samplers", {"magFilter": 9728} | (sampler or {}))
        return {"index": self.add("textures", texture), **use}

    def panel(self, look, node=None, targets=(), **attributes):
        """Add a square that faces +Z, and return its node. An attribute of None is left out."""
        attributes = {"POSITION": CORNERS, "NORMAL": [(0, 0, 1)] * 4, "TEXCOORD_0": UVS} | attributes
        primitive = {
            "attributes": {
                name: self.accessor(rows) for name, rows in attributes.items() if rows is not None
            },
            "indices": self.accessor([0, 1, 2, 0, 2, 3], "<u2"),
            "material": self.add("materials", look),
            "targets": [{"POSITION": self.accessor(rows)} for rows in targets],
        }
        return self.add("nodes", {"mesh": self.add("meshes", {"primitives": [primitive]}), **(node or {})})

    def animate(self, name, node, path, values, seconds=1.0):
        sampler = {"input": self.accessor([0, seconds]), "output": self.accessor(values)}
        channel = {"sampler": 0, "target": {"node": node, "path": path}}
        self.add("animations", {"name": name, "samplers": [sampler], "channels": [channel]})

    def saved(self, folder):
        """Each gets a new name, since a process reads a model once."""
        self.write(path := folder / f"model{len(list(folder.iterdir()))}.glb")
        return path


class Studio:
    """One renderer for many models, so that each program is compiled once."""

    def __init__(self, folder):
        self.folder, self.renderer = folder, Renderer(need_gl())

    def picture(self, panels, environment=DARK, lights=(), view=FRONT, heading=0.0):
        shape = Shape("model", Pose.on_floor(0, 0, heading), (1, 1, 1), model=str(panels.saved(self.folder)))
        scenery = Scenery(environment, tuple(("", light) for light in lights))
        return shot(self.renderer, State(0.0, Pose(), NOBODY.me, shapes=(shape,), scenery=scenery), view)

    def colour(self, look, *given, **named):
        """Return the middle of one panel."""
        (panels := Panels()).panel(look)
        return self.picture(panels, *given, **named)[12:20, 12:20].mean(axis=(0, 1))


def shot(renderer, state=NOBODY, view=FRONT, side=SIDE):
    canvas = Canvas(renderer.context, (side, side))
    renderer.prepare(state)
    renderer.draw(view, canvas)
    pixels = np.asarray(canvas.picture(), int)
    canvas.release()
    return pixels


def from_above(x=0.0, z=0.0, height=1.0, field=0.6):
    return look_at((x, height, z + 1e-4), (x, 0.0, z), field=field)
