"""The manual's links lead somewhere, and its first steps work as they are written."""

import re
import runpy
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from requirements import need_module

from xrapp.cli._app import build_app
from xrapp.world.scene_file import parse_scene

ROOT = Path(__file__).resolve().parents[1]
DOCS, EXAMPLES = ROOT / "docs", ROOT / "examples"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """Return the headings as GitHub spells them in an address."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yield the file and the anchor of each link that stays within the project."""
    for address in re.findall(r"\]\((?!https?:)(.*?)\)", prose(page)):
        name, _, anchor = address.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert set(DOCS.rglob("*.md")) <= {file for file, _ in links(ROOT / "README.md")}


def give(monkeypatch, commands):
    """Carry out lines of `python SCRIPT ...` and `xrapp ...` in this process."""
    for line in commands.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "python":
            monkeypatch.setattr(sys, "argv", arguments)
            runpy.run_path(arguments[0], run_name="__main__")
        else:
            assert not build_app()(arguments, standalone_mode=False), line


def test_the_readmes_study_has_a_row_for_each_trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wait.toml").write_text("[[step]]\nseconds = 20\n")
    monkeypatch.setattr(sys, "argv", ["a.py", "--headless", "--rate", "20", "--input", "simulator:wait.toml"])
    exec(*blocks("../README.md", "python"), {})
    assert len(Path("results.csv").read_text().splitlines()) == 5


def test_the_first_study_ends_in_results_and_an_analysis(tmp_path, monkeypatch, capsys):
    pandas = need_module("pandas")
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "first_study", tmp_path / "study"))
    assert blocks("first-study.md", "python") == [Path("study.py").read_text("utf-8")]
    (commands,) = (block for block in blocks("first-study.md", "sh") if "stand_in" in block)
    give(monkeypatch, commands)

    results = pandas.read_csv("results.csv")
    assert ",".join(results.columns) in (DOCS / "first-study.md").read_text("utf-8")
    assert len(results.groupby(["x", "seconds", "pause"])) == len(results) == 8
    assert results.reaction_time.between(0.3, 0.4).all() and (results.clarity == 4).all()

    for block in blocks("how-to/analyse-a-recording.md", "python"):
        capsys.readouterr()
        exec(block, {})
        assert len(re.findall(r"^[1-8](?:\.0)? +\d\.\d", capsys.readouterr().out, re.MULTILINE)) == 8


def test_the_first_fit_finds_the_walks_knee_angle(tmp_path, monkeypatch, capsys):
    page = "how-to/fit-a-marker-trial.md"
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "first_fit", tmp_path / "fit"))
    give(monkeypatch, "".join(block for block in blocks(page, "sh") if "view" not in block))
    assert "100 frames, 45 markers, model plug-in-gait" in capsys.readouterr().out
    assert Path("walk.csv").exists() and Path("walk.html").exists()
    exec(*blocks(page, "python"), {})
    assert 55 < int(re.search(r"(\d+) degrees", capsys.readouterr().out)[1]) < 75


def test_the_furnished_room_is_a_scene():
    scene = parse_scene(tomllib.loads(blocks("how-to/use-your-own-room.md", "toml")[-1]), "page")
    assert len(scene.mirrors) == 1


def test_the_architectures_animator_follows_its_guide():
    (block,) = (block for block in blocks("architecture.md", "python") if "Animator" in block)
    exec(block, names := {})
    assert names["body"].positions.shape == (22, 3)
