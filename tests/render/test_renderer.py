import math
import subprocess
from dataclasses import replace

import moderngl
import numpy as np
import pytest
from gl import changed, look_at, need_gl, photograph
from PIL import ImageFont

from xrapp.errors import XrappWarning
from xrapp.hands.hand import HandStatus, ShownHand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.model import builtin_hand
from xrapp.hands.poses import POSES
from xrapp.render import fonts, solids
from xrapp.render.camera import lens, looking
from xrapp.render.canvas import GL_FRAMEBUFFER_SRGB, Canvas
from xrapp.render.context import shader_source
from xrapp.render.meshes import Batch, Instances, MeshStore, linear, paint
from xrapp.render.overlay import Overlay
from xrapp.render.packing import pack
from xrapp.render.renderer import Renderer
from xrapp.render.textures import GL_SRGB8_ALPHA8
from xrapp.rig.avatars.mannequin import mannequin
from xrapp.rig.body import Body
from xrapp.rig.humanoid import Side
from xrapp.rig.mesh import SkinnedMesh, skin
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.tools.view.subject import as_state
from xrapp.tracking.driver import View
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.world.shapes import Label, Shape
from xrapp.world.state import State

EMPTY = State(0.0, Pose(), Person("me"))
AHEAD = lens(Pose((0.0, 1.5, 0.0)), 1.0)


@pytest.fixture(scope="module")
def renderer():
    return Renderer(need_gl())


def skin_on_gpu(mesh, poses):
    """Return vertices and normals (I, V, 6) from the renderer's own buffers and skinning code."""
    context = need_gl()
    main = "out vec3 position; out vec3 normal; void main() { vec4 t; skin(position, normal, t); }"
    source = "#version 330 core\n" + shader_source("skinning.glsl") + main
    program = context.program(vertex_shader=source, varyings=["position", "normal"])
    instances = Instances(MeshStore(context))
    padding = Batch((), [paint()] * 9000, 1)  # It pushes the run across rows, and makes the texture grow.
    slots = [part for matrices in poses for part in (paint(), matrices)]
    instances.upload([padding, Batch((mesh,), slots, len(poses))])
    instances.texture.use(1)
    program["slots"].value, program["run"].value = 1, (9000, len(poses[0]) + 1, 0, 0)
    count = len(mesh.vertices)
    (points,), _ = pack(context, (replace(mesh, triangles=np.arange(count)),))
    result, canvas = context.buffer(reserve=len(poses) * count * 24), Canvas(context, (1, 1))
    canvas.framebuffer.use()
    points.vertex_array(program).transform(result, moderngl.POINTS, instances=len(poses))
    return np.frombuffer(result.read(), np.float32).reshape(len(poses), count, 6)


def check_skinning(mesh, poses):
    for found, matrices in zip(skin_on_gpu(mesh, poses), poses):
        vertices, normals = skin(mesh, matrices)
        assert np.abs(found[:, :3] - vertices).max() < 5e-6
        assert np.abs(found[:, 3:] - normals).max() < 1e-3


@pytest.mark.parametrize("side", Side)
def test_gpu_skins_a_scaled_hand_as_the_reference_does(side):
    model, wrist = builtin_hand(side), Pose.of((0.3, 1.2, -0.4), (0.2, 0.5, -0.1, 0.8))
    hands = [
        from_hinges(side, wrist, POSES[name], scale) for name, scale in (("fist", 1.15), ("spread", 0.8))
    ]
    check_skinning(model.meshes[0], [model.matrices(hand) for hand in hands])


def test_gpu_skins_four_random_weights_as_the_reference_does():
    random = np.random.default_rng(1)
    normals, weights = quat.normalize(random.normal(size=(500, 3))), random.dirichlet(np.ones(4), 500)
    mesh = SkinnedMesh(
        normals / 2, normals, np.zeros((1, 3), int), random.integers(300, size=(500, 4)), weights
    )
    turns = quat.from_rotvec(random.normal(0, 0.5, (3, 300, 3)))
    check_skinning(mesh, list(quat.to_transform(random.normal(size=(3, 300, 3)), turns)))


def test_gpu_skins_the_mannequin_as_the_reference_does():
    check_skinning(mannequin().meshes[0], [mannequin().matrices(person("me", 1.0, 2.0, 0.7).body)])


def test_stretched_sphere_has_an_ellipsoids_normals():
    shape = Shape("sphere", Pose.of((1, 2, 3), (0.3, 0.1, 0.4, 0.8)), (2.0, 0.5, 1.0))
    (batch,) = solids.shape_batches([shape])
    (mesh,) = batch.model
    (found,) = skin_on_gpu(mesh, [batch.slots[0][1:]])
    turn = shape.pose.rotation
    assert np.allclose(found[:, :3], quat.rotate(turn, mesh.vertices * shape.size) + (1, 2, 3), atol=1e-5)
    assert np.allclose(found[:, 3:], quat.rotate(turn, quat.normalize(mesh.vertices / shape.size)), atol=1e-5)
    assert np.allclose(batch.slots[0][0, 0, :3], linear(shape.colour))


def person(name, x=0.0, z=0.0, heading=0.0):
    rest = Body.t_pose()
    body = Body(Pose.on_floor(x, z, heading).apply_rows(rest.joints), rest.offsets)
    return Person(name, body.eyes, body=body)


def test_point_lands_where_asymmetric_tangents_put_it(renderer):
    view = View(Pose.of((1, 1.5, 2), (0.1, 0.3, 0.05, 0.9)), (-1.2, 0.4, -0.5, 1.0))
    ball = Shape("sphere", view.pose @ Pose((-0.2, 0.5, -1.0)), (0.06, 0.06, 0.06), (1, 0, 0))
    pixels = photograph(renderer, replace(EMPTY, shapes=(ball,)), view, (160, 150))
    rows, columns = np.nonzero(changed(photograph(renderer, EMPTY, view, (160, 150)), pixels, 60))
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((100, 50), abs=0.5)


def test_srgb_target_gets_the_same_bytes_as_a_picture(renderer):
    context, overlay = renderer.context, Overlay(labels=[Label("x", (0.2, 1.8, -1.0))])
    overlay.points((0, 1.5, -1), (0.5, 0.25, 0.75), 0.3)
    expected = photograph(renderer, EMPTY, AHEAD, overlay=overlay)
    image, canvas = (
        context.texture((128, 128), 4, internal_format=GL_SRGB8_ALPHA8),
        Canvas(context, (128, 128)),
    )
    target = context.framebuffer(image)
    context.enable_direct(GL_FRAMEBUFFER_SRGB)  # As a runtime may leave it.
    renderer.draw(AHEAD, canvas)
    context.enable_direct(GL_FRAMEBUFFER_SRGB)
    canvas.resolve(target)
    stored = np.frombuffer(image.read(), np.uint8).reshape(128, 128, 4)[::-1]
    assert np.array_equal(stored[..., :3], expected)
    assert stored[64, 64, :3] == pytest.approx((128, 64, 191), abs=1)
    assert stored[..., 3].min() == 255


def test_first_person_hides_own_head_but_not_its_shadow_or_the_body(renderer):
    state, above = as_state(person("me")), look_at((0.0, 5.0, 0.01), (0.0, 0.0, 0.0), field=0.8)
    whole, headless = (photograph(renderer, state, above, first_person=first) for first in (False, True))
    rows, columns = np.nonzero(changed(whole, headless))
    assert len(rows) > 10
    assert max(np.abs(rows - 64).max(), np.abs(columns - 64).max()) < 10
    level = lens(state.me.head, 1.0)
    assert not changed(
        photograph(renderer, EMPTY, level), photograph(renderer, state, level, first_person=True)
    )[:64].any()
    down = lens(looking((0.0, 1.6, -0.2), 0.0, -math.pi / 2), 1.0)
    seen = photograph(renderer, state, down, first_person=True)
    assert (seen[..., 2] - seen[..., 0] > 35).mean() > 0.1


def test_first_person_leaves_everyone_elses_head(renderer):
    state = State(0.0, Pose(), person("me", z=9.0), (person("a", -0.3, -3.0), person("b", 0.3, -3.0)))
    assert not changed(
        *(photograph(renderer, state, AHEAD, first_person=first) for first in (False, True))
    ).any()


def test_hand_fades_evenly_into_what_is_behind_it(renderer):
    hand = from_hinges(Side.LEFT, looking((0.0, 1.45, -0.3), 0.0, 1.5), POSES["fist"])
    solid, half, gone = (
        photograph(
            renderer, as_state(Person("me", hands=(ShownHand(hand, HandStatus.LOST, opacity), None))), AHEAD
        )
        for opacity in (1.0, 0.5, 0.0)
    )
    assert changed(solid, gone).mean() > 0.05
    assert changed(half, (solid + gone) / 2, 4).mean() < 0.002


def test_body_without_tracked_hands_has_hands(renderer):
    state = as_state(person("me"))
    x, y, z = state.me.body.wrist(Side.RIGHT).apply((0.0, 0.0, -0.08))
    view = look_at((x, y + 0.5, z), (x, y, z))
    assert changed(photograph(renderer, EMPTY, view), photograph(renderer, state, view))[60:68, 60:68].all()


def test_box_casts_a_shadow_on_the_floor(renderer):
    roof = replace(EMPTY, shapes=(Shape("box", Pose((0.0, 1.2, 0.0)), (5.0, 0.1, 5.0)),))
    view = look_at((0.0, 1.0, 0.01), (0.0, 0.0, 0.0))
    assert photograph(renderer, roof, view).mean() < 0.8 * photograph(renderer, EMPTY, view).mean()


def test_missing_model_of_a_recording_is_left_out_with_a_warning(renderer, tmp_path):
    state = replace(EMPTY, shapes=(Shape("model", Pose(), (1, 1, 1), model=str(tmp_path / "gone.glb")),))
    with pytest.warns(XrappWarning, match="gone.glb"):
        assert not changed(photograph(renderer, state, AHEAD), photograph(renderer, EMPTY, AHEAD)).any()


def test_markers_are_drawn_and_hidden_ones_are_not(renderer):
    markers = MarkerFrame(0.0, ("a", "b"), np.array([(0, 1.4, -0.5), (np.nan,) * 3]))
    before, after = (photograph(renderer, state, AHEAD) for state in (EMPTY, replace(EMPTY, markers=markers)))
    rows, columns = np.nonzero(changed(before, after))
    assert (columns.mean(), rows.mean()) == pytest.approx((63.5, 63.5 + 64 * 0.2 / AHEAD.tangents[3]), abs=1)


def test_line_that_passes_behind_the_eye_keeps_to_its_side(renderer):
    overlay = Overlay()
    overlay.lines((0.3, 1.5, -5), (0.3, 1.5, 5), (1, 0, 0))
    drawn = changed(photograph(renderer, EMPTY, AHEAD), photograph(renderer, EMPTY, AHEAD, overlay=overlay))
    assert drawn[63, 80:].all()
    assert not drawn[:, :70].any()


def test_others_get_a_name_tag_and_a_colour_of_their_own(renderer):
    state = State(0.0, Pose(), person("me"), (*(person(f"p{n}", n) for n in range(7)), Person("observer")))
    tags = renderer.people.name_tags(state)
    assert [tag.text for tag in tags] == [f"p{n}" for n in range(7)]
    assert all(tag.position[1] > 1.8 for tag in tags)
    assert len(renderer.people.batches(state)) == 3


def test_label_that_changes_every_frame_does_not_pile_up_textures(renderer):
    for number in range(300):
        renderer._labels.upload([Label(str(number), (0, 0, 0))])
    assert len(renderer._labels._textures) < 260


def test_a_wall_has_a_faint_grain_and_a_box_that_may_move_has_none(renderer):
    wall = Shape("box", Pose((0.0, 1.5, -0.6)), (2.0, 2.0, 0.1))
    fixed = photograph(Renderer(need_gl(), [wall]), EMPTY, AHEAD)[..., 1]
    moving = photograph(renderer, replace(EMPTY, shapes=(wall,)), AHEAD)[..., 1]
    assert 1 < (fixed - moving).std() < 5
    assert fixed.mean() == pytest.approx(moving.mean(), abs=1)


def test_after_warming_up_a_newcomer_and_their_text_load_nothing(monkeypatch):
    for cached in (fonts.font_for, fonts._open, fonts._fontconfig):
        cached.cache_clear()
    renderer = Renderer(need_gl())
    renderer.warm_up()
    for owner, name in (
        *((moderngl.Context, "program"), (moderngl.Context, "vertex_array")),
        *((ImageFont, "truetype"), (subprocess, "run")),
    ):
        monkeypatch.setattr(owner, name, lambda *given, name=name, **named: pytest.fail(name))
    can = Shape("cylinder", Pose((0.0, 1.0, -2.0)), (0.1, 0.1, 0.1))
    state = State(0.0, Pose(), person("me", z=9.0), (person("やまだ 민준", z=-3.0),), shapes=(can,))
    assert changed(photograph(renderer, EMPTY, AHEAD), photograph(renderer, state, AHEAD)).any()
