"""Stimuli: their pixels, and their display times against the images that a display was given."""

import io
import math
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from gl import need_gl
from headset_runs import runtime_of, standing
from on_display import on_display
from PIL import Image, ImageCms
from requirements import need_module, need_tool
from takes import bits, stored

import xrapp
from xrapp.tracking.driver import Presented

RED, GREEN, BLUE, YELLOW = (201, 13, 40), (3, 180, 77), (21, 60, 233), (240, 220, 1)


class Still(xrapp.Driver):
    live, head = False, xrapp.Pose((0.0, 1.6, 0.0))

    def read(self, frame):
        frame.head = self.head


@pytest.fixture
def seen(tmp_path, monkeypatch):
    """A run, and a function that gives what its person sees after a wait."""
    need_gl()
    monkeypatch.chdir(tmp_path)
    person = Still()
    with xrapp.run(drivers=[person], headless=True, camera="first", screenshot="last.png") as run:
        viewer = run._link.loop.viewer
        viewer._screenshot = None

        def see(seconds=0.01, heading=0.0):
            person.head = xrapp.Pose((0.0, 1.6, 0.0), xrapp.Pose.on_floor(0, 0, heading).rotation)
            viewer.renderer.prepare(state := run.wait(seconds))
            return np.asarray(viewer._picture(state, (96, 96)), int)

        yield run, see


def quarters(name, **options):
    pixels = np.array([[RED, GREEN], [BLUE, YELLOW]], np.uint8).repeat(32, 0).repeat(32, 1)
    Image.fromarray(pixels).save(name, **options)
    return name


def corners(picture, reach=8):
    return [tuple(picture[48 + row, 48 + column]) for row in (-reach, reach) for column in (-reach, reach)]


def events(path, prefix="stimulus"):
    return [event for state in stored(path) for event in state.events if event.name.startswith(prefix)]


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tif"])
def test_an_image_has_its_own_levels_and_stays_in_the_world(seen, name):
    run, see = seen
    run.show("cue", quarters(name), position=(0, 1.6, -1), size=0.8)
    assert corners(see()) == [RED, GREEN, BLUE, YELLOW] and RED not in corners(see(heading=2.0))
    run.hide("cue")
    assert RED not in corners(see())


def test_every_level_of_grey_comes_out_as_it_went_in(seen):
    run, _ = seen
    Image.fromarray(np.arange(256, dtype=np.uint8).reshape(16, 16).repeat(64, 0).repeat(64, 1)).save("a.png")
    run.show("cue", "a.png", position=(0, 0, -1), size=1.0, on_head=True)
    viewer = run._link.loop.viewer
    viewer.renderer.prepare(state := run.wait(0.01))
    half = 0.5 / viewer._view(state, 1.0)[0].tangents[1] * 200
    at = np.rint(199.5 + (np.arange(16) - 7.5) / 8 * half).astype(int)
    picture = np.asarray(viewer._picture(state, (400, 400)))
    np.testing.assert_array_equal(picture[at][:, at, 0].ravel(), np.arange(256))


def test_a_photograph_is_upright_and_its_profile_is_obeyed(seen):
    run, see = seen
    exif = Image.Exif()
    exif[0x0112] = 3
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, green = profile.index(b"rXYZ"), profile.index(b"gXYZ")
    profile[red], profile[green] = profile[green], profile[red]
    assert ImageCms.ImageCmsProfile(io.BytesIO(profile))
    run.show("cue", quarters("a.png", exif=exif, icc_profile=bytes(profile)), on_head=True, size=1.2)
    swapped = [(g, r, b) for r, g, b in (YELLOW, BLUE, GREEN, RED)]
    np.testing.assert_allclose(corners(see(heading=1.0)), swapped, atol=2)


def test_a_panorama_is_all_round_and_hides_the_floor(seen):
    run, see = seen
    run.show("view", quarters("a.png"), panorama=True)
    assert corners(see(), 30) == [RED, GREEN, BLUE, YELLOW]
    assert corners(see(heading=math.pi / 2), 30) == [RED, RED, BLUE, BLUE]


def test_text_and_a_model_are_drawn_at_their_size(seen):
    run, see = seen
    before = see()
    run.show("a", text="█", colour=(1, 0, 1), position=(0, 1.6, -1), size=0.5)
    assert tuple(see()[48, 48]) == (255, 0, 255)
    need_module("trimesh").creation.box((4.0, 2.0, 0.01)).export("a.glb")
    run.show("a", "a.glb", position=(0, 1.6, -1), size=0.8)
    rows, columns = np.nonzero(np.abs(see() - before).max(axis=-1)[:62] > 20)
    pixels = 48 / run._link.loop.viewer._view(run.state, 1.0)[0].tangents[1]
    assert (np.ptp(columns) + 1, np.ptp(rows) + 1) == pytest.approx((0.8 * pixels, 0.4 * pixels), abs=2)


def test_a_video_shows_each_picture_at_its_time_and_ends_by_itself(seen):
    run, see = seen
    need_module("av")
    colours = [RED, GREEN, BLUE, YELLOW] * 2
    frames = np.array(colours, np.uint8)[:, None, None].repeat(32, 1).repeat(64, 2).tobytes()
    source = (
        "-v error -f rawvideo -pix_fmt rgb24 -s 64x32 -r 10 -i - -f lavfi -t 0.8 -i sine -pix_fmt yuv420p"
    )
    subprocess.run([need_tool("ffmpeg"), *source.split(), "a.mp4"], input=frames, check=True)
    threads, film = threading.active_count(), run.show("film", "a.mp4", on_head=True)
    shown = [see(0.01)[48, 48], *(see(0.1)[48, 48] for _ in range(7))]
    np.testing.assert_allclose(shown, colours, atol=4)
    assert run.state.stimuli[0].size[:2] == (0.5, 0.25)
    assert run.wait_for("stimulus_off").data["seconds"] == pytest.approx(0.8) == film.offset - film.onset
    see()
    for _ in range(100):
        time.sleep(0.02 * (threading.active_count() > threads))
    assert threading.active_count() <= threads


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda run: run.show("cue", "absent.png"), "absent.png does not exist"),
        (lambda run: run.preload("absent.mp4"), "absent.mp4 does not exist"),
        (lambda run: run.preload("absent.glb"), "absent.glb does not exist"),
        (lambda run: run.preload("absent.mp3"), "absent.mp3 does not exist"),
        (lambda run: run.preload("bad.png"), "bad.png cannot be shown"),
        (lambda run: run.preload("bad.mp4"), "bad.mp4 (cannot be played|needs PyAV)"),
        (lambda run: run.preload("bad.mp3"), "bad.mp3 cannot be played"),
        (lambda run: run.show("cue", "Press now"), "give them as text="),
        (lambda run: run.show("face.png"), "an id, and then a file"),
        (lambda run: run.show("cue", text="+", seconds=-1), "seconds must be"),
        (lambda run: run.show("cue", text="+", panorama=True), "an image or a video"),
        (lambda run: run.hide("cue"), "Nothing has been shown"),
    ],
)
def test_a_mistake_is_refused_at_the_call(call, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for suffix in ("png", "mp4", "mp3"):
        Path(f"bad.{suffix}").write_text("not what it says " * 20)
    with xrapp.run(headless=True) as run, pytest.raises(xrapp.XrappError, match=words):
        call(run)


def test_a_headless_run_says_that_nothing_was_drawn_and_accounts_for_every_call(tmp_path):
    with xrapp.run(headless=True, record=tmp_path / "a.mcap") as run:
        run.wait(0.1)
        lost, cue = run.show("cue", text="a"), run.show("cue", text="b", seconds=0.2)
        run.show("last", text="c")
        run.wait(0.5)
    assert (lost.drawn, cue.drawn) == (False, False) and math.isnan(lost.onset)
    assert cue.offset - cue.onset == pytest.approx(0.2)
    names = [(each.name[9:], each.data["number"]) for each in events(tmp_path / "a.mcap")]
    assert names == [("missed", 1), ("on", 2), ("on", 3), ("off", 2), ("off", 3)]


def test_a_take_that_begins_while_a_stimulus_is_shown_replays_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with xrapp.run(headless=True) as run:
        run.show("a", quarters("a.png"), seconds=0.3)
        run.show("b", text="+", on_head=True)
        run.wait(0.1)
        run.start_recording("late")
        run.wait(0.4)
    with xrapp.run(run.recordings[0], headless=True) as replay:
        again = [state.stimuli for state in replay]
    assert again == [state.stimuli for state in stored(run.recordings[0])]
    assert (len(again[0]), len(again[-1])) == (2, 1)


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "stimuli.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    quarters("face.png")
    steps = (
        "answer = true",
        'seconds = 1.1\nright = { pose = "flat" }',
        'seconds = 0.3\nright = { pose = "pinch" }',
        "answer = 6",
    )
    Path("s.toml").write_text("".join(f"[[step]]\n{step}\n" for step in steps))
    monkeypatch.setattr("sys.argv", ["a.py", "--headless", "--input", "simulator:s.toml"])
    exec(page.partition("```python")[2].partition("```")[0], {})
    assert 0.1 < events("p01.mcap", "mark")[0].data["reaction_time"] < 0.4
    assert events("p01.mcap", "answer")[-1].data["answer"] == 6


def test_any_driver_can_report_its_own_images_late(tmp_path):
    class Remote(xrapp.Driver):
        """It draws every fifth State, and says so ten ticks later."""

        live, display_name = False, "remote"

        def __init__(self):
            self.times = []

        def read(self, frame):
            pass

        def observe(self, state):
            self.times.append(state.time)

        def take_presented(self):
            is_due = len(self.times) > 10 and len(self.times) % 5 == 1
            return [Presented(self.times[-11], math.nan)] if is_due else []

    with xrapp.run(drivers=[Remote()], headless=True) as run:
        run.wait(0)
        brief = run.show("brief", text="a", seconds=0.02)
        long = run.show("long", text="b", seconds=0.1)
        run.wait(0.5)
    assert (
        brief.drawn is False and long.drawn and (long.onset, long.offset) == pytest.approx((5 / 90, 10 / 90))
    )


@on_display
def test_onsets_are_the_display_times_of_the_images_that_hold_them_through_dropped_frames(tmp_path):
    import xr

    rng, colours = np.random.default_rng(5), [(10 * n, 255 - 7 * n, 3) for n in range(24)]
    files = [tmp_path / f"{n}.png" for n in range(len(colours))]
    for file, colour in zip(files, colours):
        Image.new("RGB", (4, 4), colour).save(file)
    need_module("trimesh").creation.box().export(tmp_path / "a.glb")
    take, hidden, images = tmp_path / "a.mcap", (7, 8), []
    with (
        runtime_of(frames=[standing(hands=(None, None))], eye_size=(32, 32)) as runtime,
        xrapp.run("openxr", record=take) as run,
    ):
        run._link.loop.viewer.window.native.set_size(64, 64)
        run.preload(*files, tmp_path / "a.glb")
        zero = (run.state.time, runtime.time)

        def tick(count):
            for _ in range(count):
                runtime.miss_frames(int(rng.choice([0, 0, 1, 2, 9])))
                layers = runtime.layers
                next(iter(run))
                colour = tuple(runtime.pictures()[0][16, 16]) if runtime.layers > layers else None
                images.append((zero[0] + (runtime.time - zero[1]) / 1e9, colour))

        tick(3)
        cues = []
        for n, file in enumerate(files):
            if n == hidden[0]:
                runtime.go(xr.SessionState.VISIBLE, xr.SessionState.SYNCHRONIZED)
                tick(1)
            place = {"on_head": True} if n % 2 else {"position": (0.3, 1.6, -0.8)}
            cues.append(run.show("cue", file, size=2, seconds=(0.005, 0.02, 0.04)[n % 3], **place))
            tick(5)
            if n == hidden[-1]:
                runtime.go(xr.SessionState.VISIBLE, xr.SessionState.FOCUSED)
        tick(2)
    recorded = {(each.name, each.data["number"] - 1): each for each in events(take)}
    assert len(recorded) == len(events(take)) == 2 * len(cues) - len(hidden)
    for n, cue in enumerate(cues):
        holding = [index for index, (_, colour) in enumerate(images) if colour == colours[n]]
        if n in hidden:
            assert not holding and cue.drawn is False and ("stimulus_missed", n) in recorded
            continue
        first, last, after = (images[index][0] for index in (holding[0], holding[-1], holding[-1] + 1))
        on, off = recorded["stimulus_on", n], recorded["stimulus_off", n]
        wanted = pytest.approx((first, first, last, after), abs=1e-6)
        assert (cue.onset, on.time, on.time + off.data["last"], off.time) == wanted
        assert off.data["images"] == len(holding) and on.data["display"] == "headset" and cue.drawn
    with xrapp.run(take, headless=True, record=tmp_path / "b.mcap") as run:
        run.wait(1000)
    assert bits(stored(take)) == bits(stored(tmp_path / "b.mcap"))


@on_display
def test_a_slow_window_draws_every_brief_stimulus_and_its_mouse_and_keys_answer(tmp_path):
    xdotool = need_tool("xdotool")
    with xrapp.run(camera="first", record=tmp_path / "a.mcap") as run:
        viewer = run._link.loop.viewer
        window, present = viewer.window, viewer.window.present
        window.native.set_size(320, 240)
        for panel in window.panels:
            panel.shown = False
        drawn = []

        def slowly():
            present()
            drawn.append(
                window.canvas.picture().getpixel((window.canvas.size[0] // 2, window.canvas.size[1] // 2))
            )
            time.sleep(0.03)

        window.present = slowly
        for n in range(10):
            Image.new("RGB", (4, 4), (n, 250, 3)).save(tmp_path / f"{n}.png")
            cue = run.show("cue", tmp_path / f"{n}.png", on_head=True, size=9, seconds=0.01)
            run.wait_for("stimulus_off")
            assert (n, 250, 3) in drawn and cue.drawn and cue.offset - cue.onset > 0.03
        window.present = present
        run.show("cue", tmp_path / "0.png", on_head=True, size=0.1)
        run.wait_for("stimulus_on")
        assert window.canvas.picture().getpixel((160, 120)) == (0, 250, 3)
        run.hide()

        def click(text):
            panel = run.wait_until(lambda state: state.panels).panels[0]
            run.wait(0.3)
            centre = next(each.centre for each in panel.widgets if each.text == text)
            x, y, z = viewer._window_view.pose.inverse().apply(panel.pose.apply((*centre, 0.0)))
            _, right, _, top = viewer._window_view.tangents
            left, upper = window.native.get_location()
            at = (left + 160 * (1 + x / -z / right), upper + 120 * (1 - y / -z / top))
            subprocess.run(
                [xdotool, "mousemove", *(str(round(each)) for each in at), "click", "1"], check=True
            )

        run._link.send("ask", id="q", text="Mine?", scale=7)
        click("5"), click("OK")
        assert run.wait_for("answer", timeout=20).data.items() >= {"answer": 5, "by": "mouse"}.items()
        subprocess.run([xdotool, "key", "space"], check=True)
        assert run.wait_for("key", timeout=20).data == {"key": "space"}
