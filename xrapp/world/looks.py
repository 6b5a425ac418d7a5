"""What a prop or a fixed object looks like and is made of, as a scene, a script or a peer states it."""

from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.values import extents, number
from xrapp.interact.prop import Matter, Prop
from xrapp.interact.prop_shape import Form, core_shape, fixed_shape, has_model, model_mesh, solid_shape
from xrapp.spatial.types import Vec3
from xrapp.world.shapes import Shape, shape_of

SMALLEST, LARGEST = 0.001, 10.0
"""Metres along a side."""
MATTER_RANGES = {"mass": (0.001, 1000.0), "friction": (0.0, 2.0), "bounce": (0.0, 1.0)}


class Look(NamedTuple):
    shape: Shape
    """With a model, it is the box of the model's extents, which stands in where the file is missing."""
    model: str = ""
    matter: Matter = Matter()

    @property
    def form(self) -> Form:
        return Form.of(self.shape.kind, self.shape.size, self.model)

    @property
    def shown(self) -> Shape:
        form = self.form
        return Shape("model", self.shape.pose, form.size, model=form.model) if form.model else self.shape

    def prop(self, id: str) -> Prop:
        kind, pose, size, colour, _ = self.shape
        return Prop(id, kind, size, colour, pose, model=self.model, matter=self.matter)


def look_of(
    shape: Any, position: Any, rotation: Any, size: Any, colour: Any, model: Any = "", **matter: Any
) -> Look:
    """Check a command's arguments."""
    if not isinstance(model, str) or not set(matter) <= set(MATTER_RANGES):
        raise XrappError(f"An object has a model's file, and {', '.join(MATTER_RANGES)}.")
    made = shape_of(shape, position, rotation, size, colour)
    stated = {key: number(key, value, *MATTER_RANGES[key]) for key, value in matter.items()}
    return Look(made, model, Matter.usual(made.kind)._replace(**stated))


def model_size(path: str, size: Any) -> Vec3:
    """Return the extents of an object that is this model. `size` is None, its longest side, or all three."""
    mesh = model_mesh(path)
    mesh.check_solid()
    if size is not None and not np.isscalar(size):
        return extents("size", size, 3, SMALLEST, LARGEST)
    longest = mesh.extents.max()
    if size is None and not SMALLEST <= longest <= LARGEST:
        raise XrappError(
            f"{path} is {longest:g} m long, and an object may be {SMALLEST:g} to {LARGEST:g} m. "
            "If the file is in other units, give its longest side in metres as size."
        )
    scale = 1.0 if size is None else number("size", size, SMALLEST, LARGEST) / longest
    x, y, z = np.clip(mesh.extents * scale, SMALLEST, LARGEST).tolist()
    return (x, y, z)


def prepare(form: Form, is_fixed: bool = False) -> None:
    """Do the slow work on a shape now, and not when a hand first comes near it."""
    if form.radius and (form.model or not is_fixed):
        (fixed_shape if is_fixed else solid_shape)(form)
        core_shape(form)


def form_of(shape: Shape) -> Form | None:
    """Return None for a model whose file cannot be read."""
    if shape.kind == "model" and not has_model(shape.model):
        return None
    return Form(shape.kind, shape.size, shape.model)


def described(prop: Prop) -> dict[str, Any]:
    """Return what a room is told of a prop. A model's folder is left out, since it may name its owner."""
    position, rotation = ([round(value, 5) for value in each] for each in prop.pose)
    look = {"shape": prop.kind, "size": prop.size, "colour": prop.colour}
    usual = Matter.usual(prop.kind)._asdict()
    look |= {key: value for key, value in prop.matter._asdict().items() if value != usual[key]}
    model = {"model": PureWindowsPath(prop.model).name} if prop.model else {}
    return {"id": prop.id, "position": position, "rotation": rotation, **look, **model}
