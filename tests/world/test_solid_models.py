"""A model's triangles stop walkers and teleports, and routes go round them."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from gltf_files import Panels, material

import xrapp
from xrapp.interact.obstacles import BODY, clearance, find_route
from xrapp.interact.outlines import encloses
from xrapp.motion.generated.library import default_library
from xrapp.tools.describe import describe
from xrapp.tracking.frame import Command, Frame
from xrapp.world.scene_file import parse_scene, read_scene
from xrapp.world.solid_models import SolidModel
from xrapp.world.world import World


def wall(x0, z0, x1, z1, low=0.0, high=2.5):
    return [(x0, low, z0), (x1, low, z1), (x1, high, z1), (x0, high, z0)]


def slab(x0, z0, x1, z1, y):
    return [(x0, y, z0), (x1, y, z0), (x1, y, z1), (x0, y, z1)]


ROOM = [
    *(slab(-4, -6, 4, 4, 0.02), slab(-4, -6, 4, 4, 2.5)),
    *(wall(-4, -6, 4, -6), wall(4, -6, 4, 4), wall(4, 4, -4, 4), wall(-4, 4, -4, -6)),
    *(
        wall(-4, -2, 2, -2),
        wall(2.75, -2, 4, -2),
        wall(2, -2, 2.75, -2, low=2.0),
    ),  # A doorway and its lintel.
    slab(-3, 1, -2, 2, 0.75),
]


def scene_file(folder, quads=ROOM, keys="solid = true"):
    panels = Panels()
    for corners in quads:
        panels.panel(material(), POSITION=corners)
    (folder / "scene.toml").write_text(f'[[model]]\nfile = "{panels.saved(folder).name}"\n{keys}\n')
    return folder / "scene.toml"


def walk(folder, scene, **options):
    (folder / "walk.toml").write_text("[[step]]\nseconds = 4\nmove = [0.0, -1.4]\n")
    with xrapp.run(f"simulator:{folder / 'walk.toml'}", scene=scene, headless=True, **options) as run:
        return min(state.me.body.positions[0, 2] for state in run)


def test_a_wall_without_thickness_stops_a_walker_only_if_it_is_solid(tmp_path):
    assert walk(tmp_path, scene_file(tmp_path)) == pytest.approx(-2 + BODY, abs=0.1)
    assert walk(tmp_path, scene_file(tmp_path, keys="")) < -4


def test_the_outline_follows_the_models_place_heading_and_scale(tmp_path):
    keys = "solid = true\nposition = [10, 0, 0]\nheading = 90\nscale = 2"
    (solid,) = read_scene(scene_file(tmp_path, [slab(1, -0.25, 2, 0.25, 0.4)], keys)).all(SolidModel)
    corners = solid.low[:, :2]
    np.testing.assert_allclose(
        [corners.min(axis=0), corners.max(axis=0)], [(9.5, -4), (10.5, -2)], atol=0.025
    )
    assert encloses(solid.low, 10 - 3j) and not encloses(solid.low, 10 - 1j) and not len(solid.tall)


def test_a_ramp_blocks_from_where_it_is_too_high_to_step_on(tmp_path):
    ramp = [(-1, 0, 0), (1, 0, 0), (1, 1, -5), (-1, 1, -5)]
    (solid,) = read_scene(scene_file(tmp_path, [ramp])).all(SolidModel)
    assert solid.low[:, 1].max() == pytest.approx(-1.0, abs=0.025)


@pytest.mark.parametrize(
    ("x", "z", "arrives"),
    [(0, -1, True), (0, -3, False), (0, -1.95, False), (-2.5, 1.5, False), (-3.6, 2.2, True), (0, 5, False)],
)
def test_a_teleport_passes_over_a_table_but_not_onto_it_or_through_a_wall(tmp_path, x, z, arrives):
    state = World(read_scene(scene_file(tmp_path)), default_library()).step(
        Frame(0.0, commands=(Command.of("teleport", x=x, z=z),))
    )
    assert any(event.name == "origin_jump" for event in state.events) == arrives


@pytest.mark.parametrize("posts", [0, 40])
def test_a_route_finds_the_doorway_however_many_edges_there_are(tmp_path, posts):
    spots = np.random.default_rng(1).uniform((-3.5, 2.5), (3.5, 3.5), (posts, 2))
    quads = ROOM + [slab(x, z, x + 0.08, z + 0.08, 0.5) for x, z in spots]
    obstacles = np.array(read_scene(scene_file(tmp_path, quads)).obstacles)
    route = [0j, *find_route(0j, -4j, obstacles)]
    assert (len(obstacles) > 120) == bool(posts) and route[-1] == -4j and len(route) < 9
    assert min(clearance(a, b, obstacles) for a, b in itertools.pairwise(route)) > BODY - 0.02
    assert np.abs(np.diff(route)).sum() < 7.5
    assert find_route(0j, 6 + 0j, obstacles) is None


def test_a_stored_scene_keeps_its_outline_and_digest_without_the_model(tmp_path):
    scene = read_scene(scene_file(tmp_path))
    next(tmp_path.glob("*.glb")).unlink()
    again = parse_scene(scene.source, "a recording")
    assert again.obstacles == scene.obstacles != () and again.digest == scene.digest


def test_solid_must_be_true_or_false(tmp_path):
    with pytest.raises(xrapp.XrappError, match="solid must be true or false"):
        read_scene(scene_file(tmp_path, keys='solid = "yes"'))


def test_a_gltf_file_is_a_scene_of_one_solid_model(tmp_path):
    written = read_scene(scene_file(tmp_path))
    (model,) = written.models
    scene = read_scene(Path(model.model))
    assert scene.digest == written.digest and scene.obstacles == written.obstacles != ()


def test_info_tells_where_a_rooms_floor_is(tmp_path):
    floor, ceiling, shelf = (
        slab(-2, 0, 3, 4, -1.25)[::-1],
        slab(-2, 0, 3, 4, 1.5),
        slab(0, 0, 1, 0.3, 0)[::-1],
    )
    (model,) = read_scene(scene_file(tmp_path, [floor, ceiling, shelf, wall(-2, 0, 3, 0, -1.25, 1.5)])).models
    lines = describe(Path(model.model))
    assert "it lies at x from -2.00 to 3.00, y from -1.25 to 1.50, z from 0.00 to 4.00 m" in lines
    assert "its largest level surfaces are at y = -1.25 (20 square metres)" in lines
