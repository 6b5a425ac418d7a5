"""Which of this machine's fonts has a letter."""

import bisect
import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from PIL import ImageFont

FONT_PIXELS = 44
COMMON_SCRIPTS = "あ日简한अก"
"""A letter of each widely used script that the main font lacks. A live run opens their fonts first."""

_SYSTEM_FONTS = {
    "win32": (
        *("segoeui.ttf", "YuGothM.ttc", "msgothic.ttc", "msyh.ttc", "malgun.ttf", "Nirmala.ttf"),
        *("Nirmala.ttc", "LeelawUI.ttf", "ebrima.ttf", "seguisym.ttf", "seguiemj.ttf"),
    ),
    "darwin": ("Arial Unicode.ttf", "Hiragino Sans GB.ttc", "AppleSDGothicNeo.ttc"),
}


@functools.cache
def main_font_file() -> str:
    """Return DejaVu Sans, which matplotlib brings to every machine. Importing that would take a second."""
    spec = importlib.util.find_spec("matplotlib")
    return str(Path(spec.origin if spec and spec.origin else "").parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")


@functools.lru_cache(maxsize=8192)
def font_for(character: str) -> ImageFont.FreeTypeFont:
    """Return the first font that has `character`. Failing that, the main one shows a box."""
    for name in _candidates(character):
        font = _open(name)
        if font is not None and (character.isspace() or bytes(font.getmask(character)) != _box(font)):
            return font
    return _open(main_font_file()) or ImageFont.load_default(FONT_PIXELS)  # type: ignore[return-value]


def file_for(character: str) -> str:
    """Return the file of `font_for`."""
    return os.fsdecode(font_for(character).path)  # type: ignore[arg-type]


def _candidates(character: str) -> Iterator[str]:
    yield from (main_font_file(), *_SYSTEM_FONTS.get(sys.platform, ()))
    yield from (file for file, bounds in _fontconfig() if bisect.bisect(bounds, ord(character)) % 2)


@functools.cache
def _fontconfig() -> list[tuple[str, list[int]]]:
    """Return the fallback fonts, best first, each with the codes at which its letters start and stop."""
    if (program := None if sys.platform == "win32" else shutil.which("fc-match")) is None:
        return []
    try:
        command = [program, "--sort", "--format=%{file}\t%{charset}\n", "sans"]
        lines = os.fsdecode(subprocess.run(command, capture_output=True, timeout=5).stdout).splitlines()
    except (OSError, subprocess.SubprocessError):
        return []
    fonts = []
    for file, _, letters in (line.rpartition("\t") for line in lines):
        spans = re.findall(r"([0-9a-f]+)(?:-([0-9a-f]+))?", letters)
        fonts.append((file, [at for low, high in spans for at in (int(low, 16), int(high or low, 16) + 1)]))
    return fonts


@functools.cache
def _open(name: str) -> ImageFont.FreeTypeFont | None:
    try:
        return ImageFont.truetype(name, FONT_PIXELS)
    except OSError:
        return None


@functools.cache
def _box(font: ImageFont.FreeTypeFont) -> bytes:
    """Pillow does not say which letters a font has, but draws all that it lacks alike."""
    return bytes(font.getmask("\U0010fffe"))
