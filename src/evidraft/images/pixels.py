"""An image file as a viewer would show it."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from evidraft.errors import ImageError

BLANK_RANGE = 4  # grey levels of 255: JPEG noise on an even field stays within this


def read_image(path: Path) -> Image.Image:
    """The picture in 8-bit RGB. Raises ImageError for a missing, unreadable or blank one."""
    try:
        with Image.open(path) as opened:
            picture = _to_rgb(ImageOps.exif_transpose(opened))
    except UnidentifiedImageError:
        raise ImageError(f"{path}: not a PNG or JPEG image") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ImageError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if np.ptp(np.asarray(picture.convert("L"))) <= BLANK_RANGE:
        raise ImageError(f"{path}: the image is blank")
    return picture


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}") from None


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # more than 8 bits, which Pillow's own conversion would clip
        values = np.asarray(picture, dtype=np.float32)
        picture = Image.fromarray(np.rint((values - values.min()) * 255 / (np.ptp(values) or 1)).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
    return picture.convert("RGB")
