"""Every text format, held to one list of the ways in which people and programs save files."""

import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from text_formats import FORMATS

from xrapp.errors import XrappError

NAME = "Zoë_左膝が"


def semicolons(text, separator):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(separator, ";"))


def upper_case(text):
    return re.sub(r"[A-Za-z]+", lambda word: word[0] if word[0] == "true" else word[0].upper(), text)


VARIANTS = {
    "UTF-8 with a mark": {"encoding": "utf-8-sig"},
    "UTF-16 from PowerShell": {
        "encoding": "utf-16-le",
        "edit": lambda text, _: "\ufeff" + text,
        "end": "\r\n",
    },
    "UTF-16 big-endian": {"encoding": "utf-16-be", "edit": lambda text, _: "\ufeff" + text},
    "Windows-1252": {"encoding": "cp1252", "name": "Zoë_Müller"},
    "Shift JIS": {"encoding": "cp932", "name": "左膝"},
    "decomposed accents": {"form": "NFD"},
    "CRLF": {"end": "\r\n"},
    "CR": {"end": "\r"},
    "blank lines": {"edit": lambda text, _: "\n" + text.replace("\n", "\n\n \n")},
    "no last line end": {"edit": lambda text, _: text[:-1]},
    "title row": {"edit": lambda text, _: "Gait study, day 2\n" + text},
    "semicolons and decimal commas": {"edit": semicolons},
    "upper case": {"edit": lambda text, _: upper_case(text)},
    "path with accents and Japanese": {"stem": "被験者 é/歩行 (2) e\u0301"},
    "upper-case suffix": {"suffix": str.upper},
}

_TOML_AND_JSON = [name for name, each in FORMATS.items() if each.suffix in (".toml", ".json", ".gltf")]
REFUSALS = {
    **{(name, "title row"): r"line 1.*Gait study(.|\n)*title" for name in _TOML_AND_JSON},
    **{
        (name, "semicolons and decimal commas"): r"line \d+(.|\n)*decimals with a point"
        for name in (*_TOML_AND_JSON, "OVR lines")
    },
    ("glTF", "upper case"): 'has no "asset"',
}
"""What the format's own specification forbids."""


def write(folder, kind, name=NAME, edit=None, encoding="utf-8", form="NFC", end="\n", stem="a", suffix=str):
    sample = FORMATS[kind]
    text = (edit(sample.text, sample.separator) if edit else sample.text).replace("@", name)
    path = folder / (stem + suffix(sample.suffix))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(unicodedata.normalize(form, text).replace("\n", end).encode(encoding))
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("kind", FORMATS)
def test_a_variant_gives_the_same_result_or_a_refusal_that_names_its_cause(tmp_path, kind, variant):
    read, options = FORMATS[kind].read, VARIANTS[variant]
    path = write(tmp_path / "variant", kind, **options)
    if (kind, variant) in REFUSALS:
        with pytest.raises(XrappError, match=f"{path.name}.*{REFUSALS[kind, variant]}"):
            read(path)
    else:
        assert repr(read(path)) == repr(read(write(tmp_path, kind, options.get("name", NAME))))


@pytest.mark.parametrize(
    "kind", ["scene", "script", "model", "gait task", "name map", "sidecar", "alignment"]
)
def test_each_mistyped_key_gets_its_file_its_place_and_the_right_name(tmp_path, kind):
    text = FORMATS[kind].text
    keys = list(re.finditer(r'[A-Za-z]+(?= =|":|\]|\.[a-z])', text))
    assert len(keys) >= 5
    for key in keys:
        typo = text[: key.end()] + "q" + text[key.end() :]
        with pytest.raises(
            XrappError, match=rf"a\.(toml|json).*'{key[0]}q'.*Did you mean '{key[0]}'"
        ) as caught:
            FORMATS[kind].read(write(tmp_path, kind, edit=lambda *_, typo=typo: typo))
        tables = re.findall(r"^\[+(\w+).*\n", text[: key.start()], re.M)
        if tables and text[key.start() - 1] not in "[.":
            assert f"[{tables[-1]}]" in str(caught.value)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        (r'file = "models\chair.glb"', "Write / in place of"),
        (r'file = "models\table.glb"', "Write / in place of"),
        ("file = chair.glb", "in quotes"),
        ("file = \u201cchair.glb\u201d", "straight quotes"),
        ("file\u3000= 1", "wide space"),
        ("footprint = True", "lower case"),
        ("[[table]]\nposition = [1,5, 2,5]", "decimals with a point"),
        ("a." * 100_000 + "a = 1", "too deeply"),
    ],
    ids=range(8),
)
def test_a_slip_of_typing_gets_its_remedy(tmp_path, line, hint):
    text = line if line.startswith("[") else "[[model]]\n" + line
    with pytest.raises(XrappError, match=hint):
        FORMATS["scene"].read(write(tmp_path, "scene", edit=lambda *_: text))


_JUNK = [*'\n\t ,;"[]{}=-09.é', "", "e999", "nan", "inf", "null", "true", "[]", "{}", '""', "9" * 30]


@pytest.mark.filterwarnings("error", "ignore::xrapp.errors.XrappWarning")
@pytest.mark.parametrize("kind", FORMATS)
@given(
    edits=st.lists(st.tuples(st.integers(0, 9999), st.sampled_from(_JUNK)), max_size=3),
    keep=st.none() | st.floats(0, 1),
)
def test_a_cut_or_altered_file_is_read_or_refused_by_name(tmp_path, kind, edits, keep):
    # Whole words are replaced, since a broken syntax would keep most edits from reaching the checks.
    words = re.findall(r'"[^"\n]*"|[\w.-]+|.|\n', FORMATS[kind].text)
    for at, junk in edits:
        words[at % len(words)] = junk
    text = "".join(words)
    path = write(tmp_path, kind, edit=lambda *_: text[: None if keep is None else int(keep * len(text))])
    try:
        FORMATS[kind].read(path)
    except XrappError as error:
        assert path.name in str(error)
