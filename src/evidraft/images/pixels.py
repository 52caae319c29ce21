"""An image file as a viewer would show it."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from evidraft.errors import ImageError
from evidraft.images.files import MOST_PIXELS, file_and_frame, is_dicom, require_file, require_size
from evidraft.images.grey import BLANK_RANGE, Grey, Window, finite
from evidraft.quiet import silenced

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000")  # of the others, EPS would start a program


class BlankError(ImageError):
    """A picture shows nothing. Within a volume, that is no fault."""


def read_image(path: Path) -> Image.Image:
    """The picture in 8-bit RGB. Raises ImageError for a missing, unreadable or blank one."""
    return read_shown(path).convert("RGB")


def read_shown(path: Path) -> Image.Image:
    """As `read_image`, but a grey picture keeps its one channel, which is a third of the work to resize."""
    decoded = _decode(path)
    picture = Image.fromarray(decoded.shown()) if isinstance(decoded, Grey) else decoded
    if np.ptp(np.asarray(picture if picture.mode == "L" else picture.convert("L"))) <= BLANK_RANGE:
        raise BlankError(f"{path}: the image is blank")
    return picture


def read_grey(path: Path) -> Grey | None:
    """A view's values at full bit depth with its default window, for window/level. None for a picture in colour."""
    decoded = _decode(path)
    if isinstance(decoded, Grey):
        return decoded
    channels = np.atleast_3d(np.asarray(decoded))
    return Grey(channels[..., 0], Window.between(0, 255)) if (channels == channels[..., :1]).all() else None


def fault_of(path: Path) -> ImageError | None:
    try:
        read_shown(path)
    except ImageError as error:
        return type(error)(*error.args)  # its traceback and context would keep the pixels in memory
    return None


def file_digest(path: Path) -> str:
    """SHA-256 of the file, followed by the frame's number where the view is one frame of it."""
    file, frame = file_and_frame(path)
    require_file(file)
    try:
        if frame is None:
            return _digest(file)
        status = file.stat()
        return f"{_shared_digest(file, status.st_size, status.st_ctime_ns)}#{frame}"
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}") from None


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


@lru_cache(maxsize=16)
def _shared_digest(file: Path, *_version: int) -> str:
    """The frames of one large file are asked for in turn."""
    return _digest(file)


def _decode(path: Path) -> Grey | Image.Image:
    file, frame = file_and_frame(path)
    if is_dicom(file):
        from evidraft.images.dicom import decode_dicom  # the model code runs without the DICOM libraries

        return decode_dicom(file, frame)
    if frame:
        raise ImageError(f"{path}: only DICOM files have frames")
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory, and then garbles one that is rotated.
        # It also warns of sizes that `require_size` refuses.
        with silenced("Image size"), file.open("rb") as stream, Image.open(stream, formats=FORMATS) as opened:
            require_size(path, *opened.size)
            white_is_zero = (
                opened.format == "TIFF" and opened.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
            )
            return _as_viewed(ImageOps.exif_transpose(opened), white_is_zero)
    except UnidentifiedImageError:
        cause = "not a PNG or JPEG image, nor TIFF or DICOM" if file.stat().st_size else "the file is empty"
        raise ImageError(f"{path}: {cause}") from None
    except Image.DecompressionBombError:
        raise ImageError(f"{path}: the image is over the limit of {MOST_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise ImageError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _as_viewed(picture: Image.Image, white_is_zero: bool) -> Grey | Image.Image:
    if picture.mode.startswith(("I", "F")):  # more than 8 bits, which Pillow would clip, and does not invert
        values = finite(np.asarray(picture))
        return Grey(values, Window.around(values), white_is_zero)
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
    return picture if picture.mode == "L" else picture.convert("RGB")
