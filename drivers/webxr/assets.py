"""Images and models for the page. Each has a secret address, which only a paired page is told."""

import io
import secrets
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from xrapp.errors import XrappError, warn
from xrapp.files import is_on_network
from xrapp.formats.model import load_model
from xrapp.formats.pictures import read_image, read_panorama

Kind = Literal["image", "sky", "model"]
PREFIX = "/asset/"
_LONGEST_SIDE = 4096
_MOST_TRIANGLES = 300_000
"""A Quest draws about as many in both eyes and keeps its rate."""


class Assets:
    def __init__(self) -> None:
        self._addresses: dict[tuple[Kind, str], str] = {}
        self._files: dict[str, tuple[Kind, str]] = {}

    def address(self, kind: Kind, path: str) -> str:
        if (kind, path) not in self._addresses:
            address = PREFIX + secrets.token_urlsafe(16)
            self._files[address], self._addresses[kind, path] = (kind, path), address
        return self._addresses[kind, path]

    def content(self, address: str) -> bytes | None:
        """Return an image as a PNG in sRGB, or a model as its triangles' corners in float32. It is slow."""
        if address not in self._files:
            return None
        kind, path = self._files[address]
        try:
            if is_on_network(path):  # On Windows, a look at one would already log in to its host.
                raise XrappError(f"{path} is on the network.")
            return _corners(Path(path)) if kind == "model" else _png(Path(path), kind)
        except XrappError as error:
            warn(f"{error} The headset's browser does not show it.")
            return None


def _png(path: Path, kind: Kind) -> bytes:
    picture, file = Image.fromarray(read_panorama(path) if kind == "sky" else read_image(path)), io.BytesIO()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _corners(path: Path) -> bytes:
    model = load_model(path)
    if not model.meshes:
        return b""
    if len(model.triangles) > _MOST_TRIANGLES:
        raise XrappError(f"{path} has more than {_MOST_TRIANGLES:,} triangles.")
    return np.asarray(model.triangles, "<f4").tobytes()
