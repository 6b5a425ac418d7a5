"""Compressed meshes and pictures, and what a model is drawn without."""

import contextlib
import struct
import warnings

import DracoPy
import meshopt
import numpy as np
import pytest
from gltf_files import CORNERS, UVS, Panels, material
from hypothesis import given
from hypothesis import strategies as st

from xrapp.errors import XrappError, XrappWarning
from xrapp.formats.clips.sidecar import read_sidecar
from xrapp.formats.gltf.document import read_document
from xrapp.formats.gltf.meshes import read_parts
from xrapp.formats.gltf.nodes import read_nodes
from xrapp.formats.model import load_model
from xrapp.formats.pictures import decode_picture
from xrapp.rig.avatars.surfaces import joined, posed, with_triangles
from xrapp.rig.mesh import MorphTarget, morph_targets, morphed

TRIANGLES = np.array([(0, 1, 2), (0, 2, 3)], np.uint32)


def compressed(how):
    panels = Panels()
    panels.panel(material(texture=panels.texture([[[1, 2, 3]]])), NORMAL=None)
    primitive = panels.root["meshes"][0]["primitives"][0]
    accessors = {name: panels.root["accessors"][index] for name, index in primitive["attributes"].items()}
    panels.root["extensionsRequired"] = panels.root["extensionsUsed"] = [how]
    if "draco" in how:
        packed = DracoPy.encode(CORNERS, TRIANGLES, quantization_bits=16, tex_coord=UVS)
        ids = {each["num_components"]: each["unique_id"] for each in DracoPy.decode(packed).attributes}
        attributes = {"POSITION": ids[3], "TEXCOORD_0": ids[2]}
        primitive["extensions"] = {how: {"bufferView": panels.view(packed), "attributes": attributes}}
        for accessor in (*accessors.values(), panels.root["accessors"][primitive["indices"]]):
            del accessor["bufferView"]
    else:
        rows = meshopt.encode_filter_exp(CORNERS.astype(np.float32), 16)
        view = panels.root["bufferViews"][panels.view(meshopt.encode_gltf_buffer(rows, "ATTRIBUTES"))]
        packed = view | {"count": 4, "byteStride": 12, "mode": "ATTRIBUTES", "filter": "EXPONENTIAL"}
        fallback = {"buffer": 1, "byteLength": 48, "extensions": {how: packed}}
        accessors["POSITION"]["bufferView"] = panels.add("bufferViews", fallback)
    return panels


KINDS = ["KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"]


@pytest.mark.parametrize("how", KINDS)
def test_a_compressed_mesh_is_the_plain_one(tmp_path, how):
    (mesh,) = load_model(compressed(how).saved(tmp_path)).meshes
    a, b, c = mesh.vertices[mesh.triangles.T]
    assert np.allclose(np.cross(b - a, c - a), [(0, 0, 4)] * 2, atol=1e-3)
    assert np.allclose(mesh.uvs, mesh.vertices[:, :2] * (0.5, -0.5) + 0.5, atol=1e-3)


@pytest.mark.filterwarnings("ignore::xrapp.errors.XrappWarning")
@given(st.sampled_from(KINDS), st.integers(4, 150), st.binary(min_size=1, max_size=4))
def test_damaged_compression_never_crashes(tmp_path, how, back, junk):
    compressed(how).write(path := tmp_path / "a.glb")
    content = bytearray(path.read_bytes())
    content[len(content) - back : len(content) - back + len(junk)] = junk
    path.write_bytes(content)
    with contextlib.suppress(XrappError):
        assert np.isfinite(load_model(path).triangles).all()


@pytest.mark.parametrize("name", ["Asian_M_1_Casual", "Black_F_1_Casual"])
def test_valids_avatars_have_their_maps_and_named_morphs(data, name):
    document = read_document(data / f"models/valid/{name}.glb")
    meshes = [part.mesh for part in read_parts(document, read_nodes(document))]
    assert "h_expressions.AE_AA_h" in [target.name for target in morph_targets(meshes)]
    assert meshes[0].material.normal_map and meshes[0].material.colour_map


def test_a_ktx2_picture_is_decoded():
    """Its one block is UASTC's mode for a solid colour."""
    block = (0x17 | int.from_bytes(bytes((10, 120, 230, 200)), "little") << 5).to_bytes(16, "little")
    layout = struct.pack(
        "<IIHH4B4B8BHBB4BII",
        44,
        0,
        2,
        40,
        166,
        1,
        2,
        0,
        3,
        3,
        0,
        0,
        16,
        *[0] * 7,
        0,
        127,
        3,
        *[0] * 5,
        2**32 - 1,
    )
    header = struct.pack("<13I5Q", 0, 1, 4, 4, 0, 0, 1, 1, 0, 104, 44, 0, 0, 0, 0, 160, 16, 16)
    content = (b"\xabKTX 20\xbb\r\n\x1a\n" + header + layout).ljust(160, b"\0") + block
    assert decode_picture(content, 4096).tolist() == [[[10, 120, 230, 200]] * 4] * 4
    with pytest.raises(ValueError):
        decode_picture(content[:100], 4096)


def test_all_that_is_ignored_is_named_in_one_warning(tmp_path):
    panels = Panels()
    for _ in range(3):
        panels.panel(material(extensions={"KHR_materials_sheen": {}}))
    panels.root["meshes"][1]["primitives"][0]["mode"] = 1
    panels.root["extensionsUsed"] = ["KHR_materials_sheen", "KHR_materials_unlit"]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", XrappWarning)
        load_model(panels.saved(tmp_path))
    (warning,) = caught
    assert str(warning.message).endswith(": KHR_materials_sheen, points and lines.")


def test_morphs_keep_their_names_and_effect_when_posed_joined_and_cut(tmp_path):
    panels, random = Panels(), np.random.default_rng(0)
    for _ in range(2):
        panels.panel(material(), targets=random.normal(size=(2, 4, 3)) * [[1], [0], [1], [1]])
    panels.root["meshes"][0] |= {"extras": {"targetNames": ["blink", "smile"]}, "weights": [0, 0.5]}
    document = read_document(panels.saved(tmp_path))
    parts = [part.mesh for part in read_parts(document, read_nodes(document))]
    targets = morph_targets(parts)
    assert targets[:3] == (
        MorphTarget(0, 0, 0, "blink"),
        MorphTarget(0, 0, 1, "smile", 0.5),
        MorphTarget(1, 1, 0, ""),
    )
    weights, matrices = dict(zip(targets, random.random(4))), random.normal(size=(2, 4, 4))

    def reworked(meshes):
        (whole,) = joined(posed(mesh, matrices) for mesh in meshes)
        return with_triangles(whole, whole.triangles[1:])

    before = reworked(morphed(mesh, weights) for mesh in parts)
    assert np.allclose(morphed(reworked(parts), weights).vertices, before.vertices)


def test_a_scene_named_like_its_model_is_no_sidecar_but_a_misspelt_sidecar_is(tmp_path):
    (tmp_path / "room.toml").write_text('[[model]]\nfile = "room.glb"\n[[start]]\nposition = [0, 0]')
    assert read_sidecar(tmp_path / "room.glb").path is None
    (tmp_path / "room.toml").write_text('[joint]\nhips = "Pelvis"')
    with pytest.raises(XrappError, match="joints"):
        read_sidecar(tmp_path / "room.glb")
