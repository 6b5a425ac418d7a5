import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from xrapp.render import fonts
from xrapp.render.lettering import LINE_PIXELS, MAX_LINES, letter


def test_letters_of_other_scripts_are_not_boxes():
    assert len({letter(character).tobytes() for character in "éЖλשع\U0010fffd"}) == 6


def test_markup_is_shown_as_it_is():
    assert letter("<b>a</b> {color}").shape[1] > 3 * letter("a").shape[1]


def test_accent_is_the_same_whole_or_in_parts():
    assert np.array_equal(letter("Zoe\u0308"), letter("Zo\xeb"))


def test_huge_text_gives_a_picture_that_any_card_can_hold():
    picture = letter(("W" * 5000 + "\n") * 5000)
    assert picture.shape[1] <= 8192
    assert len(picture) == MAX_LINES * LINE_PIXELS


@settings(max_examples=15)
@given(st.text(st.characters(), max_size=4))
def test_any_text_can_be_lettered(text):
    assert len(letter(text)) == LINE_PIXELS * (text.count("\n") + 1)


@pytest.mark.parametrize("text", ["Zo\xeb sings jig", "שלום עולם", "مرحبا بالعالم"])
def test_pasted_letters_are_what_pillow_draws_for_the_whole_line(text):
    ours, font = letter(text)[..., 0].astype(int), fonts.font_for("a")
    whole = Image.new("L", ours.shape[::-1])
    ImageDraw.Draw(whole).text((round((whole.width - font.getlength(text)) / 2), 47), text, 255, font, "ls")
    assert np.abs(ours - np.asarray(whole)).sum() < 0.2 * ours.sum()
