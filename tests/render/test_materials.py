"""What Khronos's sample models test, as pixel values on panels that are made here."""

import math
from dataclasses import replace

import numpy as np
import pytest
from gl import look_at
from gltf_files import CORNERS, DARK, NOBODY, UVS, Panels, Studio, material, shot, srgb, unlit

from xrapp.formats.gltf.document import read_document
from xrapp.formats.gltf.meshes import read_parts
from xrapp.formats.gltf.nodes import read_nodes
from xrapp.formats.model import load_model
from xrapp.render.meshes import Batch, paint
from xrapp.rig.light import Light
from xrapp.rig.material import linear
from xrapp.world.scenery import Environment

RED, GREEN, BLUE, WHITE, BLACK = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255] * 3, [0] * 3
FOUR = [[RED, GREEN], [BLUE, WHITE]]
EVEN = DARK._replace(ambient=(0.5, 0.5, 0.5))
EVEN_LIGHT = float(linear(0.5))
MATT = {"KHR_materials_specular": {"specularFactor": 0}}


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    return Studio(tmp_path_factory.mktemp("models"))


def rays(x, y, z, lux=1.0):
    """Return parallel light that comes from this direction."""
    return Light(None, tuple(-np.array([x, y, z]) / math.hypot(x, y, z)), intensity=lux)


def quarters(picture):
    return picture[8::16, 8::16].tolist()


def near(value, within=1.0):
    return pytest.approx(np.broadcast_to(value, 3), abs=within)


@pytest.mark.parametrize("heading", [0.0, 0.7, 2.5, math.pi])
def test_every_unlit_level_reaches_the_picture_from_any_side_in_any_light(studio, heading):
    levels = np.random.default_rng(0).permuted(np.tile(np.arange(256)[:, None], 3), axis=0).reshape(16, 16, 3)
    panels = Panels()
    panels.panel(unlit(texture=panels.texture(levels, {"minFilter": 9728}), doubleSided=True))
    picture = studio.picture(panels, Environment(None), [rays(0, 0, 1, 9)], heading=heading)
    assert {*map(tuple, levels.reshape(-1, 3))} <= {*map(tuple, picture.reshape(-1, 3))}
    grey = unlit((*linear((128 / 255,) * 3), 1), doubleSided=True)
    assert studio.colour(grey, Environment(None), heading=heading).tolist() == [128] * 3


@pytest.mark.parametrize("wrap, beyond", [(10497, [0, 1]), (33071, [1, 1]), (33648, [1, 0])])
def test_samplers_repeat_clamp_and_mirror_each_axis(studio, wrap, beyond):
    for key, shift, axis in (("wrapS", (1, 0), 1), ("wrapT", (0, 1), 0)):
        panels = Panels()
        panels.panel(unlit(texture=panels.texture(FOUR, {key: wrap})), TEXCOORD_0=UVS + shift)
        assert quarters(studio.picture(panels)) == np.take(FOUR, beyond, axis).tolist()


def test_texels_are_mixed_as_light_when_magnified_and_minified(studio):
    for tiles, sampler in ((200, {}), (0, {"magFilter": 9729})):
        panels = Panels()
        texture = panels.texture([[BLACK, WHITE]], sampler)
        panels.panel(unlit(texture=texture), TEXCOORD_0=UVS * tiles + 0.5)
        assert studio.picture(panels)[16, 16] == near(srgb(0.5), 1.5)


def test_a_texture_transform_turns_the_second_uv_set_while_another_map_keeps_the_first(studio):
    panels = Panels()
    moved = {"KHR_texture_transform": {"rotation": math.pi / 2, "offset": [0, 1], "texCoord": 1}}
    mask = panels.texture([[[0, 0, 0, 255], [0, 0, 0, 0]]])
    glow = {"emissiveFactor": [1, 1, 1], "emissiveTexture": panels.texture(FOUR, extensions=moved)}
    panels.panel(material(texture=mask, alphaMode="MASK", **glow), TEXCOORD_1=UVS[:, ::-1])
    # The swapped set, turned anticlockwise, gives (u, 1 - v).
    assert quarters(studio.picture(panels)) == [[BLUE, BLACK], [RED, BLACK]]


def test_sixteen_bit_grey_is_scaled(studio):
    panels = Panels()
    panels.panel(unlit(texture=panels.texture([[100 * 257]], dtype=np.uint16)))
    assert studio.picture(panels)[16, 16].tolist() == [100] * 3


@pytest.mark.parametrize("double_sided", [False, True])
def test_a_back_is_drawn_only_if_double_sided_and_is_then_lit_as_a_front(studio, double_sided):
    look = material(extensions=MATT, doubleSided=double_sided)
    seen = studio.colour(look, lights=[rays(0, 0, 1)], heading=math.pi)
    assert seen == near(srgb(double_sided / math.pi))


@pytest.mark.parametrize(
    "mode, covers",
    [
        ({}, [1, 1, 1, 1]),
        ({"alphaMode": "BLEND"}, [0.2, 0.4, 0.6, 1]),
        ({"alphaMode": "MASK"}, [0, 0, 1, 1]),
        ({"alphaMode": "MASK", "alphaCutoff": 0.25}, [0, 1, 1, 1]),
        ({"alphaMode": "MASK", "alphaCutoff": 0.75}, [0, 0, 0, 1]),
    ],
)
def test_alpha_modes(studio, mode, covers):
    panels = Panels()
    panels.panel(unlit(texture=panels.texture([[[*RED, alpha] for alpha in (51, 102, 153, 255)]]), **mode))
    panels.panel(unlit((0, 0, 1, 1)), {"translation": [0, 0, -0.1]})
    wanted = np.outer(covers, RED) + np.outer(np.subtract(1, covers), BLUE)
    assert studio.picture(panels)[16, 4::8] == pytest.approx(wanted, abs=1)


@pytest.mark.parametrize("heading, wanted", [(0.0, (128, 64, 32)), (math.pi, (32, 64, 128))])
def test_blended_panels_are_drawn_from_far_to_near(studio, heading, wanted):
    panels, blended = Panels(), {"alphaMode": "BLEND", "doubleSided": True}
    panels.panel(unlit((1, 0, 0, 0.5), **blended), {"translation": [0, 0, 0.1]})
    panels.panel(unlit(**blended), {"translation": [0, 0, -0.1]}, COLOR_0=[(0, 0, 1, 0.5)] * 4)
    panels.panel(unlit(texture=panels.texture([[[*GREEN, 128]]]), **blended))
    assert studio.picture(panels, heading=heading)[16, 16] == near(wanted, 1.5)


def test_glass_passes_its_own_colour_of_what_is_behind(studio):
    panels = Panels()
    panels.panel(material((1, 1, 0, 1), extensions={"KHR_materials_transmission": {"transmissionFactor": 1}}))
    panels.panel(unlit(texture=panels.texture(FOUR)), {"translation": [0, 0, -0.1]})
    assert np.abs(np.subtract(quarters(studio.picture(panels)), np.multiply(FOUR, (1, 1, 0)))).max() < 10


@pytest.mark.parametrize("metallic, roughness", [(0, 1.0), (0, 0.5), (1, 0.6), (0.5, 0.8)])
@pytest.mark.parametrize("degrees", [0, 50])
def test_direct_light_follows_the_specifications_formulas(studio, metallic, roughness, degrees):
    base, angle, a2 = np.array([0.8, 0.4, 0.1]), math.radians(degrees), roughness**4
    n_l, n_h = math.cos(angle), math.cos(angle / 2)
    distribution = a2 / (math.pi * (n_h**2 * (a2 - 1) + 1) ** 2)
    specular = distribution / (2 * (n_l + math.sqrt(a2 + (1 - a2) * n_l**2)))
    dielectric = 0.96 * base / math.pi + 0.04 * specular
    wanted = ((1 - metallic) * dielectric + metallic * base * specular) * n_l
    look = material((*base, 1), metallic=metallic, roughness=roughness)
    assert studio.colour(look, lights=[rays(math.sin(angle), 0, n_l)]) == near(srgb(wanted), 1.5)


@pytest.mark.parametrize("metallic", [0, 1])
@pytest.mark.parametrize("roughness", [0, 0.5, 1])
def test_white_neither_gains_nor_loses_light_under_an_even_sky(studio, metallic, roughness):
    assert studio.colour(material(metallic=metallic, roughness=roughness), EVEN) == near(127.5, 1.5)


def test_the_metal_and_roughness_map_has_them_in_blue_and_green(studio):
    panels, colour, light = Panels(), (0.8, 0.4, 0.1, 1), [rays(0, 0, 1, 0.5)]
    look = material(colour, metallic=1)
    look["pbrMetallicRoughness"]["metallicRoughnessTexture"] = panels.texture([[[9, 153, 255], [9, 255, 0]]])
    panels.panel(look)
    found = studio.picture(panels, lights=light)[16, 8::16]
    for pixel, (metallic, roughness) in zip(found, ((1, 0.6), (0, 1))):
        assert pixel == near(studio.colour(material(colour, None, metallic, roughness), lights=light), 1.5)


@pytest.mark.parametrize("has_tangents", [False, True])
@pytest.mark.parametrize("turns, mirrored, back", [(0, 0, 0), (1, 0, 0), (2, 1, 0), (3, 1, 0), (1, 0, 1)])
def test_a_normal_map_bends_as_geometry_does_however_its_uvs_lie(studio, has_tangents, turns, mirrored, back):
    right = np.array([math.cos(turns * math.pi / 2), math.sin(turns * math.pi / 2), 0])
    up = np.cross((0, 0, 1), right) * (-1 if mirrored else 1)
    texel = np.array([190, 160, 235])
    bent = (texel / 127.5 - 1) @ np.array([right, up, (0, 0, 1)])
    mapped, shaped, look = Panels(), Panels(), material(extensions=MATT, doubleSided=True)
    tangents = [(*right, -1 if mirrored else 1)] * 4 if has_tangents else None
    uvs = np.column_stack([CORNERS @ right, -CORNERS @ up])
    mapped.panel(look | {"normalTexture": mapped.texture([[texel]])}, TEXCOORD_0=uvs, TANGENT=tangents)
    shaped.panel(look, NORMAL=[bent] * 4)
    lights = [rays(2, 0, 1)._replace(colour=(1, 0, 0)), rays(0, 2, 1)._replace(colour=(0, 1, 0))]
    found, wanted = (studio.picture(each, lights=lights, heading=back * math.pi) for each in (mapped, shaped))
    assert found[16, 16] == near(wanted[16, 16], 1.5)


def test_a_mesh_without_normals_is_faceted(studio):
    panels = Panels()
    panels.panel(
        material(extensions=MATT), POSITION=CORNERS + [[0], [0], [0], [1]] * np.array([0, 0, 1]), NORMAL=None
    )
    picture = studio.picture(panels, lights=[rays(0, 0, 1)])
    assert picture[18, 14] == near(srgb(1 / math.pi))
    assert picture[14, 18] == near(srgb(1 / math.pi / math.sqrt(1.5)))


def test_occlusion_dims_the_sky_and_not_a_lamp(studio):
    panels = Panels()
    panels.panel(material(extensions=MATT, occlusionTexture=panels.texture([[[0, 255, 255]]], strength=0.75)))
    assert studio.picture(panels, EVEN, [rays(0, 0, 1)])[16, 16] == near(srgb(EVEN_LIGHT / 4 + 1 / math.pi))


def test_emission_shows_in_the_dark_with_its_strength(studio):
    strong = {"KHR_materials_emissive_strength": {"emissiveStrength": 2}}
    look = material(extensions=strong, emissiveFactor=[0.5, 0.25, 0])
    assert studio.colour(look) == near(srgb(np.array([1, 0.5, 0])))


@pytest.mark.parametrize(
    "light, middle, corner",
    [
        ({"type": "directional"}, 1, 1),
        ({"type": "point", "intensity": 4}, 1, (4 / 5.125) ** 1.5),
        ({"type": "point", "intensity": 4, "range": 2.2}, 1 - (2 / 2.2) ** 4, 0),
        ({"type": "spot", "intensity": 4, "spot": {"innerConeAngle": 0.2, "outerConeAngle": 0.3}}, 1, 0),
    ],
)
def test_a_models_lights_shine_from_their_nodes(studio, light, middle, corner):
    panels = Panels()
    panels.panel(material(extensions=MATT))
    panels.root["extensions"] = {"KHR_lights_punctual": {"lights": [light]}}
    panels.add("nodes", {"translation": [0, 0, 2], "extensions": {"KHR_lights_punctual": {"light": 0}}})
    picture = studio.picture(panels, lights=load_model(panels.saved(studio.folder)).pose()[2])
    assert picture[15:17, 15:17].mean() == pytest.approx(srgb(middle / math.pi), abs=1)
    assert picture[3:5, 3:5].mean() == pytest.approx(srgb(corner / math.pi), abs=1)


@pytest.mark.parametrize("version", [0, 1])
def test_mtoon_has_two_tones_and_ignores_vertex_colours(studio, version):
    panels, look = Panels(), unlit((1, 0.5, 0, 1))
    if version:
        look["extensions"]["VRMC_materials_mtoon"] = {"shadeColorFactor": [0, 0, 1]}
    else:
        older = {"shader": "VRM/MToon", "vectorProperties": {"_ShadeColor": [0, 0, 1, 1]}}
        panels.root["extensions"] = {"VRM": {"materialProperties": [older]}}
    panels.panel(look, COLOR_0=np.zeros((4, 3)))
    for z, tone in ((1, (1, 0.5, 0)), (0.3, (1, 0.5, 0)), (-0.3, (0, 0, 1))):
        assert studio.picture(panels, lights=[rays(1, 0, z)])[16, 16] == near(srgb(np.divide(tone, math.pi)))


def test_instances_are_placed_turned_and_mirrored_within_their_node(studio):
    panels = Panels()
    attributes = {
        "TRANSLATION": panels.accessor([(-1, 1, 0), (1, 1, 0), (1, -1, 0)]),
        "ROTATION": panels.accessor([(0, 0, 0, 1), (0, 1, 0, 0), (0, 0, 0, 1)]),
        "SCALE": panels.accessor([(1, 1, 1), (1, 1, 1), (-1, 1, 1)]),
    }
    panels.panel(
        unlit(), {"scale": [0.5] * 3, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}}
    )
    assert quarters(studio.picture(panels)) == [[WHITE, BLACK], [BLACK, WHITE]]


def test_each_instance_of_a_batch_has_its_own_morph_weights(studio, monkeypatch):
    panels, targets = Panels(), [np.full((4, 3), 9.0)] * 17 + [[(1, 0, 0)] * 4, [(0, 1, 0)] * 4]
    panels.panel(unlit(), targets=targets, POSITION=CORNERS / 2 - (0.5, 0.5, 0))
    document = read_document(panels.saved(studio.folder))
    model = tuple(part.mesh for part in read_parts(document, read_nodes(document)))
    slots = [paint((1, 0, 0)), np.eye(4)[None], paint((0, 1, 0)), np.eye(4)[None]]
    batch = Batch(model, slots, 2, morphs=list(np.eye(19)[17:]))
    monkeypatch.setattr(studio.renderer.people, "batches", lambda state: [batch])
    state = replace(NOBODY, scenery=studio.renderer.scenery._replace(environment=DARK, lights=()))
    assert quarters(shot(studio.renderer, state)) == [[GREEN, BLACK], [BLACK, RED]]


def test_many_materials_with_their_own_pictures_share_one_draw_call(studio):
    panels, colours = Panels(), np.random.default_rng(0).integers(256, size=(16, 16, 3))
    for row, column in np.ndindex(16, 16):
        node = {"translation": [(column - 7.5) / 8, (7.5 - row) / 8, 0], "scale": [1 / 16] * 3}
        panels.panel(unlit(texture=panels.texture([[colours[row, column]]])), node)
    assert np.array_equal(studio.picture(panels)[::2, ::2], colours)
    assert len(studio.renderer._moving._draws[-1].calls.passes["mesh"]) == 1


def test_a_smooth_metal_mirrors_the_sky_above_and_the_ground_below(studio):
    look = material(metallic=1, roughness=0)
    sky, ground = (
        studio.colour(look, Environment(None, sun=None), view=look_at((0, y, 3), (0, 0, 0))) for y in (-4, 4)
    )
    assert sky[2] > sky[0] + 15 and ground[0] > ground[2] + 5
