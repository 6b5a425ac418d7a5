"""The sky, the sun, the floor, lamps and animations, from a scene file and from a script."""

import math
from dataclasses import replace

import numpy as np
import pytest
from gl import look_at, need_gl
from gltf_files import CORNERS, DARK, FRONT, NOBODY, Panels, Studio, from_above, material, shot, srgb, unlit
from PIL import Image

import xrapp
from xrapp import snapshot
from xrapp.errors import XrappError, XrappWarning
from xrapp.recording.reader import Recording
from xrapp.render.renderer import Renderer
from xrapp.render.sky import prefiltered
from xrapp.rig.light import Light
from xrapp.spatial.pose import Pose
from xrapp.world.scene_file import read_scene
from xrapp.world.scenery import SUN, Environment, Scenery
from xrapp.world.shapes import Shape

LYING = [-math.sqrt(0.5), 0, 0, math.sqrt(0.5)]
"""It turns a panel to face up."""


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    return Studio(tmp_path_factory.mktemp("models"))


def scene_of(folder, text):
    (folder / "scene.toml").write_text(text)
    return read_scene(folder / "scene.toml")


def renderer_of(scene):
    return Renderer(need_gl(), scene.shapes(), mirrors=scene.mirrors, scenery=scene.scenery)


def under(scenery):
    return replace(NOBODY, scenery=scenery)


def test_a_sky_of_one_colour_is_exact_and_a_floor_can_be_left_out(studio, tmp_path):
    scene = scene_of(tmp_path, "[environment]\nfloor = false\nsky = [0.2, 0.4, 0.8]")
    view = look_at((0, 1.6, 0), (0, 1.6, -1), field=2.0)
    assert (shot(studio.renderer, under(scene.scenery), view) == (51, 102, 204)).all()


def test_a_panorama_has_its_middle_ahead_and_lights_the_scene(studio, tmp_path):
    pixels = np.zeros((64, 128, 3), np.uint8)
    pixels[:, 48:80], pixels[:, 80:112], pixels[:8] = (200, 0, 0), (0, 150, 0), (0, 0, 100)
    Image.fromarray(pixels).save(tmp_path / "Sky.png")
    scenery = scene_of(tmp_path, '[environment]\nsky = "sky.PNG"\nfloor = false\nsun = false').scenery
    for way, colour in (((0, 0, -1), (200, 0, 0)), ((1, 0, 0), (0, 150, 0)), ((0, 0, 1), (0, 0, 0))):
        assert (shot(studio.renderer, under(scenery), look_at((0, 0, 0), way)) == colour).all()
    assert shot(studio.renderer, under(scenery), look_at((0, 0, 0), (0, 4, -1), field=0.1))[16, 16, 2] == 100
    red, green, _ = studio.colour(material(), scenery.environment, heading=1.2)
    assert green > 2 * red > 0


def test_the_last_map_of_light_is_the_cosine_integral():
    radiance = np.zeros((32, 64, 3))
    radiance[:16] = 1
    polar = (np.arange(32) + 0.5) * math.pi / 32
    assert prefiltered(radiance)[-1, :, 5, 0] == pytest.approx((1 + np.cos(polar)) / 2, abs=0.003)


def test_a_lamp_and_a_spot_light_a_black_world(studio, tmp_path):
    text = "[environment]\nsky = [0, 0, 0]\nsun = false\nfloor = [1, 1, 1]\n"
    text += "[[light]]\nposition = [0, 2, 0]\nintensity = 4\ncolour = [1, 0, 0]\n"
    text += "[[light]]\nposition = [0, 2, 0]\nintensity = 4\ncolour = [0, 1, 0]\ncone = 40\n"
    state = under(scene_of(tmp_path, text).scenery)
    below, beside = (shot(studio.renderer, state, from_above(x))[16, 16] for x in (0, 2))
    assert below == pytest.approx((srgb(1 / math.pi), srgb(1 / math.pi), 0), abs=2)
    assert beside == pytest.approx((srgb(0.5**1.5 / math.pi), 0, 0), abs=2)


def test_of_too_many_lamps_the_nearest_shine(studio):
    far = [Light((100.0 + n, 0.0, 0.0)) for n in range(40)]
    with pytest.warns(XrappWarning, match="41 lights"):
        assert studio.colour(material(), lights=[*far, Light((0.0, 0.0, 1.0))]).min() > 130


@pytest.mark.parametrize("height", [0.0, -0.002, -1.5])
def test_our_floor_never_shows_through_a_models_own(tmp_path, height):
    (panels := Panels()).panel(unlit((1, 0, 0, 1)), {"rotation": LYING, "scale": [60] * 3})
    text = f'[[model]]\nfile = "{panels.saved(tmp_path).name}"\nposition = [0, {height}, 0]'
    renderer = renderer_of(scene_of(tmp_path, text))
    assert (shot(renderer, view=look_at((0, 1.6, 50), (0, 0, 30), field=0.07)) == (255, 0, 0)).all()
    assert np.ptp(shot(renderer, view=from_above(70))[16, 16]) < 15


@pytest.mark.parametrize("faces_up", [False, True])
def test_the_sun_does_not_shine_through_a_roof_near_or_far(tmp_path, faces_up):
    turn = [LYING[0] * (1 if faces_up else -1), *LYING[1:]]
    (panels := Panels()).panel(material(), {"rotation": turn, "scale": [40] * 3, "translation": [0, 4, 0]})
    text = f'[environment]\nsky = [0, 0, 0]\n[[model]]\nfile = "{panels.saved(tmp_path).name}"'
    renderer = renderer_of(scene_of(tmp_path, text))
    assert [shot(renderer, view=from_above(x)).max() for x in (0, 6.5, 25)] == [0, 0, 0]
    assert shot(renderer, view=from_above(50)).min() > 80


@pytest.mark.parametrize("heading", [0.0, math.pi / 2])
def test_the_shadow_of_an_edge_along_an_axis_is_straight_and_in_its_place(studio, heading):
    place = Pose.on_floor(0, 0, heading)
    shift = np.divide(SUN.direction, -SUN.direction[1]) * 2
    slab = Shape("box", Pose(tuple(-shift)) @ place @ Pose((1.0, 0.0, 0.0)), (2.0, 0.001, 4.0))
    state = replace(under(Scenery(DARK._replace(floor=(0.7, 0.7, 0.7), sun=SUN))), shapes=(slab,))
    view = from_above(field=2 * math.atan(0.25))
    light = shot(studio.renderer, state, view._replace(pose=place @ view.pose), 128)[..., 1] ** 2.2
    edges = (light / light[:, :20].mean(axis=1, keepdims=True)).sum(axis=1) * 0.5 / 128 - 0.25
    assert abs(edges.mean()) < 0.012
    assert edges.std() < 0.001


@pytest.mark.parametrize(
    "text, message",
    [
        ('[environment]\nsky = "pasthrough"', 'A sky is a picture, .* "passthrough"'),
        ("[environment]\nsky = [128, 128, 128]", "from 0 to 1"),
        ('[environment]\nfloor = "oak"', "grid, wood"),
        ("[environment]\nsun = { direction = [0, 0, 0] }", "no length"),
        ("[environment]\nsun = 3", "true or false"),
        ("[[light]]\nintensity = 3", "position is missing"),
        ('[[model]]\nfile = "model0.glb"\nanimation = "slid"', "Did you mean 'slide'"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    sliding(tmp_path)
    with pytest.raises(XrappError, match=message):
        scene_of(tmp_path, text)


def sliding(folder):
    """Return a model whose red square, at the left, can slide right, and whose green one can grow up."""
    panels = Panels()
    child = panels.panel(unlit((1, 0, 0, 1)), {"translation": [-0.75, 0.75, 0], "scale": [0.25] * 3})
    panels.animate(
        "slide", panels.add("nodes", {"children": [child]}), "translation", [(0, 0, 0), (1.5, 0, 0)]
    )
    rise = [(0, 1, 0), (0, 0, 0), (0, 0, 0), (0, 1, 0)]
    bar = panels.panel(
        unlit((0, 1, 0, 1)), {"weights": [0.25]}, [rise], POSITION=CORNERS * (1, 0, 0) - (0, 1, 0)
    )
    panels.animate("grow", bar, "weights", [0, 1])
    return panels.saved(folder)


def progress(picture):
    """Return how far the red square has slid and the green one has grown, from 0 to 1."""
    red = picture[4, :, 0]
    return (np.average(np.arange(32) + 0.5, weights=red) - 4) / 24, picture[:, 16, 1].sum() / 255 / 16


NIGHT = '[environment]\nsky = [0, 0, 0]\nfloor = false\n[[model]]\nfile = "model0.glb"\n'


def test_a_scene_can_loop_an_animation(tmp_path):
    sliding(tmp_path)
    renderer = renderer_of(scene_of(tmp_path, NIGHT + "animation = true"))
    for time, slid in ((0.0, 0), (0.5, 0.5), (1.25, 0.25)):
        assert progress(shot(renderer, replace(NOBODY, time=time))) == pytest.approx((slid, 0.25), abs=0.02)


def test_a_scripts_changes_are_drawn_recorded_and_replayed(tmp_path):
    sliding(tmp_path)
    renderer = renderer_of(scene_of(tmp_path, NIGHT + 'id = "gate"'))
    take, states = tmp_path / "take.mcap", []

    def seen(seconds):
        run.wait(seconds)
        states.append(run.state)
        return pytest.approx(progress(shot(renderer, replace(run.state, me=NOBODY.me))), abs=0.04)

    with xrapp.run(scene=tmp_path / "scene.toml", headless=True, record=take) as run:
        assert seen(0.1) == (0, 0.25)
        run.start_animation("gate")
        run.start_animation("gate", "grow", loop=False, speed=4)
        assert seen(0.5) == (0.5, 1)
        run.stop_animation("gate", "slide")
        assert seen(0.2) == (0.5, 1)
        run.stop_animation("gate", reset=True)
        run.start_animation("gate", "slide", speed=-1)
        assert seen(0.25) == (0.75, 0.25)
        run.set_environment(sky=np.array([0, 0, 1]), sun={"intensity": 1})
        run.set_light("lamp", (0, 2, 0), direction=(1, 0, 0))
        run.set_light("gone", (0, 2, 0))
        run.remove_light("gone")
        seen(0.05)
        assert shot(renderer, replace(run.state, me=NOBODY.me), FRONT)[12, 2].tolist() == [0, 0, 255]
        for call, message in (
            (lambda: run.start_animation("gat"), "Did you mean 'gate'"),
            (lambda: run.stop_animation("gate", "spin"), "no animation 'spin'"),
            (lambda: run.remove_light("gone"), "no light"),
            (lambda: run.set_environment(sky=tmp_path / "scene.toml"), "cannot be the sky"),
            (lambda: run.set_light("lamp", (0, 2)), "3 numbers"),
        ):
            with pytest.raises(XrappError, match=message):
                call()
    last = states[-1].scenery
    assert last.environment == Environment(None, (0, 0, 1), SUN._replace(intensity=1))
    assert [id for id, _ in last.lights] == ["lamp"]
    assert [Recording(take).state_at(each.time).scenery for each in states] == [e.scenery for e in states]
    with xrapp.run(f"replay:{take}", headless=True) as replay:
        assert list(replay)[-1].scenery == last
        world = replay._world
    world.restore(snapshot.loads(snapshot.dumps(world.snapshot())))
    assert world.parts["scenery"].changed == last
