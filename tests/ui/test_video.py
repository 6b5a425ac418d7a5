import subprocess

import numpy as np
import pytest
from PIL import Image, ImageSequence
from requirements import need_tool

from xrapp.errors import XrappError
from xrapp.ui import video
from xrapp.ui.pictures import Film, check_outputs

SIZE = (64, 36)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(video, "SIZES", dict.fromkeys(video.SIZES, SIZE))


def shoot(path, rate, seconds=2):
    """Film red that turns to blue after one second."""
    film = Film(path)
    for tick in range(seconds * rate + 1):
        if film.is_due(time := 5 + tick / rate):
            film.shoot(time, Image.new("RGB", SIZE, (200, 30, 30) if time < 5.99 else (30, 30, 200)))
    return film


@pytest.mark.parametrize("suffix", [".gif", ".WEBP"])
@pytest.mark.parametrize("rate", [10, 30, 72, 90])
def test_animation_keeps_the_time_of_the_states(tmp_path, suffix, rate):
    shoot(tmp_path / f"a{suffix}", rate).close(True)
    with Image.open(tmp_path / f"a{suffix}") as animation:
        frames = [
            (f.convert("RGB").getpixel((9, 9)), f.info["duration"]) for f in ImageSequence.Iterator(animation)
        ]
    assert len(frames) == 61
    assert sum(duration for _, duration in frames[:60]) == 2000
    assert frames[26][0] == pytest.approx((200, 30, 30), abs=4)
    assert frames[30][0] == pytest.approx((30, 30, 200), abs=4)


def test_mp4_decodes_to_the_same_frames(tmp_path):
    ffmpeg = need_tool("ffmpeg")
    shoot(tmp_path / "é 動画.mp4", 72).close(True)
    command = [
        ffmpeg,
        "-v",
        "error",
        "-i",
        tmp_path / "é 動画.mp4",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-",
    ]
    frames = np.frombuffer(subprocess.check_output(command), np.uint8).reshape(-1, 36, 64, 3)
    assert len(frames) == 61
    assert np.abs(frames[[29, 30], 9, 9] - np.array([(200, 30, 30), (30, 30, 200)])).max() < 5


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.mp4"])
def test_failed_run_leaves_the_old_video_and_nothing_else(tmp_path, name):
    if name.endswith("mp4"):
        need_tool("ffmpeg")
    (tmp_path / name).write_bytes(b"old")
    shoot(tmp_path / name, 30).close(False)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: b"old"}


def test_full_disk_gives_one_message_and_no_file(tmp_path, monkeypatch):
    def full(*arguments, **named):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(video.GifImagePlugin, "getdata", full)
    with pytest.raises(XrappError, match="No space left"):
        shoot(tmp_path / "a.gif", 30)
    assert not list(tmp_path.iterdir())


def test_outputs_are_checked_before_the_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for screenshot, film, message in [
        ("a.bmp", None, r"\.png"),
        (None, "a.avi", r"\.mp4"),
        (None, "a.mp4", "ffmpeg"),
        ("a.webp", "a.webp", "both"),
    ]:
        with pytest.raises(XrappError, match=message):
            check_outputs(screenshot and tmp_path / screenshot, film and tmp_path / film)
    check_outputs(tmp_path / "new" / "a.PNG", tmp_path / "a.gif")
