"""Plain text in any script as a picture.

FreeType takes a quarter of a millisecond for a letter, so a paragraph would cost a headset many frames.
Each letter is therefore drawn once, and text is pasted together from those.
"""

import functools
import itertools
import re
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
_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff"
_WORD = re.compile(rf"[{_UNSPACED}][、。」』ー\uff01\uff09\uff0c\uff1f]*\s*|[^\s{_UNSPACED}]{{1,32}}\s*|\s+")
"""A line may break after each. Chinese and Japanese have no spaces, and break anywhere but before a stop."""
_STRONG = ("L", "R", "AL")
_EDGE, _SMALLEST, _MOST_WRAPPED = 4, 0.2, 120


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
    _paste(picture[..., 0], lines, [(picture.shape[1] - width) / 2 for width in widths])
    return picture


def paragraph(text: str, width: float, height: float, is_left: bool) -> tuple[NDArray[np.uint8], float]:
    """Return the cover (H, W) of text that is wrapped to a box, and the factor that makes it fit there.

    The box is measured in heights of a line. Text is made smaller before a word is broken or a line is lost.
    """
    words = [[(word, _advance(word.rstrip())) for word in _WORD.findall(line)] for line in text.split("\n")]
    longest, scale = max((wide for line in words for _, wide in line), default=0.0), 1.0
    while True:
        room = width * LINE_PIXELS / scale
        texts = [part for line in words for part in _wrapped(line, room)]
        if (longest <= room and len(texts) * scale <= height + 0.01) or scale < _SMALLEST:
            break
        scale *= 0.93
    lines = [_pieces(each.rstrip()) for each in texts[:_MOST_WRAPPED]]
    widths = [sum(piece.advance for piece in line) for line in lines]
    # Neither side is a power of two, for which Mesa would compile another shader in mid-run.
    cover = np.zeros((LINE_PIXELS * len(lines) + 2, (int(max(widths)) + 2 * _EDGE) | 1), np.uint8)
    is_reversed = next(
        (kind != "L" for kind in map(unicodedata.bidirectional, text) if kind in _STRONG), False
    )
    share = float(is_reversed) if is_left else 0.5
    _paste(cover[1:-1], lines, [_EDGE + (max(widths) - each) * share for each in widths])
    return cover, min(scale, height / len(lines))


def _advance(text: str) -> float:
    return sum(piece.advance for piece in _pieces(text))


def _wrapped(words: list[tuple[str, float]], room: float) -> list[str]:
    lines, pen, space = [""], 0.0, _advance(" ")
    for word, wide in words:
        if lines[-1] and (pen + wide > room or len(lines[-1]) + len(word) > MAX_LETTERS):
            lines.append("")
            pen = 0.0
        lines[-1] += word
        pen += wide + space * (len(word) - len(word.rstrip()))
    return lines


def _paste(picture: NDArray[np.uint8], lines: list[list[_Piece]], pens: list[float]) -> None:
    for letters, line, pen in zip(np.split(picture, len(lines)), lines, pens):
        for cover, left, advance in line:
            start = max(round(pen) + left, 0)
            under = letters[:, start : start + cover.shape[1]]
            under |= cover[:, : under.shape[1]]
            pen += advance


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
