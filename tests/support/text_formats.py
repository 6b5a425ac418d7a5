"""A small sample of every text format that xrapp reads, with a reader that gives a comparable result.

`@` stands for a name. All other names are in upper case, so that a change of case leaves them alone.
"""

import base64
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from marker_texts import TEXTS, joined

from xrapp.fit.model_file import load_model
from xrapp.formats.clips.bvh import read_bvh
from xrapp.formats.clips.gltf_clips import read_gltf_takes
from xrapp.formats.clips.sidecar import read_sidecar
from xrapp.formats.hands.emulator_capture import WEBXR_NAMES
from xrapp.formats.markers.files import read_trial
from xrapp.net.keys import load_key
from xrapp.recording.sources import read_frames
from xrapp.stage.alignment import load_alignment
from xrapp.world.scene_file import read_scene
from xrapp_drivers.simulator.script import read_script


class Format(NamedTuple):
    suffix: str
    text: str
    read: Callable[[Path], object]
    separator: str = ", "
    """What a spreadsheet would turn into semicolons."""


SCENE = """[[wall]]
from = [-2.5, 0.5]
to = [2.5, 0.5]
interact = { id = "SIGN", position = [0.5, 1.5, 0.5] }
[environment]
sky = [0.5, 0.5, 0.5]
floor = "wood"
sun = { intensity = 1.5 }
[[light]]
position = [0.5, 2.5, 0.5]
cone = 40.5
[[decor]]
position = [0.5, 1.5, 0.5]
[[table]]
position = [1.5, 2.5]
[[mirror]]
position = [3.5, 0.5]
heading = 90
[[prop]]
id = "CUBE"
shape = "sphere"
position = [0.5, 1.5, 0.5]
[[door]]
id = "@"
position = [0.5, 4.5]
hinge = "right"
[[button]]
id = "BELL"
position = [1.5, 1.5, 4.5]
link = "@"
[[beam]]
id = "BAR"
position = [0.5, 7.5]
[[start]]
position = [0.5, 2.5]
[[character]]
name = "ANN"
position = [2.5, 2.5]
visits = ["@"]
"""
SCRIPT = """start = [0.5, 1.5]
repeat = 2
[[step]]
seconds = 0.5
move = [0.5, 1.5]
mark = "@"
head = { look = [10.5, 5.5] }
[step.left]
position = [0.5, 1.5, 0.5]
pose = "pinch"
"""
MODEL = """version = 1
name = "ARM"
[[segment]]
name = "@"
[[segment]]
name = "LOWER"
parent = "@"
offset = [0.5, 0.5, 0.5]
angles = [{ name = "A", axis = [1, 0, 0], range = [-10.5, 90] }, { name = "B", axis = [0, 1, 0] }]
[[marker]]
name = "TIP"
segment = "lower"
weight = 1.5
[[coupling]]
angle = "a"
driver = "b"
ratio = 0.5
[[sole]]
name = "HEEL"
segment = "@"
"""
TASK = {
    "units": "cm",
    "segments": [{"name": "@", "dofs": [{"name": "A", "axis": [0, 0, 1], "range": [-1.5, 1.5]}]}],
    "markers": [{"name": "TIP", "segment": "@", "offset": [10.5, 0, 0]}],
}
NAME_MAP = 'version = 1.0\nname = "LAB"\nbase = "plug-in-gait"\n[names]\nLASI = "@"\n'
SIDECAR = """units = "cm"
floor = 0.5
[joints]
leftFoot = "@"
[[animation]]
name = "WALK"
drop = [[0.5, 1.5]]
planted = { left = [[0.5, 1.5]] }
tag = [{ name = "SLOW", start = 0.5 }]
contact = [{ kind = "push", joint = "leftHand" }]
"""
ALIGNMENT = """version = 1
position = [1.5, 0.5, 2.5]
rotation = [0.0, 0.6, 0.0, 0.8]
delay = 0.04
[body]
name = "@"
position = [0.05, 0.05, 0.05]
rotation = [0, 0, 0, 1]
"""
BVH = """HIERARCHY
ROOT @
{
  OFFSET 0 90.5 0
  CHANNELS 4 Yposition Zrotation Xrotation Yrotation
  End Site
  {
    OFFSET 10.5 0 0
  }
}
MOTION
Frames: 2
Frame Time: 0.033333
91.5 0 0 0
91.5 90 0 45.5
"""
_POSE = [0.5, 1.5, 0.5, 0, 0, 0, 1]
_HAND = {"root_position": _POSE[:3], "root_rotation": _POSE[3:], "bone_rotations": [_POSE[3:]] * 19}
OVR_LINES = "# @\n" + "".join(json.dumps({"t": t, "left": _HAND}) + "\n" for t in (0.5, 0.75))
_JOINTS = [value for n in range(25) for value in (0, 0, -n / 100, 0, 0, 0, 1, 0.01)]
CAPTURE = {
    "schema": [[0, {"handedness": "left", "hasHand": True, "jointSequence": WEBXR_NAMES, "note": "@"}]],
    "frames": [[ms, *_POSE, [0, *_POSE, _JOINTS]] for ms in (0.5, 11.5)],
}
_KEYS = np.array([0, 0.1, 0, 0, 0, 1, 2, 3], "<f4").tobytes()
GLTF = {
    "asset": {"version": "2.0"},
    "nodes": [{"name": "@", "children": [1]}, {"translation": [0.5, 0, 0]}],
    "skins": [{"joints": [0, 1]}],
    "buffers": [{"uri": "data:;base64," + base64.b64encode(_KEYS).decode(), "byteLength": 32}],
    "bufferViews": [{"buffer": 0, "byteLength": 32}],
    "accessors": [
        {"bufferView": 0, "componentType": 5126, "count": 2, "type": "SCALAR"},
        {"bufferView": 0, "byteOffset": 8, "componentType": 5126, "count": 2, "type": "VEC3"},
    ],
    "animations": [
        {
            "samplers": [{"input": 0, "output": 1}],
            "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}],
        }
    ],
}


def _json(document):
    return json.dumps(document).replace(", {", ",\n{").replace(', "', ',\n"') + "\n"


def _motion(take):
    return take.names, take.rate, take.positions.tolist()


def _frames(path):
    return [
        (frame.time, frame.head, frame.hands[0] and frame.hands[0].joints.tolist())
        for frame in read_frames(path)
    ]


def _trial_text(rows, separator):
    return joined(rows, separator).replace("Épaule", "@").replace("膝の", "")


FORMATS = {
    "scene": Format(".toml", SCENE, read_scene),
    "script": Format(".toml", SCRIPT, lambda path: replace(read_script(path), name="")),
    "model": Format(".toml", MODEL, load_model),
    "gait task": Format(".json", _json(TASK), lambda path: replace(load_model(path), name="")),
    "name map": Format(".toml", NAME_MAP, lambda path: load_model(path).marker_names),
    "sidecar": Format(".toml", SIDECAR, lambda p: replace(read_sidecar(p.with_suffix(".bvh")), path=None)),
    "alignment": Format(".toml", ALIGNMENT, load_alignment),
    "room key": Format(".txt", "# @\nxrapp-key-" + "5e" * 32 + "\n", load_key),
    "BVH": Format(".bvh", BVH, lambda path: _motion(read_bvh(path)), " "),
    "glTF": Format(".gltf", _json(GLTF), lambda path: _motion(read_gltf_takes(path)[0])),
    "OVR lines": Format(".jsonl", OVR_LINES, _frames),
    "emulator capture": Format(".json", _json(CAPTURE), _frames),
    **{
        name: Format(Path(name).suffix, _trial_text(rows, mark), lambda path: _motion(read_trial(path)), mark)
        for name, (mark, rows) in TEXTS.items()
    },
}
