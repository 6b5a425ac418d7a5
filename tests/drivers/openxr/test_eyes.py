"""What arrives in the runtime's swapchains, checked against a pinhole camera worked out here."""

import math
from contextlib import nullcontext

import numpy as np
import pytest
from gl import changed
from headset_runs import app, standing
from on_display import on_display
from requirements import need_module

from xrapp.errors import XrappWarning
from xrapp.render.camera import looking
from xrapp.render.overlay import Overlay
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Command

need_module("xr")
SIZE = (200, 216)
COLOUR = (200, 60, 128)


def pixel_of(point, head, eye):
    """Return the column and the row from the top at which an eye (0 or 1) should see a point."""
    from xr_runtime.tracking import EYE_GAP, FIELDS

    x, y, z = (np.linalg.inv(head.matrix()) @ (*point, 1))[:3] - ((eye - 0.5) * EYE_GAP, 0, 0)
    left, right, up, down = np.tan(FIELDS[eye])
    return np.array([(x / -z - left) / (right - left), (up - y / -z) / (up - down)]) * SIZE - 0.5


@pytest.mark.parametrize("is_like_steamvr", [False, True])
@on_display
def test_both_eyes_have_the_right_disparity_way_up_and_colour(is_like_steamvr):
    head = looking((0.3, 1.6, 0.2), 0.4, 0.1) @ Pose(rotation=(0.0, 0.0, math.sin(0.1), math.cos(0.1)))
    frames = [standing(head, hands=(None, None))]
    with app(frames=frames, eye_size=SIZE, is_like_steamvr=is_like_steamvr) as (runtime, loop):
        loop.send(Command.of("turn", radians=0.7))
        loop.send(Command.of("teleport", x=1.0, z=1.0))
        in_world = [loop.tick() for _ in range(2)][-1].me.head
        assert in_world.heading == pytest.approx(head.heading + 0.7, abs=1e-5)
        for depth in (0.4, 2.0):
            point = in_world.apply((0.1 * depth, 0.3 * depth, -depth))
            loop.viewer.hand_controls.draw = lambda overlay, at=point, size=depth / 8: Overlay.points(
                overlay, at, np.divide(COLOUR, 255), size
            )
            loop.tick()
            for eye, picture in enumerate(runtime.pictures()):
                column, row = np.rint(wanted := pixel_of(point, in_world, eye)).astype(int)
                # Encoded twice or not at all, this would be off by 40 or more.
                assert np.abs(picture[row, column] - np.array(COLOUR)).max() <= 1
                rows, columns = np.nonzero(
                    (picture[..., 0] > 1.8 * picture[..., 1]) & (picture[..., 2] > picture[..., 1])
                )
                assert math.dist((columns.mean(), rows.mean()), wanted) < 0.4
                sky, floor = picture[2, 100].astype(int), picture[-3, 100].astype(int)
                assert runtime.behind is None
                assert sky[2] - sky[0] > 30 and abs(floor[2] - floor[0]) < 20
        assert {chain.format for chain in runtime.shown} == {0x8C43}


@on_display
def test_edges_are_multisampled_and_the_window_shows_the_left_eye(tmp_path):
    scene = tmp_path / "scene.toml"
    scene.write_text("[[wall]]\nfrom = [0.0, -3.0]\nto = [9.0, -3.0]\n", encoding="utf-8")
    head = Pose((0.0, 1.6, 0.0), (0.0, 0.0, math.sin(0.05), math.cos(0.05)))
    frames = [standing(head, hands=(None, None))]
    with app({"scene": scene}, window_size=SIZE, frames=frames, eye_size=SIZE) as (runtime, loop):
        for _ in range(40):
            loop.tick()
        left, right = (picture.astype(int) for picture in runtime.pictures())
        # Down each column, from the sky over the wall's slanted top: the step is often split in two.
        steps = np.abs(np.diff(left[40:100, 130:190, 2], axis=0))
        assert ((steps > 6).sum(axis=0) >= 2).mean() > 0.4
        window = np.asarray(loop.viewer.window.canvas.picture().resize(SIZE), int)
        assert changed(window, left).mean() < 0.03 < changed(window, right).mean()


@on_display
def test_looking_down_shows_the_body_and_looking_ahead_no_part_of_the_head():
    with app() as (runtime, loop):

        def body_share(pitch):
            runtime.frames = [standing(looking((0.0, 1.6, 0.0), 0.0, pitch), hands=(None, None))]
            for _ in range(4):
                loop.tick()
            seen = runtime.pictures()
            renderer = loop.viewer.renderer
            renderer.people.batches = lambda state: []
            loop.tick()
            del renderer.people.batches
            return max(changed(a.astype(int), b, 40).mean() for a, b in zip(seen, runtime.pictures()))

        assert body_share(0.3) < 0.002 and body_share(-1.3) > 0.1


@pytest.mark.parametrize("way", ["layer", "blending", "neither"])
@on_display
def test_the_real_room_shows_where_a_passthrough_sky_is(way):
    import xr
    from xr_runtime.instance import HANDS, OPENGL, PASSTHROUGH

    clear, opaque = xr.EnvironmentBlendMode.ALPHA_BLEND, xr.EnvironmentBlendMode.OPAQUE
    offered = {OPENGL, HANDS, *[PASSTHROUGH] * (way == "layer")}
    modes = [opaque, clear] if way == "blending" else [opaque]
    frames = [standing(Pose((0.0, 1.6, 0.0)), hands=(None, None))]
    with app(frames=frames, offered=offered, blend_modes=modes) as (runtime, loop):
        look = {"shape": "box", "size": 0.4, "colour": (1, 0, 0), "rotation": (0, 0, 0, 1)}
        loop.send(Command.of("add_shape", id="box", position=(0, 1.6, -1), **look))
        loop.tick()
        assert not runtime.has_cameras_on
        loop.send(Command.of("set_environment", sky="passthrough"))
        with pytest.warns(XrappWarning, match="no passthrough") if way == "neither" else nullcontext():
            loop.tick(), loop.tick()
        assert runtime.behind == {"layer": "cameras", "blending": clear, "neither": None}[way]
        picture = runtime.pictures(channels=4)[0]
        assert not picture[2].any() and not picture[-3, 2].any()
        assert (picture[..., 3] == 255).sum() > 100
        loop.send(Command.of("set_environment", sky="day"))
        loop.tick(), loop.tick()
        assert runtime.behind is None and not runtime.has_cameras_on and runtime.pictures()
