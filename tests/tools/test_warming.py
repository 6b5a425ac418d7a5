"""After `xrapp doctor --warm`, nothing is left to compile or generate.

Compiling twice would take minutes. So each process lists the cache's files that it asks for, which are named
by kernel and signature, and whatever a command asks for must be among those of `--warm`.
"""

import importlib
import os
import pkgutil
import subprocess
import sys
import types
from importlib.resources import files
from pathlib import Path

import pytest
from characters import character, write_character
from marker_trials import swaying
from numba.core.dispatcher import Dispatcher

import xrapp
import xrapp_drivers
from xrapp.cache import cache_root
from xrapp.formats.markers.files import write_trial

LISTENER = """
import os, sys

def note(event, arguments):
    if event == "open" and str(arguments[0]).startswith({root!r}):
        if not os.path.basename(arguments[0]).startswith("."):
            os.write(log, os.fsencode(arguments[0]) + b"\\n")

log = os.open(os.environ["CACHE_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
sys.addaudithook(note)
"""
RECORDINGS = files("xrapp_recordings")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warming")
    (folder / "sitecustomize.py").write_text(LISTENER.format(root=str(cache_root())), encoding="utf-8")
    write_trial(folder / "sway.c3d", swaying(seconds=1.0)[0])
    write_trial(folder / "range.c3d", swaying(seconds=12.0, rate=30.0)[0])
    write_character(folder / "ada.glb", character())
    return folder


def asked_for(folder, *commands):
    """Run xrapp commands in one process. Return the cache's files that it and its children asked for."""
    log = folder / "log"
    log.unlink(missing_ok=True)
    program = (
        "from xrapp.cli._app import build_app\n"
        f"for words in {[list(map(str, each)) for each in commands]!r}:\n"
        "    build_app()(words, standalone_mode=False)"
    )
    env = os.environ | {"PYTHONPATH": str(folder), "CACHE_LOG": str(log)}
    env |= {"XR_RUNTIME_JSON": str(folder / "none.json")}
    result = subprocess.run([sys.executable, "-c", program], cwd=folder, env=env, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return {Path(line).relative_to(cache_root()) for line in log.read_text("utf-8").splitlines()}


@pytest.fixture(scope="module")
def warmed(folder):
    return asked_for(folder, ["doctor", "--warm"])


def test_first_uses_ask_for_nothing_that_warming_did_not(folder, warmed):
    walk, tour, headless = RECORDINGS / "walk.mcap", RECORDINGS / "tour.toml", ["run", "--headless"]
    used = asked_for(
        folder,
        [*headless, "--host", "127.0.0.1:0", "--seconds", "0.3", "--record", "room.mcap"],
        [*headless, "--input", f"simulator:{tour}", "--scene", "demo", "--limits", "cone"],
        [*headless, "--input", f"replay:{walk}", "--rate", "50", "--seconds", "0.3"],
        [*headless, "--input", "replay:sway.c3d", "--record", "stage.mcap"],
        [*headless, "--avatar", "ada.glb", "--screenshot", "ada.png"],
        *(["convert", walk, f"walk.{suffix}"] for suffix in ("npz", "csv", "bvh", "glb")),
        ["convert", "stage.mcap", "raw.csv", "--raw"],
        ["convert", "sway.c3d", "sway.trc"],
        ["fit", "sway.c3d", "-o", "fit.glb", "--format", "csv", "--report", "--save-model", "me.toml"],
        ["fit", "sway.c3d", "-o", "plain.npz", "--plain"],
        ["limits", "range.c3d", "-o", "limits.npz", "--kind", "box"],
        ["fit", "sway.c3d", "-o", "limited.npz", "--model", "me.toml", "--limits", "limits.npz"],
        ["bake", "walk.bvh", "-o", "library.npz"],
    )
    assert {path.parts[0] for path in used} >= {"xrapp.net.pose_codec", "xrapp.fit.labelling.matching"}
    assert not used - warmed, "Have xrapp/tools/doctor/warming.py do the work that needs these."


def every_kernel():
    names = [
        each.name
        for package in (xrapp, xrapp_drivers)
        for each in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if not each.name.endswith("__main__")
    ]
    modules = [importlib.import_module(name) for name in names if has_kernels(name)]
    return {each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}


def has_kernels(module):
    return "xrapp.kernels" in Path(importlib.util.find_spec(module).origin).read_text("utf-8")


def names_in(code):
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*map(names_in, inner))


def callees(kernel):
    """Return the kernels that `kernel` names, alone or through their module. They are compiled into it."""
    names = names_in(kernel.py_func.__code__)
    found = [kernel.py_func.__globals__.get(name) for name in names]
    found += [vars(each).get(name) for each in found if isinstance(each, types.ModuleType) for name in names]
    return {each for each in found if isinstance(each, Dispatcher)}


def test_warming_reaches_every_kernel_in_the_source(warmed):
    asked = {(path.parts[0], path.name.rpartition("-")[0]) for path in warmed}
    kernels = every_kernel()
    waiting, reached = [each for each in kernels if (each.__module__, each.__qualname__) in asked], set()
    while waiting:
        reached.add(kernel := waiting.pop())
        waiting += callees(kernel) - reached
    assert len(kernels) > 100
    left = sorted(f"{each.__module__}.{each.__qualname__}" for each in kernels - reached)
    assert not left, "Have xrapp/tools/doctor/warming.py do the work that needs these."


def test_a_kernel_that_compiles_outside_a_progress_bar_says_so_once(tmp_path):
    program = (
        "from xrapp.progress import show_progress\nshow_progress()\n"
        "from xrapp.spatial.scalar import wrap\nwrap(7.0), wrap(7)"
    )
    env = os.environ | {"XRAPP_CACHE": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert first.stderr.count("Compiling for this first use") == 1 and not second.stderr
