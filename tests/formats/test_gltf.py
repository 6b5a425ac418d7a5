import base64
import contextlib
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from requirements import need_module
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

from xrapp.errors import XrappError, XrappWarning
from xrapp.formats.gltf.animations import read_animations
from xrapp.formats.gltf.builder import Builder
from xrapp.formats.gltf.document import read_document
from xrapp.formats.gltf.meshes import read_parts
from xrapp.formats.gltf.nodes import read_nodes
from xrapp.formats.model import load_model
from xrapp.spatial import quat

SQUARE = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)], "<f4")


def square():
    """Return a builder that holds one square, and its primitive."""
    builder = Builder()
    primitive = {"attributes": {"POSITION": builder.accessor(SQUARE)}, "mode": 5}
    builder.add("nodes", {"mesh": builder.add("meshes", {"primitives": [primitive]})})
    return builder, primitive


def written(builder, folder):
    builder.write(folder / "a.glb")
    return folder / "a.glb"


def as_text(folder, uri, name="a.gltf"):
    root = square()[0].root | {"buffers": [{"uri": uri, "byteLength": SQUARE.nbytes}]}
    (folder / name).write_text(json.dumps(root, indent=1))
    return folder / name


def faces(mesh):
    a, b, c = mesh.vertices[mesh.triangles.T]
    return quat.normalize(np.cross(b - a, c - a))


def test_real_meshes_match_an_independent_reader(data):
    trimesh = need_module("trimesh")
    path = data / "models/cesium_man.gltf"
    document = read_document(path)
    (part,), (theirs,) = (
        read_parts(document, read_nodes(document)),
        trimesh.load(path, process=False).geometry.values(),
    )
    np.testing.assert_array_equal(part.mesh.vertices, theirs.vertices)
    np.testing.assert_array_equal(part.mesh.triangles, theirs.faces)
    np.testing.assert_array_equal(
        part.mesh.material.colour_map.picture.pixels, theirs.visual.material.baseColorTexture.convert("RGBA")
    )


def test_a_model_takes_its_nodes_transforms_and_stays_outside_out_in_a_mirror(tmp_path):
    builder, _ = square()
    builder.root["nodes"][0] |= {"scale": [2, 1, -1], "rotation": [0, 0, 0.5**0.5, 0.5**0.5]}
    builder.add("nodes", {"children": [0], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5, 6, 7, 1]})
    builder.add("nodes", {"mesh": 0, "name": "in no scene"})
    builder.add("scenes", {"nodes": [1]})
    (mesh,) = load_model(written(builder, tmp_path)).meshes
    np.testing.assert_allclose(mesh.vertices, [(5, 6, 7), (5, 8, 7), (4, 6, 7), (4, 8, 7)], atol=1e-9)
    np.testing.assert_allclose([*faces(mesh), *mesh.normals], [(0, 0, -1)] * 6, atol=1e-9)
    assert not mesh.joints.any()


def test_strided_normalised_and_sparse_accessors(tmp_path):
    builder, primitive = square()
    rows = np.zeros((4, 6), "<i2")
    rows[:, 2:5] = SQUARE * -32768
    sparse = {
        "count": 1,
        "indices": {"bufferView": builder.view(bytes([3])), "componentType": 5121},
        "values": {"bufferView": builder.view(np.array([0, 0, 32767], "<i2").tobytes())},
    }
    accessor = {"bufferView": builder.view(rows.tobytes(), byteStride=12), "byteOffset": 4, "count": 4}
    accessor |= {"componentType": 5122, "type": "VEC3", "normalized": True, "sparse": sparse}
    primitive["attributes"]["POSITION"] = builder.add("accessors", accessor)
    (mesh,) = load_model(written(builder, tmp_path)).meshes
    np.testing.assert_array_equal(mesh.vertices, [*-SQUARE[:3], (0, 0, 1)])


def test_the_strongest_four_of_eight_weights_are_kept(tmp_path):
    builder, primitive = square()
    builder.root["nodes"][0]["skin"] = builder.add(
        "skins", {"joints": [builder.add("nodes", {}) for _ in range(8)]}
    )
    for n, weights in enumerate([(0.3, 0.01, 0.02, 0.2), (0.03, 0.25, 0.04, 0.15)]):
        primitive["attributes"][f"JOINTS_{n}"] = builder.accessor([np.arange(4) + 4 * n] * 4, "u1")
        primitive["attributes"][f"WEIGHTS_{n}"] = builder.accessor([weights] * 4)
    document = read_document(written(builder, tmp_path))
    (part,) = read_parts(document, read_nodes(document))
    assert part.mesh.joints[0].tolist() == [0, 5, 3, 7]
    np.testing.assert_allclose(part.mesh.weights[0], np.array([0.3, 0.25, 0.2, 0.15]) / 0.9, rtol=1e-6)


def textured(image=None):
    builder, primitive = square()
    picture = io.BytesIO()
    Image.new("RGB", (2, 1), (10, 20, 30)).save(picture, "PNG")
    source = builder.add("images", image or {"bufferView": builder.view(picture.getvalue())})
    use = {"index": builder.add("textures", {"source": source}), "texCoord": 1}
    use["extensions"] = {"KHR_texture_transform": {"offset": [0.5, 0], "scale": [2, 3]}}
    base = {"baseColorFactor": [0.1, 0.2, 0.3, 1], "baseColorTexture": use}
    primitive["material"] = builder.add("materials", {"pbrMetallicRoughness": base, "alphaMode": "MASK"})
    primitive["attributes"] |= {
        "TEXCOORD_1": builder.accessor(SQUARE[:, :2]),
        "COLOR_0": builder.accessor(SQUARE),
    }
    return builder


def test_colours_and_textures(tmp_path):
    (mesh,) = load_model(written(textured(), tmp_path)).meshes
    material, texture = mesh.material, mesh.material.colour_map
    assert (material.colour, material.alpha_mode) == ((0.1, 0.2, 0.3, 1), "MASK")
    assert texture.picture.pixels.tolist() == [[[10, 20, 30, 255]] * 2]
    assert texture.transform == ((2, 0, 0.5), (0, 3, 0))
    np.testing.assert_array_equal(mesh.uvs, SQUARE[:, :2])
    np.testing.assert_array_equal(mesh.colours, SQUARE)


@pytest.mark.parametrize("image", [{"uri": "lost.png"}, {"uri": "../outside.png"}, {"bufferView": 0}])
def test_a_texture_that_cannot_be_had_only_warns(tmp_path, image):
    Image.new("RGB", (1, 1)).save(tmp_path / "outside.png")
    with pytest.warns(XrappWarning, match="drawn without"):
        (mesh,) = load_model(written(textured(image), tmp_path / "model")).meshes
    assert mesh.material.colour_map is None


def test_the_three_interpolations_match_scipy(tmp_path):
    builder, _ = square()
    keys, times = np.array([0.5, 1.0, 3.0]), np.linspace(0, 4, 33)
    turns = Rotation.random(3, random_state=2)
    values, slopes = np.random.default_rng(0).normal(size=(2, 3, 3))
    tracks = {
        ("rotation", "LINEAR"): turns.as_quat() * [[1], [-1], [1]],
        ("translation", "CUBICSPLINE"): np.stack([slopes, values, slopes], axis=1).reshape(-1, 3),
        ("scale", "STEP"): values,
    }
    samplers = [
        {"input": builder.accessor(keys), "output": builder.accessor(rows), "interpolation": how}
        for (_, how), rows in tracks.items()
    ]
    channels = [{"sampler": n, "target": {"node": 0, "path": path}} for n, (path, _) in enumerate(tracks)]
    builder.add("animations", {"samplers": samplers, "channels": channels})
    document = read_document(written(builder, tmp_path))
    (animation,) = read_animations(document)
    translations, rotations, scales = (each[:, 0] for each in animation.sample(read_nodes(document), times))
    within = times.clip(0.5, 3)
    assert (animation.start, animation.end) == (0.5, 3.0)
    assert quat.angle_between(rotations, Slerp(keys, turns)(within).as_quat()).max() < 1e-6
    np.testing.assert_allclose(translations, CubicHermiteSpline(keys, values, slopes)(within), atol=1e-6)
    np.testing.assert_allclose(scales, values[(times >= 1).astype(int) + (times >= 3)], atol=1e-6)


@pytest.mark.parametrize(
    "uri", ["部品/é a.bin", "%E9%83%A8%E5%93%81/%C3%A9%20a.bin", "部品\\é a.bin", "部品/É A.BIN", "data"]
)
def test_buffers_come_from_files_and_data_uris(tmp_path, uri):
    (tmp_path / "部品").mkdir()
    (tmp_path / "部品" / "é a.bin").write_bytes(SQUARE.tobytes())
    if uri == "data":
        uri = "data:application/octet-stream;base64," + base64.b64encode(SQUARE.tobytes()).decode()
    path = as_text(tmp_path, uri)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    np.testing.assert_array_equal(load_model(path).meshes[0].vertices, SQUARE)


@pytest.mark.parametrize(
    "uri", ["../a.bin", "..\\a.bin", "%2e%2e/a.bin", "{full}", "{url}", "C:/a.bin", "link"]
)
def test_nothing_is_read_from_outside_the_folder(tmp_path, uri):
    outside, folder = tmp_path / "a.bin", tmp_path / "model"
    outside.write_bytes(SQUARE.tobytes())
    folder.mkdir()
    if uri == "link":
        try:
            (folder / "link").symlink_to(outside)
        except OSError:
            pytest.skip("this account cannot make links")
    with pytest.raises(XrappError, match="outside its folder"):
        load_model(as_text(folder, uri.format(full=outside, url=outside.as_uri())))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"extensionsRequired": ["ACME_voxels"]}, "ACME_voxels"),
        ({"asset": {"version": "1.0"}}, "glTF 2.0"),
        ({"nodes": [{"children": [1]}, {"children": [0]}]}, "cycle"),
        ({"nodes": [{"children": [2]}, {"children": [2]}, {}]}, "two parents"),
        ({"nodes": [{"mesh": -1}]}, r"meshes\[-1\]"),
        ({"nodes": [{}]}, "no triangles"),
        ({"accessors": [{"count": 10**11, "componentType": 5126, "type": "VEC3"}]}, "claims"),
        (
            {"accessors": [{"bufferView": 0, "count": 5, "componentType": 5126, "type": "VEC3"}]},
            "does not fit",
        ),
    ],
)
def test_refusals_name_the_cause(tmp_path, change, message):
    builder, _ = square()
    builder.root |= change
    with pytest.raises(XrappError, match=message):
        load_model(written(builder, tmp_path))


@pytest.mark.parametrize("count, message", [(10**11, "limit"), (10**8, "stores none")])
def test_a_huge_count_is_refused_before_it_is_allocated(tmp_path, count, message):
    builder, primitive = square()
    primitive["indices"] = builder.add("accessors", {"count": count, "componentType": 5125, "type": "SCALAR"})
    with pytest.raises(XrappError, match=message):
        load_model(written(builder, tmp_path))


def test_an_index_may_have_a_decimal_point(tmp_path):
    builder, _ = square()
    builder.root["nodes"][0]["mesh"] = 0.0
    np.testing.assert_array_equal(load_model(written(builder, tmp_path)).meshes[0].vertices, SQUARE)


def test_deep_nesting_is_refused(tmp_path):
    (tmp_path / "a.gltf").write_text("[" * 100_000)
    with pytest.raises(XrappError, match="no glTF"):
        load_model(tmp_path / "a.gltf")


@pytest.mark.filterwarnings("ignore::xrapp.errors.XrappWarning")
@given(st.floats(0, 0.999), st.binary(min_size=1, max_size=4))
def test_a_cut_file_is_refused_and_an_altered_one_never_crashes(tmp_path, share, junk):
    path = written(textured(), tmp_path)
    content = path.read_bytes()
    at = int(share * len(content))
    path.write_bytes(content[:at])
    with pytest.raises(XrappError):
        load_model(path)
    path.write_bytes(content[:at] + junk + content[at + len(junk) :])
    with contextlib.suppress(XrappError):
        assert np.isfinite(load_model(path).meshes[0].vertices).all()
