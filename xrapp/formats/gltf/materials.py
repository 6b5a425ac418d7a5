"""The part of a glTF material that xrapp draws: base colour, its texture, cut-outs and sidedness."""

import io
import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError, warn
from xrapp.formats.gltf.document import Document, Json, count_of
from xrapp.spatial.types import Floats

MAX_IMAGE_PIXELS = 8192 * 8192
TEXTURE_SIDE = 4096
"""Larger pictures are shrunk to this."""


@dataclass(frozen=True, slots=True, eq=False)
class Material:
    """See `SkinnedMesh` for the fields that it shares."""

    colour: tuple[float, float, float, float] = (0.8, 0.8, 0.8, 1.0)
    texture: NDArray[np.uint8] | None = None
    uv_set: int = 0
    uv_transform: Floats = field(default_factory=lambda: np.eye(2, 3))
    """(2, 3): acts on u, v, 1."""
    alpha_cutoff: float = 0.0
    double_sided: bool = False


class Materials:
    """Reads a file's materials, and decodes each picture once. Use it inside `Document.checking`."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._pictures: dict[int, NDArray[np.uint8] | None] = {}

    def read(self, index: object) -> Material:
        entry = self._document.item("materials", index)
        if glossy := entry.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
            factor, use = glossy.get("diffuseFactor"), glossy.get("diffuseTexture", {})
        else:
            metallic = entry.get("pbrMetallicRoughness", {})
            factor, use = metallic.get("baseColorFactor"), metallic.get("baseColorTexture", {})
        red, green, blue, alpha = np.nan_to_num(np.array(factor or (1, 1, 1, 1), float)).clip(0, 1).tolist()
        mode = entry.get("alphaMode", "OPAQUE")
        # Nothing is blended, so a blended surface becomes a cut-out: right for hair, lashes and irises.
        cutoff = {"MASK": float(entry.get("alphaCutoff", 0.5)), "BLEND": 0.4}.get(mode, 0.0)
        moved = use.get("extensions", {}).get("KHR_texture_transform", {})
        return Material(
            (red, green, blue, alpha if cutoff else 1.0),
            self._texture(use["index"]) if "index" in use else None,
            count_of(moved, "texCoord", count_of(use, "texCoord", 0)),
            _uv_transform(moved),
            cutoff,
            bool(entry.get("doubleSided")),
        )

    def _texture(self, index: object) -> NDArray[np.uint8] | None:
        texture = self._document.item("textures", index)
        sources = [
            each["source"] for each in (texture, *texture.get("extensions", {}).values()) if "source" in each
        ]
        if not sources:
            return None
        source = self._document.index("images", sources[0])
        if source not in self._pictures:
            self._pictures[source] = self._decode(source)
        return self._pictures[source]

    def _decode(self, index: int) -> NDArray[np.uint8] | None:
        """A model is still of use without a picture, so a missing or unreadable one only warns."""
        from PIL import Image

        document = self._document
        image = document.item("images", index)
        try:
            content = document.fetch(image["uri"]) if "uri" in image else document.view(image["bufferView"])
            with Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "WEBP")) as picture:
                if picture.width * picture.height > MAX_IMAGE_PIXELS:
                    raise Image.DecompressionBombError
                document.reserve(picture.width * picture.height * 4)
                coloured = picture.convert("RGBA")
            coloured.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE))
            return np.array(coloured)
        except XrappError as error:
            warn(f"{error} It is drawn without that texture.")
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            warn(
                f"{document.path} is drawn without its image {index}, which is damaged, larger than "
                "8192 x 8192, or not PNG, JPEG or WebP."
            )
        return None


def _uv_transform(extension: Json) -> Floats:
    (u, v), (width, height) = extension.get("offset", (0, 0)), extension.get("scale", (1, 1))
    cos, sin = math.cos(extension.get("rotation", 0)), math.sin(extension.get("rotation", 0))
    return np.array([[cos * width, sin * height, u], [-sin * width, cos * height, v]], float)
