"""Videos written frame by frame, so that memory stays flat however long they are."""

import io
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from PIL import GifImagePlugin, Image, ImageChops, features

from xrapp.errors import XrappError
from xrapp.files import whole_file

RATE = 30
"""Frames a second."""
SIZES = {".mp4": (1280, 720), ".webp": (960, 540), ".gif": (640, 360)}

_VISIBLE_MISS = 12
"""Levels of grey between a pixel and its colour in a GIF."""

AddFrame = Callable[[Image.Image], None]


def check_video(path: Path) -> None:
    """Refuse a video that this machine cannot write."""
    suffix = path.suffix.lower()
    if suffix not in SIZES:
        raise XrappError(f"{path} is not a kind of video that xrapp writes. End it in .mp4, .webp or .gif.")
    if suffix == ".mp4" and not shutil.which("ffmpeg"):
        raise XrappError(f"Writing {path} needs the program ffmpeg. Install it, or write a .webp or .gif.")
    if suffix == ".webp" and not features.check("webp"):
        raise XrappError(f"This build of Pillow cannot write {path}. Write a .gif or .mp4.")


@contextmanager
def open_video(path: Path, size: tuple[int, int]) -> Iterator[AddFrame]:
    """Yield a function that adds an RGB picture of `size`. The file appears if the block succeeds."""
    encoder = {".mp4": _mp4, ".webp": _webp, ".gif": _gif}[path.suffix.lower()]
    with whole_file(path) as partial, encoder(partial, size) as add:
        yield add


@contextmanager
def _mp4(path: Path, size: tuple[int, int]) -> Iterator[AddFrame]:
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*size), "-r", str(RATE), "-i", "-"]
    # Players take high-definition video to be BT.709, whatever ffmpeg converted it with.
    colours = ["-vf", "scale=out_color_matrix=bt709", "-pix_fmt", "yuv420p", "-colorspace", "bt709"]
    quality = ["-preset", "veryfast", "-crf", "20", "-movflags", "+faststart"]
    command = [shutil.which("ffmpeg") or "ffmpeg", "-v", "error", "-y", *source, *colours, *quality]
    path.touch()
    with tempfile.TemporaryFile() as log:
        # In a group of its own it outlives Ctrl-C, after which the video so far is still wanted.
        group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
        process = subprocess.Popen(
            [*command, str(path.resolve())],
            stdin=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            creationflags=group,
        )
        pipe = process.stdin
        assert pipe is not None

        def failure() -> OSError:
            process.wait()
            log.seek(0)
            return OSError(f"ffmpeg stopped ({log.read().decode(errors='replace').strip()[-300:]})")

        def add(picture: Image.Image) -> None:
            try:
                pipe.write(picture.tobytes())
            except OSError:
                raise failure() from None

        try:
            yield add
        except BaseException:
            process.kill()
            raise
        finally:
            with suppress(OSError):
                pipe.close()
            process.wait()
        if process.returncode:
            raise failure()


@contextmanager
def _gif(path: Path, size: tuple[int, int]) -> Iterator[AddFrame]:
    count, palette = 0, Image.new("RGB", (1, 1)).quantize()

    def add(picture: Image.Image) -> None:
        nonlocal count, palette
        # A palette for each frame would flicker, so one serves until it lacks a colour.
        indexed = picture.quantize(palette=palette, dither=Image.Dither.NONE)
        misses = ImageChops.difference(indexed.convert("RGB"), picture).convert("L").histogram()
        if count == 0 or sum(misses[_VISIBLE_MISS:]) > size[0] * size[1] / 5000:
            palette = picture.quantize(256, Image.Quantize.FASTOCTREE)
            indexed = picture.quantize(palette=palette, dither=Image.Dither.NONE)
        if count == 0:
            file.writelines(GifImagePlugin.getheader(indexed.copy(), info={"loop": 0, "optimize": False})[0])
        duration = 10 * _ticks(count, 100)
        file.writelines(GifImagePlugin.getdata(indexed, duration=duration, include_color_table=True))
        count += 1

    with path.open("wb") as file:
        yield add
        file.write(b";")


@contextmanager
def _webp(path: Path, size: tuple[int, int]) -> Iterator[AddFrame]:
    # Pillow's own animation writer wants every frame at once, so its stills are put in the container here.
    count, extent = 0, _three_bytes(size[0] - 1, size[1] - 1)

    def add(picture: Image.Image) -> None:
        nonlocal count
        still = io.BytesIO()
        picture.save(still, "WEBP", quality=82, method=2)
        place = _three_bytes(0, 0) + extent + _three_bytes(_ticks(count, 1000)) + b"\x02"
        file.write(_chunk(b"ANMF", place + still.getvalue()[12:]))
        count += 1
        if file.tell() >= 1 << 32:
            raise OSError("a WebP file holds 4 GB at most, and an .mp4 has no such limit")

    with path.open("wb") as file:
        file.write(b"RIFF\0\0\0\0WEBP" + _chunk(b"VP8X", b"\x02\0\0\0" + extent) + _chunk(b"ANIM", bytes(6)))
        yield add
        length = file.tell() - 8
        file.seek(4)
        file.write(struct.pack("<I", length))


def _ticks(frame: int, per_second: int) -> int:
    """Return how long a frame lasts in whole ticks, such that the sum never drifts."""
    return (frame + 1) * per_second // RATE - frame * per_second // RATE


def _three_bytes(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)
