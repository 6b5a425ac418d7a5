import numpy as np
import pytest
from gl import need_gl
from PIL import Image

import xrapp
from xrapp.errors import XrappError
from xrapp.render import context
from xrapp.rig.body import Body
from xrapp.settings import RunSettings
from xrapp.spatial.pose import Pose
from xrapp.tools.view.subject import as_state
from xrapp.ui import video, viewer
from xrapp.ui.viewer import Viewer
from xrapp.world.scene_file import demo_scene, parse_scene


def watch(tmp_path, monkeypatch, realtime=False):
    """Return a viewer that has seen someone glide through the demo room for a third of a second."""
    need_gl()
    monkeypatch.setattr(viewer, "SCREENSHOT_SIZE", (160, 90))
    monkeypatch.setitem(video.SIZES, ".gif", (64, 36))
    settings = RunSettings(
        headless=True, realtime=realtime, screenshot=tmp_path / "a.png", video=tmp_path / "a.gif"
    )
    watching, rest = Viewer(demo_scene(), settings, []), Body.t_pose()
    for tick in range(31):
        watching.show(
            as_state(Body(Pose.on_floor(0, -tick / 90).apply_rows(rest.joints), rest.offsets), tick / 90)
        )
    return watching


@pytest.mark.parametrize("realtime", [False, True])
def test_headless_run_gives_a_picture_of_the_person_and_a_whole_video(tmp_path, monkeypatch, realtime):
    watching = watch(tmp_path, monkeypatch, realtime)
    assert watching.window is None
    assert not watching.closed
    watching.close()
    with Image.open(tmp_path / "a.png") as picture, Image.open(tmp_path / "a.gif") as film:
        pixels = np.asarray(picture, int)
        assert film.n_frames == 11
    assert (pixels[..., 2] > pixels[..., 0] + 30)[20:80, 70:90].any(axis=1).mean() > 0.9


def test_failed_run_writes_nothing(tmp_path, monkeypatch):
    watch(tmp_path, monkeypatch).close(complete=False)
    assert not list(tmp_path.iterdir())


def test_broken_model_is_refused_before_the_run(tmp_path):
    (tmp_path / "chair.glb").write_bytes(b"glTF")
    scene = parse_scene({"model": [{"file": str(tmp_path / "chair.glb")}]}, "scene")
    with pytest.raises(XrappError, match=r"chair\.glb"):
        Viewer(scene, RunSettings(headless=True), [])


@pytest.mark.parametrize(("platform", "remedy"), [("linux", "libegl1"), ("win32", "driver")])
def test_machine_without_gl_gets_the_remedy(monkeypatch, platform, remedy):
    backends = []

    def refuse(**settings):
        backends.append(settings.get("backend"))
        raise Exception("no context")

    monkeypatch.setattr(context.sys, "platform", platform)
    monkeypatch.setattr(context.moderngl, "create_context", refuse)
    with pytest.raises(XrappError, match=remedy):
        context.offscreen_context.__wrapped__()
    assert ("egl" in backends) == (platform == "linux")


def test_script_chooses_its_camera_and_hides_name_tags(tmp_path, monkeypatch):
    need_gl()
    monkeypatch.setattr(viewer, "SCREENSHOT_SIZE", (160, 90))
    (tmp_path / "s.toml").write_text('[[character]]\nname = "Adelheid"\nposition = [0, -2]\n')
    options = {
        "scene": tmp_path / "s.toml",
        "headless": True,
        "camera": np.array([(0, 1.9, -3), (0, 1.9, -2)]),
    }
    pictures = []
    for name_tags in (True, False):
        with xrapp.run(screenshot=tmp_path / "a.png", name_tags=name_tags, **options) as run:
            run.wait(0.02)
        with Image.open(tmp_path / "a.png") as picture:
            pictures.append(np.asarray(picture))
    rows, columns = np.nonzero((pictures[0] != pictures[1]).any(axis=2))
    assert len(rows) > 100
    assert (rows.mean(), columns.mean()) == pytest.approx((45, 80), abs=12)
