"""Plain text in any script as a picture, from whichever fonts on this machine have its letters."""

import functools
import importlib.util
import itertools
import os
import shutil
import subprocess
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

LINE_PIXELS = 64
MAX_LINES, MAX_LETTERS = 24, 120
"""A label shows no more lines than this, nor more letters in a line."""

_FONT_PIXELS = 44
_SYSTEM_FONTS = {
    "win32": (
        *("segoeui.ttf", "YuGothM.ttc", "msgothic.ttc", "msyh.ttc", "malgun.ttf", "Nirmala.ttf"),
        *("Nirmala.ttc", "LeelawUI.ttf", "ebrima.ttf", "seguisym.ttf", "seguiemj.ttf"),
    ),
    "darwin": ("Arial Unicode.ttf", "Hiragino Sans GB.ttc", "AppleSDGothicNeo.ttc"),
}


def letter(text: str) -> Image.Image:
    """Return centred lines on a rounded plate. The two bands are the cover of letters and of plate."""
    lines = [_runs(line) for line in text.split("\n")[:MAX_LINES]]
    widths = [sum(font.getlength(part) for font, part in runs) for runs in lines]
    size = (int(max(widths)) + LINE_PIXELS * 3 // 4, LINE_PIXELS * len(lines))
    letters, plate = Image.new("L", size), Image.new("L", size)
    ImageDraw.Draw(plate).rounded_rectangle((1, 1, size[0] - 2, size[1] - 2), LINE_PIXELS // 3, fill=255)
    pen = ImageDraw.Draw(letters)
    for row, (runs, width) in enumerate(zip(lines, widths)):
        x = (size[0] - width) / 2
        for font, part in runs:
            pen.text((x, (row + 0.73) * LINE_PIXELS), part, fill=255, font=font, anchor="ls")
            x += font.getlength(part)
    return Image.merge("LA", (letters, plate))


def main_font_file() -> Path:
    """Return DejaVu Sans, which matplotlib brings to every machine. Importing that would take a second."""
    spec = importlib.util.find_spec("matplotlib")
    return Path(spec.origin if spec and spec.origin else "").parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"


@functools.lru_cache(maxsize=4096)
def font_for(character: str) -> ImageFont.FreeTypeFont:
    """Return the first font that has `character`. Failing that, the main one shows a box."""
    for name in _candidates(character):
        font = _open(name)
        if font is not None and _has(font, character):
            return font
    return _open(str(main_font_file())) or ImageFont.load_default(_FONT_PIXELS)  # type: ignore[return-value]


def file_for(character: str) -> str:
    """Return the file of `font_for`."""
    return os.fsdecode(font_for(character).path)  # type: ignore[arg-type]


def _runs(line: str) -> list[tuple[ImageFont.FreeTypeFont, str]]:
    shown = "".join(
        " " if unicodedata.category(each) in ("Cc", "Cs") else each for each in line[:MAX_LETTERS]
    )
    shown = unicodedata.normalize("NFC", shown)
    return [(font, "".join(part)) for font, part in itertools.groupby(shown, font_for)]


_found: list[str] = []
"""Files that fontconfig has named. Trying them first keeps a script in one font, and asks it rarely."""


def _candidates(character: str) -> Iterator[str]:
    yield from (str(main_font_file()), *_SYSTEM_FONTS.get(sys.platform, ()), *_found)
    if sys.platform != "win32" and (program := shutil.which("fc-match")):
        with suppress(OSError, subprocess.SubprocessError):
            command = [program, "--format=%{file}", f"sans:charset={ord(character):x}"]
            name = subprocess.run(command, capture_output=True, timeout=2).stdout.decode(errors="replace")
            if name not in _found:
                _found.append(name)
            yield name


@functools.cache
def _open(name: str) -> ImageFont.FreeTypeFont | None:
    try:
        return ImageFont.truetype(name, _FONT_PIXELS)
    except OSError:
        return None


def _has(font: ImageFont.FreeTypeFont, character: str) -> bool:
    # Pillow does not say which letters a font has, but draws all that it lacks alike.
    return character.isspace() or bytes(font.getmask(character)) != bytes(font.getmask("\U0010fffe"))
