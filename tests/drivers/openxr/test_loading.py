"""pyopenxr loads with no debug runtime, and a failure to load it gets advice that can help."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from requirements import need_module
from windows_libraries import is_debug_runtime, needed_libraries

from xrapp.errors import XrappWarning
from xrapp_drivers.openxr import loading

PACKAGE = Path(need_module("xr").__file__).parent
LIST_LIBRARIES = """
import sys
sys.addaudithook(lambda event, given: event == "ctypes.dlopen" and print(given[0]))
"""
DIAGNOSE = "\nfrom xrapp_drivers.openxr import diagnose\nprint(next(diagnose(None)).text)"


def python(script, folder=None):
    return subprocess.run(
        [sys.executable, "-c", script], cwd=folder, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def windows_builds(script):
    """Return the Windows build of each of pyopenxr's libraries that `script` loads here."""
    loaded = [Path(line) for line in python(LIST_LIBRARIES + script).splitlines()]
    return [
        path.parents[1] / "windows_x86_64" / f"{path.stem.removeprefix('lib')}.dll"
        for path in loaded
        if path.is_relative_to(PACKAGE)
    ]


@pytest.mark.parametrize("module", ["driver", "diagnosis"])
def test_no_library_of_the_driver_needs_a_debug_runtime_on_windows(module):
    libraries = windows_builds(f"import xrapp_drivers.openxr.{module}")
    assert "openxr_loader.dll" in [path.name for path in libraries]
    assert not [name for path in libraries for name in needed_libraries(path) if is_debug_runtime(name)]


def test_debug_runtimes_are_told_from_ordinary_ones():
    debug = ["ucrtbased", "msvcp140d", "vcruntime140_1d", "msvcr120d", "msvcp140d_atomic_wait", "mfc140ud"]
    ordinary = ["ucrtbase", "msvcp140", "vcruntime140_1", "msvcp140_codecvt_ids", "msvcp140-a4c2d", "d3d11"]
    assert [name for name in debug + ordinary if is_debug_runtime(f"{name}.dll")] == debug


def test_a_program_can_still_write_an_api_layer_in_python():
    script = """
import xrapp_drivers.openxr.driver, xr
class Layer(xr.DynamicApiLayerBase):
    negotiate_loader_api_layer_interface = None
Layer("XR_APILAYER_first"), Layer("XR_APILAYER_second")
"""
    assert [path.name for path in windows_builds(script)] == ["openxr_loader.dll", "XrApiLayer_python.dll"]


@pytest.mark.parametrize("name", ["xr", "OpenGL"])
def test_a_missing_package_is_to_be_installed_for_this_python(name):
    advice = python(f"import sys; sys.modules['{name}'] = None" + DIAGNOSE)
    assert sys.executable in advice and advice.endswith("pip install pyopenxr\n")


def test_a_script_that_hides_pyopenxr_is_named(tmp_path):
    (tmp_path / "xr.py").write_text("")
    assert "xr.py is imported in its place" in python(DIAGNOSE, tmp_path)


def test_a_damaged_loader_is_to_be_installed_anew(tmp_path):
    def copy(source, target):
        Path(target).write_bytes(Path(source).read_bytes() if source.endswith(".py") else b"")

    shutil.copytree(PACKAGE, tmp_path / "xr", copy_function=copy, ignore=shutil.ignore_patterns("*.pyc"))
    assert "--force-reinstall" in python(DIAGNOSE, tmp_path)


@pytest.mark.parametrize("build", ["win32", "win-arm64"])
def test_no_install_is_advised_where_none_can_help(monkeypatch, build):
    monkeypatch.setattr("sysconfig.get_platform", lambda: build)
    advice = loading._remedy(OSError())
    assert "64-bit Python for x86-64" in advice and "pip" not in advice


def test_an_administrator_is_told_that_the_chosen_runtime_is_ignored(monkeypatch):
    monkeypatch.setattr(loading, "is_elevated", lambda: True)
    monkeypatch.setenv("XR_RUNTIME_JSON", "steamvr.json")
    with pytest.warns(XrappWarning, match="no effect as administrator"):
        loading.load_pyopenxr()
    assert "XR_RUNTIME_JSON" not in os.environ
