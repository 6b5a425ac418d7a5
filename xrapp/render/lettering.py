"""Plain text in any script as a picture.

FreeType takes a quarter of a millisecond for a letter, so a paragraph would cost a headset many frames.
Each letter is therefore drawn once, and text is pasted together from those.
"""

import functools
import itertools
import string
import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from xrapp.render.fonts import COMMON_SCRIPTS, font_for

LINE_PIXELS = 64
MAX_LINES, MAX_LETTERS = 24, 120
"""A label shows no more lines than this, nor more letters in a line."""
USUAL_LETTERS = string.ascii_letters + string.digits + string.punctuation + COMMON_SCRIPTS
"""What a live run letters before it starts."""

_BASELINE, _MARGIN, _CORNER = 47, 24, 22
"""Pixels."""
_SHAPED = range(0x0900, 0x1D00)
"""The scripts of South and South-East Asia, whose letters change with their neighbours."""


class _Piece(NamedTuple):
    cover: NDArray[np.uint8]
    """(LINE_PIXELS, W)."""
    left: int
    """Pixels from the pen to the first column."""
    advance: float


def letter(text: str) -> NDArray[np.uint8]:
    """Return centred lines on a rounded plate (H, W, 2): the cover of letters, and of plate."""
    lines = [_pieces(line) for line in text.split("\n")[:MAX_LINES]]
    widths = [sum(piece.advance for piece in line) for line in lines]
    picture = _plate(LINE_PIXELS * len(lines), int(max(widths)) + 2 * _MARGIN)
    for letters, line, width in zip(np.split(picture[..., 0], len(lines)), lines, widths):
        pen = (picture.shape[1] - width) / 2
        for cover, left, advance in line:
            start = max(round(pen) + left, 0)
            under = letters[:, start : start + cover.shape[1]]
            under |= cover[:, : under.shape[1]]
            pen += advance
    return picture


def _pieces(line: str) -> list[_Piece]:
    shown = "".join(
        " " if unicodedata.category(each) in ("Cc", "Cs") else each for each in line[:MAX_LETTERS]
    )
    pieces: list[_Piece] = []
    for font, characters in itertools.groupby(unicodedata.normalize("NFC", shown), font_for):
        run = "".join(characters)
        pieces += (_draw(font, part) for part in (run if all(map(_stands_alone, run)) else [run]))
    return pieces


@functools.lru_cache(maxsize=8192)
def _stands_alone(character: str) -> bool:
    """Whether it looks the same beside any other, and is read from left to right."""
    is_plain = (
        unicodedata.category(character) not in ("Mn", "Mc", "Me", "Cf") and ord(character) not in _SHAPED
    )
    return is_plain and unicodedata.bidirectional(character) not in ("R", "AL", "AN")


@functools.lru_cache(maxsize=2048)
def _draw(font: ImageFont.FreeTypeFont, text: str) -> _Piece:
    left, _, right, _ = map(int, font.getbbox(text, anchor="ls"))
    cover = Image.new("L", (max(right - left, 1), LINE_PIXELS))
    ImageDraw.Draw(cover).text((-left, _BASELINE), text, fill=255, font=font, anchor="ls")
    return _Piece(np.asarray(cover), left, font.getlength(text))


def _plate(height: int, width: int) -> NDArray[np.uint8]:
    picture = np.zeros((height, width, 2), np.uint8)
    plate = picture[1:-1, 1:-1, 1]
    plate[:] = 255
    for flipped in (plate, plate[::-1], plate[:, ::-1], plate[::-1, ::-1]):
        flipped[:_CORNER, :_CORNER] = _corner()
    return picture


@functools.cache
def _corner() -> NDArray[np.uint8]:
    distances = np.hypot(*(_CORNER - 0.5 - np.indices((_CORNER, _CORNER))))
    return (255 * np.clip(_CORNER + 0.5 - distances, 0, 1)).astype(np.uint8)
