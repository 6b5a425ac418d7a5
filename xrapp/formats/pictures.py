"""Images as pixels: PNG, JPEG, WebP, AVIF and KTX2."""

import io
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError
from xrapp.files import check_readable, read_bytes

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 16384 * 8192
_MAX_FILE_BYTES = 1 << 30
_IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "BMP", "TIFF", "GIF")
_KTX2 = b"\xabKTX 20"


def decode_picture(content: bytes, longest_side: int) -> NDArray[np.uint8]:
    """Return RGBA (H, W, 4), shrunk to `longest_side`. Raise ValueError with the cause if there is none."""
    from PIL import Image

    try:
        if content.startswith(_KTX2):
            import opengl_basisu

            texture = opengl_basisu.open(content)
            _check_size(texture.width, texture.height)
            picture = Image.fromarray(texture.transcode(opengl_basisu.Target.RGBA8).data)
        else:
            picture = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "WEBP", "AVIF"))
            _check_size(*picture.size)
        picture = _eight_bit(picture).convert("RGBA")
    except (OSError, SyntaxError, KeyError, Image.DecompressionBombError):
        raise ValueError("it is damaged, or is not PNG, JPEG, WebP, AVIF or KTX2") from None
    picture.thumbnail((longest_side, longest_side))
    return np.array(picture)


def read_panorama(path: Path) -> NDArray[np.uint8]:
    """Return an equirectangular picture as RGBA (H, W, 4). The last few are kept, to be shown again."""
    check_readable(path)
    return _read_panorama(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _read_panorama(path: Path, changed: int) -> NDArray[np.uint8]:
    try:
        return decode_picture(read_bytes(path, _MAX_FILE_BYTES), 16384)
    except ValueError as error:
        raise XrappError(f"{path} cannot be the sky: {error}. Save the panorama as a JPEG.") from None


def read_image(path: Path) -> NDArray[np.uint8]:
    """Return a picture as a viewer shows it, upright and in sRGB, as RGBA (H, W, 4)."""
    from PIL import Image, ImageCms, ImageOps

    content = read_bytes(path, _MAX_FILE_BYTES)
    try:
        opened = Image.open(io.BytesIO(content), formats=_IMAGE_FORMATS)
        _check_size(*opened.size)
        picture = _eight_bit(ImageOps.exif_transpose(opened))
        pixels = np.array(picture.convert("RGBA"))
        if profile := opened.info.get("icc_profile"):
            mode = {"L": "L", "LA": "L", "CMYK": "CMYK"}.get(picture.mode, "RGB")
            source, target = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            pixels[..., :3] = ImageCms.profileToProfile(
                picture.convert(mode), source, target, outputMode="RGB"
            )
    except ImageCms.PyCMSError:
        raise XrappError(f"{path} has a colour profile that cannot be read. Save it again in sRGB.") from None
    except (OSError, SyntaxError, KeyError, Image.DecompressionBombError):
        kinds = ", ".join(_IMAGE_FORMATS)
        raise XrappError(f"{path} cannot be shown: it is damaged, or none of {kinds}.") from None
    except ValueError as error:
        raise XrappError(f"{path} cannot be shown: {error}.") from None
    return pixels


def _eight_bit(picture: "Image") -> "Image":
    """Pillow would clip 16-bit grey, where it scales 16-bit colour."""
    from PIL import Image

    if not picture.mode.startswith("I"):
        return picture
    return Image.fromarray(((np.asarray(picture, np.uint32) + 128) // 257).astype(np.uint8))


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError("it has more pixels than 16384 x 8192")
