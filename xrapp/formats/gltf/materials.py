"""A glTF's materials and their textures, with VRM's MToon in both of its versions."""

import math
from typing import Any, Literal

from xrapp.errors import XrappError, warn
from xrapp.formats.gltf.document import Document, Json, count_of
from xrapp.formats.pictures import decode_picture
from xrapp.rig import material as look
from xrapp.rig.material import Material, Picture, Sampler, Texture, Toon, linear
from xrapp.spatial.types import Vec3

TEXTURE_SIDE = 4096
"""Larger pictures are shrunk to this."""

_BLACK, _WHITE = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
_ALPHA_MODES: dict[str, Literal["MASK", "BLEND"]] = {"MASK": "MASK", "BLEND": "BLEND"}
_WRAPS, _FILTERS = (look.REPEAT, look.CLAMP, look.MIRROR), (look.NEAREST, look.LINEAR, 9984, 9985, 9986)
_UNREAD = {
    "KHR_materials_specular": ("specularTexture", "specularColorTexture"),
    "KHR_materials_pbrSpecularGlossiness": ("specularGlossinessTexture",),
    "VRMC_materials_mtoon": ("shadingShiftTexture", "rimMultiplyTexture"),
}


class Materials:
    """Reads a file's materials, and decodes each picture once. Use it inside `Document.checking`."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._pictures: dict[int, Picture | None] = {}
        self._read: dict[int, tuple[Material, list[int]]] = {}
        self._uv_sets: list[int] = []
        """Those of the material that is being read."""

    def read(self, index: object) -> tuple[Material, list[int]]:
        """Return a material, and which TEXCOORD sets are its first and second. None gives glTF's default."""
        if index is None:
            return Material(metallic=1.0, roughness=1.0), []
        if (number := self._document.index("materials", index)) not in self._read:
            self._uv_sets = []
            self._read[number] = self._material(number), self._uv_sets
        return self._read[number]

    def _material(self, index: int) -> Material:
        entry = self._document.item("materials", index)
        extensions, base = entry.get("extensions", {}), entry.get("pbrMetallicRoughness", {})
        for name, keys in _UNREAD.items():
            self._document.ignored |= {key for key in keys if key in extensions.get(name, {})}
        if (glossy := extensions.get("KHR_materials_pbrSpecularGlossiness")) is not None:
            base = _from_glossiness(glossy)
        older = self._vrm0_properties(index)
        mtoon = extensions.get("VRMC_materials_mtoon", _from_vrm0(older))
        red, green, blue, alpha = _colour(base, "baseColorFactor", (*_WHITE, 1.0))
        material = Material(
            (red, green, blue, alpha),
            self._texture(base, "baseColorTexture"),
            alpha_mode=_ALPHA_MODES.get(entry.get("alphaMode", ""), "OPAQUE"),
            alpha_cutoff=_number(entry, "alphaCutoff", 0.5, high=2),
            double_sided=bool(entry.get("doubleSided")),
        )
        # An MToon material also calls itself unlit, for the readers that lack MToon.
        if mtoon is None and ("KHR_materials_unlit" in extensions or "Unlit" in older.get("shader", "")):
            return material._replace(unlit=True)
        strength = _number(
            extensions.get("KHR_materials_emissive_strength", {}), "emissiveStrength", 1, 0, 1e4
        )
        red, green, blue = (strength * level for level in _colour(entry, "emissiveFactor", _BLACK))
        material = material._replace(
            normal_map=self._texture(entry, "normalTexture"),
            normal_scale=_number(entry.get("normalTexture", {}), "scale", 1, -100, 100),
            emission=(red, green, blue),
            emission_map=self._texture(entry, "emissiveTexture"),
        )
        if mtoon is not None:
            return material._replace(toon=self._toon(mtoon))
        clear, specular = (
            extensions.get(f"KHR_materials_{name}", {}) for name in ("transmission", "specular")
        )
        ior = _number(extensions.get("KHR_materials_ior", {}), "ior", 1.5, high=100)
        gain = _number(specular, "specularFactor", 1) * max(
            _colour(specular, "specularColorFactor", _WHITE, 25)
        )
        return material._replace(
            metallic=_number(base, "metallicFactor", 1),
            roughness=_number(base, "roughnessFactor", 1),
            metal_rough_map=self._texture(base, "metallicRoughnessTexture"),
            reflectance=min(((ior - 1) / (ior + 1)) ** 2 * gain, 1),
            occlusion_map=self._texture(entry, "occlusionTexture"),
            occlusion_strength=_number(entry.get("occlusionTexture", {}), "strength", 1),
            transmission=_number(clear, "transmissionFactor", 0),
            transmission_map=self._texture(clear, "transmissionTexture"),
        )

    def _vrm0_properties(self, index: int) -> Json:
        properties = self._document.root.get("extensions", {}).get("VRM", {}).get("materialProperties", [])
        return properties[index] if index < len(properties) else {}

    def _toon(self, mtoon: Json) -> Toon:
        if mtoon.get("outlineWidthMode", "none") != "none":
            self._document.ignored.add("MToon's outlines")
        return Toon(
            _rgb(mtoon, "shadeColorFactor", _BLACK),
            self._texture(mtoon, "shadeMultiplyTexture"),
            _number(mtoon, "shadingShiftFactor", 0, -2, 2),
            _number(mtoon, "shadingToonyFactor", 0.9),
            _rgb(mtoon, "matcapFactor", _WHITE),
            self._texture(mtoon, "matcapTexture"),
            _rgb(mtoon, "parametricRimColorFactor", _BLACK),
            _number(mtoon, "parametricRimFresnelPowerFactor", 5, high=100),
            _number(mtoon, "parametricRimLiftFactor", 0),
        )

    def _texture(self, entry: Json, key: str) -> Texture | None:
        document, use = self._document, entry.get(key) or {}
        if use.get("index", -1) == -1:
            return None
        texture = document.item("textures", use["index"])
        sources = [e["source"] for e in (texture, *texture.get("extensions", {}).values()) if "source" in e]
        if not sources:
            return None
        if (source := document.index("images", sources[0])) not in self._pictures:
            self._pictures[source] = self._decode(source)
        if (picture := self._pictures[source]) is None:
            return None
        moved = use.get("extensions", {}).get("KHR_texture_transform", {})
        if (uv_set := count_of(moved, "texCoord", count_of(use, "texCoord", 0))) not in self._uv_sets:
            if len(self._uv_sets) == 2:
                document.ignored.add("textures on a material's third UV set")
                return None
            self._uv_sets.append(uv_set)
        sampler = document.item("samplers", texture["sampler"]) if texture.get("sampler", -1) != -1 else {}
        return Texture(picture, _sampler(sampler), uv_set != self._uv_sets[0], _uv_transform(moved))

    def _decode(self, index: int) -> Picture | None:
        """A model is still of use without a picture, so a missing or unreadable one only warns."""
        document = self._document
        image = document.item("images", index)
        try:
            content = document.fetch(image["uri"]) if "uri" in image else document.view(image["bufferView"])
            pixels = decode_picture(bytes(content), TEXTURE_SIDE)
        except XrappError as error:
            warn(f"{error} It is drawn without that texture.")
        except ValueError as error:
            warn(f"{document.path} is drawn without its image {index}: {error}.")
        else:
            document.reserve(pixels.nbytes)
            return Picture(pixels)
        return None


def _number(entry: Json, key: str, default: float, low: float = 0, high: float = 1) -> float:
    value = float(entry.get(key, default))
    return min(max(value, low), high) if math.isfinite(value) else default


def _colour(entry: Json, key: str, default: tuple[float, ...], high: float = 1) -> list[float]:
    return [_number({key: level}, key, 0, high=high) for level in entry.get(key) or default]


def _rgb(entry: Json, key: str, default: Vec3) -> Vec3:
    red, green, blue = _colour(entry, key, default)[:3]
    return red, green, blue


def _sampler(entry: Json) -> Sampler:
    keys = (("wrapS", _WRAPS), ("wrapT", _WRAPS), ("minFilter", _FILTERS), ("magFilter", _FILTERS[:2]))
    return Sampler(
        *(entry[k] if entry.get(k) in known else usual for (k, known), usual in zip(keys, Sampler()))
    )


def _uv_transform(extension: Json) -> tuple[Vec3, Vec3]:
    u, v, width, height = map(float, (*extension.get("offset", (0, 0)), *extension.get("scale", (1, 1))))
    cos, sin = math.cos(extension.get("rotation", 0)), math.sin(extension.get("rotation", 0))
    return (cos * width, sin * height, u), (-sin * width, cos * height, v)


def _from_glossiness(glossy: Json) -> Json:
    """Return the nearest metal and roughness: a strong specular colour on a dark diffuse one is a metal."""
    *diffuse, alpha = _colour(glossy, "diffuseFactor", (*_WHITE, 1.0))
    specular, is_mapped = _colour(glossy, "specularFactor", _WHITE), "specularGlossinessTexture" in glossy
    is_metal = not is_mapped and max(specular) > 0.3 and max(diffuse) < 0.1
    return {
        "baseColorFactor": [*(specular if is_metal else diffuse), alpha],
        "baseColorTexture": None if is_metal else glossy.get("diffuseTexture"),
        "metallicFactor": is_metal,
        "roughnessFactor": 1 - _number(glossy, "glossinessFactor", 1) * (0.4 if is_mapped else 1),
    }


def _from_vrm0(properties: Json) -> Json | None:
    """Return VRM 0.x's MToon under the keys of 1.0, whose lit side is centred on the shift."""
    if properties.get("shader") != "VRM/MToon":
        return None
    floats, vectors, textures = (properties.get(f"{k}Properties", {}) for k in ("float", "vector", "texture"))
    low = _number(floats, "_ShadeShift", 0, -1)
    high = 1 + (low - 1) * _number(floats, "_ShadeToony", 0.9)
    mtoon: dict[str, Any] = {
        "shadeColorFactor": linear(_rgb(vectors, "_ShadeColor", (0.97, 0.81, 0.86))).tolist(),
        "shadingShiftFactor": -(low + high) / 2,
        "shadingToonyFactor": 1 - (high - low) / 2,
        "parametricRimColorFactor": linear(_rgb(vectors, "_RimColor", _BLACK)).tolist(),
        "parametricRimFresnelPowerFactor": floats.get("_RimFresnelPower", 1),
        "parametricRimLiftFactor": floats.get("_RimLift", 0),
        "outlineWidthMode": "some" if floats.get("_OutlineWidthMode") else "none",
    }
    maps = {"shadeMultiplyTexture": "_ShadeTexture", "matcapTexture": "_SphereAdd"}
    return mtoon | {key: {"index": textures[old]} for key, old in maps.items() if old in textures}
