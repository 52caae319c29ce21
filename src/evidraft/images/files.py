"""Image files before they are decoded: how a view is named, which kind a file is, and how large it may be."""

import re
from pathlib import Path

from evidraft.errors import ImageError

MOST_PIXELS = 80_000_000  # in one frame; a large mammogram has 24 million
MOST_FRAMES = 20_000  # an ultrasound loop has hundreds, and a functional MR run thousands
MOST_BYTES = 4 * 2**30  # DICOM's own bound on uncompressed pixel data

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")

_FRAME = re.compile(r"(.+)#frame=([1-9]\d{0,8})")
# A data set stored without its preamble opens with a low element of group 2 or 8, in either byte order.
_BARE_DICOM = re.compile(rb"[\x02\x08]\x00[\x00-\x18]\x00|\x00\x08\x00[\x00-\x18]")


def view_of(file: Path, frame: int | None) -> Path:
    """A view is a file, or one frame of it, counted from 1 as DICOM does: `loop.dcm#frame=12`."""
    return file.with_name(f"{file.name}#frame={frame}") if frame else file


def file_and_frame(view: Path) -> tuple[Path, int | None]:
    named = _FRAME.fullmatch(view.name)
    return (view.with_name(named[1]), int(named[2])) if named else (view, None)


def is_dicom(file: Path) -> bool:
    """By content, since DICOM files often have no extension."""
    require_file(file)
    try:
        with file.open("rb") as opened:
            start = opened.read(132)
    except OSError as error:
        raise ImageError(f"{file}: {error.strerror}") from None
    return start[128:] == b"DICM" or bool(_BARE_DICOM.match(start))


def require_file(file: Path) -> None:
    try:
        size = file.stat().st_size
    except (OSError, ValueError) as error:
        raise ImageError(f"{file}: {getattr(error, 'strerror', error)}") from None
    if not file.is_file():
        raise ImageError(f"{file}: not an image file, nor a folder with one readable DICOM study")
    if size > MOST_BYTES:
        raise ImageError(f"{file}: the file is over the limit of {MOST_BYTES // 2**30} GiB")


def require_size(name: object, width: int, height: int, frames: int = 1) -> None:
    if width * height > MOST_PIXELS:
        raise ImageError(f"{name}: {width} x {height} pixels is over the limit of {MOST_PIXELS:,}")
    if frames > MOST_FRAMES:
        raise ImageError(f"{name}: {frames:,} frames is over the limit of {MOST_FRAMES:,}")
