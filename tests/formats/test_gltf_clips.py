import base64
import json

import numpy as np
import pytest
from rigs import SCHEMES, walk

from xrapp.errors import XrappError
from xrapp.formats.clips.files import read_clips
from xrapp.motion.bake.on_the_spot import belt_velocity
from xrapp.rig import humanoid, kinematics
from xrapp.spatial import quat


def write_gltf(path, clip, animations=("walk",), **more):
    """Write a clip without a skin, in centimetres under a node that scales it, as Mixamo's files are."""
    content, accessors = bytearray(), []

    def accessor(values, kind):
        accessors.append(
            {
                "bufferView": 0,
                "byteOffset": len(content),
                "componentType": 5126,
                "count": len(values),
                "type": kind,
            }
        )
        content.extend(np.asarray(values, "<f4").tobytes())
        return len(accessors) - 1

    times = accessor(np.arange(len(clip)) / clip.rate, "SCALAR")
    local = kinematics.local_rotations(humanoid.PARENTS, clip.rotations)
    tracks = [(joint, "rotation", accessor(local[:, joint], "VEC4")) for joint in range(22)]
    tracks.append((0, "translation", accessor(clip.hips * 100, "VEC3")))
    animation = {
        "samplers": [{"input": times, "output": output} for _, _, output in tracks],
        "channels": [
            {"sampler": n, "target": {"node": node, "path": kind}} for n, (node, kind, _) in enumerate(tracks)
        ],
    }
    nodes = [
        {
            "name": name,
            "translation": list(clip.offsets[joint] * 100),
            "children": np.flatnonzero(joint == humanoid.PARENTS).tolist(),
        }
        for joint, name in enumerate(SCHEMES["mixamo"])
    ]
    root = {
        "asset": {"version": "2.0"},
        "nodes": [*nodes, {"name": "Armature", "scale": [0.01] * 3, "children": [0]}],
        "animations": [{"name": name, **animation} for name in animations],
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": len(content)}],
        "buffers": [
            {
                "byteLength": len(content),
                "uri": "data:application/octet-stream;base64," + base64.b64encode(content).decode(),
            }
        ],
    }
    path.write_text(json.dumps(root | more), encoding="utf-8")
    return path


def test_an_animation_becomes_a_clip_at_its_own_rate(tmp_path):
    (clip,) = read_clips(write_gltf(tmp_path / "stroll.gltf", walk(rate=60.0)))
    assert (clip.name, clip.rate) == ("stroll", 60)
    np.testing.assert_allclose(clip.positions(), walk(rate=60.0).positions(), atol=1e-3)
    assert quat.angle_between(clip.rotations, walk(rate=60.0).rotations).max() < 1e-3


def test_each_of_several_animations_keeps_its_name_and_its_own_tags(tmp_path):
    (tmp_path / "a.toml").write_text('tags = ["all"]\n[[animation]]\nname = "two"\ntags = ["own"]')
    clips = read_clips(write_gltf(tmp_path / "a.gltf", walk(), ("one", "two")))
    assert {clip.name: [tag.name for tag in clip.tags] for clip in clips} == {
        "one": ["all"],
        "two": ["all", "own"],
    }


def test_a_model_without_animation_is_refused(tmp_path):
    with pytest.raises(XrappError, match="has no animation"):
        read_clips(write_gltf(tmp_path / "a.gltf", walk(), ()))


def test_of_real_game_animations_only_the_gaits_walk_on_the_spot(data):
    clips = read_clips(next(data.glob("models/quaternius-ual/*.gltf")))
    belts = {clip.name: belt for clip in clips if (belt := belt_velocity(clip)) is not None}
    gaits = {"Walk_Loop", "Walk_Formal_Loop", "Jog_Fwd_Loop", "Sprint_Loop", "Crouch_Fwd_Loop"}
    assert len(clips) == 46
    assert gaits <= set(belts) <= gaits | {"Push_Loop"}
    np.testing.assert_allclose(belts["Walk_Loop"], (0, 0, 1.05), atol=0.05)


def test_a_real_model_with_turned_axes_stands_upright(data):
    (clip,) = read_clips(data / "models" / "cesium_man.gltf")
    assert clip.positions()[:, humanoid.HEAD, 1].min() > 1.1
    assert belt_velocity(clip) @ quat.rotate(clip.rotations[0, 0], (0, 0, -1)) > 0.5
