"""Draws States: `prepare` once a frame, then `draw` once for each eye or camera."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import moderngl
import numpy as np

from xrapp.files import is_on_network
from xrapp.render.annotations import Labels, Strokes
from xrapp.render.appearances import Appearances
from xrapp.render.canvas import BLEND_OVER, GL_FRAMEBUFFER_SRGB, KEEP_COLOUR, Canvas
from xrapp.render.context import build_program, delete_unused
from xrapp.render.lettering import USUAL_LETTERS
from xrapp.render.lighting import Lighting
from xrapp.render.meshes import Instances, MeshStore, draw_see_through
from xrapp.render.mirrors import Mirror, Mirrors
from xrapp.render.overlay import GREEN, ORANGE, WHITE, Overlay
from xrapp.render.people import People
from xrapp.render.scene_models import FixedShapes
from xrapp.render.seats import seat_tops, stool
from xrapp.render.solids import shape_batches
from xrapp.render.stimuli import Stimuli, beam_strokes
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.driver import View
from xrapp.tracking.markers import MarkerFrame
from xrapp.world.panels import Panel, Widget
from xrapp.world.scenery import DAY, Scenery
from xrapp.world.shapes import Label, Shape
from xrapp.world.state import State
from xrapp.world.stimulus import Stimulus

NEAR, FAR = 0.04, 300.0

_MARKER_SIZE = 0.02
_EACH_SOLID = tuple(Shape(kind, Pose(), (1.0, 1.0, 1.0)) for kind in ("box", "sphere", "cylinder"))
_GL_CLIP_DISTANCE0 = 0x3000
_NO_MIRROR = (0.0, 0.0, 0.0, 1.0)
"""A plane that everything is in front of. Some drivers clip although clipping is turned off."""


class Renderer:
    """The scene's fixed `shapes`, `mirrors` and `scenery`, and whatever a State holds."""

    def __init__(
        self,
        context: moderngl.Context,
        shapes: Iterable[Shape] = (),
        appearances: Appearances | None = None,
        mirrors: Iterable[Shape] = (),
        scenery: Scenery = Scenery(),  # noqa: B008
    ) -> None:
        delete_unused(context)  # What an earlier renderer of this context held.
        self.context = context
        self.people = People(appearances or Appearances())
        self.corners = context.buffer(np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)], np.float32))
        """A square from -1 to 1, as a triangle strip."""
        self._store = MeshStore(context)
        self._moving, self._stools = Instances(self._store), Instances(self._store)
        self._strokes, self._labels = Strokes(context, self.corners), Labels(context, self.corners)
        self.stimuli = Stimuli(context, self.corners)
        self._mirrors = Mirrors(context, self.corners, mirrors)
        self._skies, self._floors = (
            [
                context.vertex_array(build_program(context, name, *each), [(corners, "2f", "in_corner")])
                for each in ((), ("PANORAMA",))
            ]
            for name, corners in (("sky", self.corners), ("floor", context.buffer(_floor_triangles())))
        )
        shapes = tuple(shapes)
        self._seats = seat_tops(shapes)
        self._fixed = FixedShapes(self._store, (*shapes, *(mirror.frame for mirror in self._mirrors.all)))
        self._lighting = Lighting(context, self._fixed)
        self._scenery = self.scenery = scenery
        """What was last prepared: the scene's own, unless the State had another."""
        self._block = np.zeros((11, 4), np.float32)
        """The rows of `frame.glsl`'s block."""
        self._block[10] = _NO_MIRROR
        self._block_buffer = context.buffer(self._block, dynamic=True)
        self._moving.upload([*self.people.batches(self.people.warm_up_state()), *shape_batches(_EACH_SOLID)])

    def warm_up(self) -> None:
        """Draw all that a live run may need later. Drivers finish a shader only when it is first used."""
        # Three lines make a texture whose height is no power of two, for which Mesa has other code.
        labels = [Label(text, (0.0, 1.0, 0.0)) for text in (USUAL_LETTERS, "\n\n")]
        overlay = Overlay(labels, list(_EACH_SOLID))
        overlay.points((0.0, 1.0, 0.0))
        overlay.panels = [
            Panel("", Pose((0.0, 1.0, 0.0)), (1.0, 1.0), (Widget("text", (0, 0), (1, 1), "A"),))
        ]
        self._draw_unseen(overlay, Stimulus("", 0, "text", "A", Pose((0.0, 1.0, 0.0)), (1.0, 1.0, 1.0)))

    def _draw_unseen(self, overlay: Overlay, *stimuli: Stimulus) -> None:
        self.prepare(replace(self.people.warm_up_state(), stimuli=stimuli), overlay)
        canvas = self._unseen
        for eye in (
            Pose((0.0, 1.0, 3.0)),
            Pose((0.0, 1.0, 200.0)),  # From here nothing is culled.
            *(each.face @ Pose((0.0, 0.0, 1.0)) for each in self._mirrors.all[:1]),
        ):
            self.draw(View(eye, (-1.0, 1.0, -1.0, 1.0)), canvas)
        canvas.picture()

    def preload_picture(self, path: str) -> None:
        self.stimuli.warm_up(path, self._unseen)

    @cached_property
    def _unseen(self) -> Canvas:
        """It is kept, since moderngl would bind a released one again, and a runtime would find the error."""
        return Canvas(self.context, (16, 16))

    def preload_model(self, path: str) -> None:
        """Draw a model once, unseen, so that its meshes and shaders are ready."""
        self._draw_unseen(
            Overlay(shapes=[Shape("model", Pose((0.0, 1.0, 0.0)), (1.0, 1.0, 1.0), model=path)])
        )

    def prepare(self, state: State, overlay: Overlay | None = None, focus: Vec3 | None = None) -> None:
        """Upload `state` and draw its shadows, round `focus` or the local person."""
        overlay = overlay or Overlay()
        scenery = self.scenery = state.scenery or self._scenery
        environment = scenery.environment
        if environment.sky != self._scenery.environment.sky and is_on_network(environment.panorama or ""):
            environment = environment._replace(sky=DAY)  # Only a recording can name one.
        animated, lights = self._fixed.at(scenery.playing, state.time)
        panels = (*state.panels, *overlay.panels)
        models = self.stimuli.prepare(state.stimuli, panels, state.time)
        shapes = shape_batches((*state.shapes, *overlay.shapes, *models))
        self._moving.upload([*self.people.batches(state), *shapes, *animated])
        bodies = [person.body for person in state.people if person.body is not None]
        self._stools.upload(shape_batches(part for body in bodies for part in stool(body, self._seats)))
        self._labels.upload([*state.labels, *overlay.labels, *self.people.name_tags(state)])
        markers = _marker_strokes(state.markers, state.fitted)
        self._strokes.upload([*overlay.strokes, *markers, *beam_strokes(panels)])
        lights += [light for _, light in scenery.lights]
        focus = focus or (state.me.head or state.origin).position
        self._lighting.prepare(environment, lights, self._moving, focus)

    def draw(self, view: View, canvas: Canvas, first_person: bool = False, near: float = NEAR) -> None:
        """Draw what was prepared. `first_person` leaves out the local person's head.

        The canvas, its depth and the `Frame` block stay bound, so more can be drawn before it is resolved.
        """
        context, target = self.context, canvas.framebuffer
        camera = (projection(view.tangents, near) @ view.pose.inverse().matrix(), view.pose.matrix())
        self._block[8:10] = (view.tangents, (*canvas.size, near, 0.0))
        self._aim_camera(*camera)
        target.use()
        target.clear(0.0, 0.0, 0.0, 1.0)
        self._lighting.use()
        context.disable_direct(GL_FRAMEBUFFER_SRGB)
        if mirrors := not self.stimuli.has_panorama and self._mirrors.seen(view):
            for mirror in mirrors:
                self._draw_reflection(target, mirror, *camera)
            self._mirrors.close(mirrors)
        self._draw_world(target, first_person)
        target.depth_mask = False
        context.disable(moderngl.CULL_FACE)
        self._strokes.draw()
        self._labels.draw()
        target.depth_mask = True
        self.stimuli.draw_on_head()

    def _draw_reflection(
        self, target: moderngl.Framebuffer, mirror: Mirror, clip_from_world: Floats, world_from_eye: Floats
    ) -> None:
        """The local person is whole in it. Strokes, labels and other mirrors' reflections are left out."""
        self._mirrors.open(mirror)
        self._block[10] = mirror.plane
        self._aim_camera(clip_from_world @ mirror.reflection, mirror.reflection @ world_from_eye)
        self.context.front_face = "cw"
        self._draw_world(target, first_person=False, clipped=True)
        self.context.front_face = "ccw"
        self._block[10] = _NO_MIRROR
        self._aim_camera(clip_from_world, world_from_eye)

    def _draw_world(self, target: moderngl.Framebuffer, first_person: bool, clipped: bool = False) -> None:
        context = self.context
        context.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        context.depth_func = "<="
        self._clip(clipped)
        self._moving.draw("mesh", first_person, translucent=False)
        has_scenery = not self.stimuli.has_panorama
        if has_scenery:
            self._fixed.instances.draw("mesh")
        if not (first_person or clipped):  # In a headset, someone might trust a seat that is not there.
            self._stools.draw("mesh")
        if has_scenery and self.scenery.environment.drawn_floor is not None:
            self._floors[self._lighting.has_panorama].render()
        self._clip(False)
        context.disable(moderngl.CULL_FACE)  # The sky's square is not mirrored with the rest.
        if has_scenery:
            self._skies[self._lighting.has_panorama].render(moderngl.TRIANGLE_STRIP)
        if not clipped:
            self._draw_stimuli(target, first_person)
        context.enable(moderngl.BLEND | moderngl.CULL_FACE)
        self._clip(clipped)
        if self._moving.has_translucent:
            # Depth first, so that only the nearest surface of a fading hand is blended.
            for blending in (KEEP_COLOUR, BLEND_OVER):
                context.blend_func = blending
                self._moving.draw("mesh", first_person, translucent=True)
        if self._fixed.instances.pieces or self._moving.pieces:
            target.depth_mask = False
            groups = [self._fixed.instances] * has_scenery + [self._moving]
            draw_see_through(context, groups, self._block[:8], first_person)
            target.depth_mask = True
        self._clip(False)
        context.blend_func = BLEND_OVER

    def _draw_stimuli(self, target: moderngl.Framebuffer, first_person: bool) -> None:
        self.stimuli.draw_panorama()
        self.context.enable(moderngl.BLEND)
        self.stimuli.draw_in_world(target, self._block[4:7, 3])
        if self.stimuli.draw_panels():  # The hands that are before a panel show again.
            self.context.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
            self._moving.draw("mesh", first_person, translucent=False)

    def _clip(self, on: bool) -> None:
        (self.context.enable_direct if on else self.context.disable_direct)(_GL_CLIP_DISTANCE0)

    def _aim_camera(self, clip_from_world: Floats, world_from_eye: Floats) -> None:
        self._block[0:4], self._block[4:8] = clip_from_world, world_from_eye
        self._block_buffer.write(self._block)
        self._block_buffer.bind_to_uniform_block(0)


def projection(tangents: tuple[float, float, float, float], near: float = NEAR) -> Floats:
    """Return the matrix (4, 4) from an eye's space to clip space."""
    left, right, bottom, top = tangents
    return np.array(
        [
            [2 / (right - left), 0.0, (right + left) / (right - left), 0.0],
            [0.0, 2 / (top - bottom), (top + bottom) / (top - bottom), 0.0],
            [0.0, 0.0, (near + FAR) / (near - FAR), 2 * near * FAR / (near - FAR)],
            [0.0, 0.0, -1.0, 0.0],
        ]
    )


def _marker_strokes(markers: MarkerFrame | None, fitted: MarkerFrame | None) -> list[Floats]:
    if markers is None:
        return []
    dots = Overlay()
    dots.points(markers.positions, WHITE, _MARKER_SIZE)
    dots.points(markers.unlabelled, ORANGE, _MARKER_SIZE)
    if fitted is not None:
        dots.points(fitted.positions, GREEN, _MARKER_SIZE / 2)
    if len(markers.bodies):
        centres = markers.bodies[:, :3]
        for axis in np.eye(3):
            dots.lines(centres, centres + quat.rotate(markers.bodies[:, 3:], axis * 0.08), axis, 0.005)
    return dots.strokes


def _floor_triangles() -> Floats:
    """Return (N, 2): squares that grow with distance, since one huge square is interpolated coarsely."""
    edges = np.array([-200, -40, -8, -2, 2, 8, 40, 200], np.float32)
    grid = np.stack(np.meshgrid(edges, edges, indexing="ij"), axis=-1)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 2)
