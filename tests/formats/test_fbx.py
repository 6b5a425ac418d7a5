import os
import subprocess
import sys

import numpy as np
import pytest
from requirements import need_tool
from rigs import Rig, walk

from xrapp.errors import XrappError
from xrapp.formats.clips import fbx
from xrapp.formats.clips.files import read_clips


@pytest.fixture
def take(tmp_path):
    path = tmp_path / "wälk 1.fbx"
    path.write_bytes(b"Kaydara FBX Binary  \0")
    return path


def stand_in(folder, monkeypatch, code):
    """Put a Python program in Blender's place."""
    (folder / "blender.py").write_text(f"import shutil, sys\n{code}", encoding="utf-8")
    program = folder / ("blender.bat" if os.name == "nt" else "blender")
    start, rest = ("@", "%*") if os.name == "nt" else ("#!/bin/sh\n", '"$@"')
    program.write_text(f'{start}"{sys.executable}" "{folder / "blender.py"}" {rest}\n', encoding="utf-8")
    program.chmod(0o755)
    monkeypatch.setenv("XRAPP_BLENDER", str(program))


def test_without_blender_the_message_gives_the_command(take, monkeypatch):
    monkeypatch.setattr(fbx, "find_blender", lambda: None)
    with pytest.raises(XrappError, match=r'\nblender --background .* -- ".*wälk 1.fbx" ".*wälk 1.glb"$'):
        read_clips(take)


def test_what_blender_writes_is_read(data, take, tmp_path, monkeypatch):
    model = str(data / "models" / "cesium_man.gltf")
    stand_in(tmp_path, monkeypatch, f"open(sys.argv[-2]).close(); shutil.copy({model!r}, sys.argv[-1])")
    assert [clip.name for clip in read_clips(take)] == ["wälk 1"]


def test_the_error_of_blender_is_passed_on(take, tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, "sys.exit('Error: ASCII FBX files are not supported')")
    with pytest.raises(XrappError, match="ASCII FBX files are not supported"):
        read_clips(take)


def test_a_walk_comes_back_through_the_real_blender(tmp_path):
    need_tool("blender")
    source, path = Rig().write(tmp_path / "a.bvh", walk()), tmp_path / "a.fbx"
    script = (
        "import bpy, builtins; bpy.ops.wm.read_factory_settings(use_empty=True); plain = open;"
        # The BVH importer of Blender 3.4 asks for a mode that Python has dropped.
        "builtins.open = lambda file, mode='r', *a, **k: plain(file, mode.replace('U', ''), *a, **k);"
        f"bpy.ops.import_anim.bvh(filepath={str(source)!r}, global_scale=0.01,"
        "update_scene_fps=True, update_scene_duration=True);"
        f"bpy.ops.export_scene.fbx(filepath={str(path)!r})"
    )
    subprocess.run(
        [fbx.find_blender(), "--background", "--factory-startup", "--python-expr", script], check=True
    )
    (clip,) = read_clips(path)
    np.testing.assert_allclose(clip.positions()[:90], walk().positions()[:90], atol=0.005)
