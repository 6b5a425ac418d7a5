"""A question: its checked form, the answers that it takes, and its layout on a panel."""

import math
import unicodedata
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from xrapp.errors import XrappError, suggest
from xrapp.files import folded
from xrapp.formats.values import identifier, number, numbers
from xrapp.spatial.types import Vec2, Vec3
from xrapp.world.panels import Widget

MAX_LETTERS, MAX_QUESTION_LETTERS, MAX_POINTS, MAX_CHOICES = 20_000, 1000, 21, 12
BACK, ONWARD, SLIDER = -1, -2, -3
"""What a widget does when pressed. From 0 up, it chooses that option."""

_WIDTH, _MARGIN, _GAP, _BUTTON = 0.60, 0.025, 0.012, 0.048
_LINE, _NOTE_LINE = 0.032, 0.022
_LETTER = 0.40
"""The width of a usual letter, in heights of a line. It is generous, since the World knows no font."""
_PAGE_LINE, _PAGE_LINES = 0.026, 12


class Question(NamedTuple):
    id: str
    text: str
    kind: Literal["page", "scale", "slider", "choice"]
    options: tuple[Any, ...]
    """A scale's numbers, the choices' texts, or a slider's least and greatest value and its step."""
    labels: tuple[str, ...]
    """They are spread evenly under a scale or a slider."""
    button: str
    """The text of the button that confirms. Without one, the first choice is the answer."""
    position: Vec3 | None
    timeout: float | None

    def value_at(self, share: float) -> float:
        """Return a slider's value, from 0 at its left end to 1 at its right."""
        low, high, step = self.options
        value = min(max(share, 0.0), 1.0) * (high - low)
        return round(min(low + (round(value / step) * step if step else value), high), 9)

    def checked(self, answer: Any) -> Any:
        """Return the answer that a script means. It may name a choice in any case, or by its place."""
        if self.kind == "page":
            return True
        if self.kind == "slider":
            low, high, _ = self.options
            return self.value_at((number("The answer", answer, low, high) - low) / (high - low))
        names = [str(each) for each in self.options]
        typed = f"{answer:g}" if isinstance(answer, float) else str(answer)
        for same in (str, lambda text: folded(text).strip()):
            if found := [each for each, name in zip(self.options, names) if same(name) == same(typed)]:
                return found[0]
        if self.kind == "choice" and type(answer) is int and 1 <= answer <= len(names):
            return self.options[answer - 1]
        raise XrappError(f"{answer!r:.80} is no answer to {self.text!r:.80}. {suggest(typed, names)}")


def question_of(
    id: Any,
    text: Any,
    scale: Any = None,
    slider: Any = None,
    choices: Any = None,
    labels: Any = (),
    button: Any = "OK",
    position: Any = None,
    timeout: Any = None,
) -> Question:
    """Check the arguments of an `ask` command."""
    if sum(each is not None for each in (scale, slider, choices)) > 1:
        raise XrappError("A question has one of scale, slider and choices.")
    kind: Any = "page"
    options: tuple[Any, ...] = ()
    if scale is not None:
        kind, options = "scale", _points(scale)
    elif slider is not None:
        kind, options = "slider", _span(slider)
    elif choices is not None:
        kind, options = "choice", _texts("choices", choices, MAX_CHOICES)
        if not options or len(set(options)) < len(options) or not all(options):
            raise XrappError(f"choices must differ and none may be empty, unlike {choices!r:.80}.")
    most = MAX_LETTERS if kind == "page" else MAX_QUESTION_LETTERS
    if not isinstance(text, str) or not text.strip() or len(text) > most:
        raise XrappError(f"text must be a string of 1 to {most:,} characters, not {text!r:.80}.")
    if (words := _texts("labels", labels, MAX_POINTS)) and (len(words) < 2 or kind in ("page", "choice")):
        raise XrappError("labels go under a scale or a slider. Give at least two, for its ends.")
    if kind == "scale" and words and (len(options) - 1) % (len(words) - 1):
        raise XrappError(
            f"{len(words)} labels do not fall on the {len(options)} points of this scale. "
            'Give two for its ends, or one for each point, with "" for none.'
        )
    if not button and kind in ("page", "slider"):
        raise XrappError("A page and a slider need their button.")
    return Question(
        identifier("id", id),
        text,
        kind,
        options,
        words,
        identifier("button", button) if button else "",
        None if position is None else numbers("position", position, 3),
        None if timeout is None else number("timeout", timeout, 0, math.inf),
    )


def _points(scale: Any) -> tuple[int, ...]:
    ends = scale if isinstance(scale, list | tuple) else (1, scale)
    if len(ends) != 2 or any(type(end) is not int for end in ends) or not 0 < ends[1] - ends[0] < MAX_POINTS:
        raise XrappError(
            f"scale must be 2 to {MAX_POINTS} points, as 7 or as its ends (-3, 3), not {scale!r:.80}. "
            "For more, use slider."
        )
    return tuple(range(ends[0], ends[1] + 1))


def _span(slider: Any) -> tuple[float, ...]:
    has_step = isinstance(slider, list | tuple) and len(slider) == 3
    low, high, step = (*numbers("slider", slider, 2 + has_step, -1e9, 1e9), 0.0)[:3]
    if not low < high or not 0 <= step <= high - low:
        raise XrappError(f"slider must be (least, greatest) or (least, greatest, step), not {slider!r:.80}.")
    return low, high, step


def _texts(name: str, given: Any, most: int) -> tuple[str, ...]:
    is_sound = isinstance(given, list | tuple) and len(given) <= most
    if not is_sound or not all(isinstance(each, str) and len(each) <= 200 for each in given):
        raise XrappError(f"{name} must be a list of up to {most} texts of 200 characters, not {given!r:.80}.")
    return tuple(given)


class Layout(NamedTuple):
    size: Vec2
    widgets: tuple[Widget, ...]
    actions: tuple[int | None, ...]
    """What each widget does, if anything."""
    pages: int


@lru_cache(maxsize=8)
def layout(question: Question, page: int = 0) -> Layout:
    """Stack the text, the options, their labels and the buttons from the top down."""
    count = len(question.options)
    width = max(_WIDTH, 0.04 * count + 2 * _MARGIN) if question.kind == "scale" else _WIDTH
    inner, rows, pages = width - 2 * _MARGIN, list[list[tuple[Widget, int | None]]](), [question.text]

    def box(kind: Any, x: float, wide: float, high: float, text: str, line: float = _PAGE_LINE) -> Widget:
        return Widget(kind, (x, 0.0), (wide, high), text, line)

    if question.kind == "page":
        pages = _pages(question.text, inner)
        lines = max(_lines(each, inner, _PAGE_LINE) for each in pages)
        is_short = len(pages) == 1 and lines < 3
        rows.append(
            [(box("text" if is_short else "page", 0.0, inner, lines * _PAGE_LINE, pages[page]), None)]
        )
    else:
        high = min(_lines(question.text, inner, _LINE), 8) * _LINE
        rows.append([(box("text", 0.0, inner, high + _GAP, question.text, _LINE), None)])
    reach = inner - 0.1
    """From the middle of the first label to that of the last."""
    if question.kind == "scale":
        pitch = min(reach / (count - 1), 0.09)
        reach = pitch * (count - 1)
        places = [(index - (count - 1) / 2) * pitch for index in range(count)]
        names = map(str, question.options)
        rows.append(
            [(box("button", x, pitch - 0.008, 0.056, n), i) for i, (x, n) in enumerate(zip(places, names))]
        )
    elif question.kind == "slider":
        rows.append([(box("slider", 0.0, reach, 0.056, ""), SLIDER)])
    elif question.kind == "choice":
        columns = 2 if count > 5 or count == 2 else 1
        wide = (inner - _GAP * (columns - 1)) / columns
        high = max(_BUTTON, min(max(_lines(n, wide, _PAGE_LINE) for n in question.options), 3) * _PAGE_LINE)
        for first in range(0, count, columns):
            places = [(column - (columns - 1) / 2) * (wide + _GAP) for column in range(columns)]
            named = zip(places, question.options[first : first + columns])
            rows.append([(box("button", x, wide, high, n), first + i) for i, (x, n) in enumerate(named)])
    if labels := question.labels or (_ends(question) if question.kind == "slider" else ()):
        pitch = reach / (len(labels) - 1)
        wide = min(pitch - 0.004, width - reach - 0.03, 0.2)
        high = min(max(_lines(each, wide, _NOTE_LINE) for each in labels), 4) * _NOTE_LINE
        notes = (box("note", i * pitch - reach / 2, wide, high, n, _NOTE_LINE) for i, n in enumerate(labels))
        rows.append([(each, None) for each in notes])
    if question.button:
        onward = question.button if page == len(pages) - 1 else "→"
        rows.append([(box("button", 0.0, 0.18, _BUTTON, onward), ONWARD)])
        if page:
            rows[-1].append((box("button", 0.04 - inner / 2, 0.08, _BUTTON, "←"), BACK))
        if len(pages) > 1:
            rows[-1].append(
                (box("text", inner / 2 - 0.04, 0.08, _BUTTON, f"{page + 1} / {len(pages)}", _NOTE_LINE), None)
            )
    height = sum(row[0][0].size[1] + _GAP for row in rows) + 2 * _MARGIN
    top, widgets, actions = height / 2 - _MARGIN, [], []
    for row in rows:
        high = row[0][0].size[1]
        top -= _GAP * (row[0][1] == ONWARD)
        widgets += [each._replace(centre=(each.centre[0], top - high / 2)) for each, _ in row]
        actions += [action for _, action in row]
        top -= high + _GAP
    return Layout((width, height), tuple(widgets), tuple(actions), len(pages))


def _ends(question: Question) -> tuple[str, ...]:
    return tuple(f"{each:g}" for each in question.options[:2])


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def _lines(text: str, width: float, line: float) -> int:
    return sum(max(math.ceil(_width(each) * _LETTER * line / width), 1) for each in text.split("\n"))


def _pages(text: str, width: float) -> list[str]:
    """Break between paragraphs, and within one only if it is longer than a page."""
    pages, most = [""], int(_PAGE_LINES * width / (_LETTER * _PAGE_LINE))
    for paragraph in text.strip().split("\n"):
        while _width(paragraph) > most:
            cut = most * len(paragraph[:most]) // _width(paragraph[:most])
            ends = (paragraph.rfind(mark, cut // 2, cut) + 1 for mark in (". ", "。", " "))
            cut = next(filter(None, ends), cut)
            pages += [paragraph[:cut], ""]
            paragraph = paragraph[cut:].lstrip()
        if _lines(joined := f"{pages[-1]}\n{paragraph}".lstrip("\n"), width, _PAGE_LINE) > _PAGE_LINES:
            pages.append(paragraph)
        else:
            pages[-1] = joined
    return [each.rstrip() for each in pages if each.strip()]
