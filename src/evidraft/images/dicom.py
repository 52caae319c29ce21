"""A DICOM frame as a viewer shows it: modality transform, VOI transform, then polarity (PS3.4 N.2)."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut, pixel_array

from evidraft.errors import EvidraftError, ImageError
from evidraft.images import lossless_jpeg
from evidraft.images.files import require_size
from evidraft.images.grey import BLANK_RANGE, Grey, Window, finite
from evidraft.quiet import silenced

# pydicom's complaints about a header quote its values, which may identify the patient.
logging.getLogger("pydicom").setLevel(logging.CRITICAL)

# pydicom's first choices, GDCM and the RLE decoder in Rust, end the program on some damaged files.
_PLUGINS = {
    uid.RLELossless: "pydicom",
    **dict.fromkeys((uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit), "pillow"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg"),
}
_PIXEL_ELEMENTS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_UNDEFINED_LENGTH = 0xFFFFFFFF


@contextmanager
def reading(name: object) -> Iterator[None]:
    """pydicom parses a value when it is first used, and a damaged file can make it raise almost anything."""
    try:
        with silenced(module="pydicom"):
            yield
    except EvidraftError:
        raise
    except Exception as error:
        raise ImageError(f"{name}: the DICOM header is truncated or damaged ({type(error).__name__})") from None


def read_dataset(file: Path) -> Dataset:
    """The header. Large values, the pixels among them, stay on disk until they are used."""
    dataset = dcmread(file, defer_size=2**16, force=True)
    if not dataset:  # what pydicom returns when a file ends inside its compressed pixels
        raise ImageError(f"{file}: the file is truncated")
    return dataset


def is_image(dataset: Dataset) -> bool:
    """False for reports, plans, waveforms, spectra and the like."""
    meta = getattr(dataset, "file_meta", {})  # it comes first, so a truncated file still has it
    kind = uid.UID(meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID") or "").name
    return "Image Storage" in kind or ("Rows" in dataset and "Spectroscopy" not in kind)


def frame_count(name: object, dataset: Dataset) -> int:
    """Refuses an image that is over a limit."""
    frames = max(int(number(dataset, "NumberOfFrames") or 1), 1)
    require_size(name, dataset.get("Columns") or 0, dataset.get("Rows") or 0, frames)
    return frames


def text(dataset: Dataset, keyword: str) -> str:
    return str(dataset.get(keyword) or "").strip()


def code(dataset: Dataset, keyword: str) -> str:
    return text(dataset, keyword).upper()


def codes(dataset: Dataset, keyword: str) -> list[str]:
    value = dataset.get(keyword) or []
    return [str(own).strip().upper() for own in (value if isinstance(value, MultiValue | list) else [value])]


def number(dataset: Dataset, keyword: str) -> float | None:
    """An element's first value. One that is empty or no number counts as absent."""
    try:
        value = dataset.get(keyword)
        found = float(value[0] if isinstance(value, MultiValue) else value)
    except TypeError, ValueError, IndexError:
        return None
    return found if math.isfinite(found) else None


def numbers(dataset: Dataset, keyword: str, count: int) -> tuple[float, ...] | None:
    """An element's values. It counts as absent unless it holds `count` numbers."""
    try:
        found = tuple(map(float, dataset.get(keyword)))
    except TypeError, ValueError:
        return None
    return found if len(found) == count and all(map(math.isfinite, found)) else None


def of_frame(dataset: Dataset, index: int, group: str) -> Dataset:
    """Where a frame's attributes are: in its own functional group, the shared one, or else the data set."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[index : index + 1]
    for groups in (*own, *(dataset.get("SharedFunctionalGroupsSequence") or [])):
        if groups.get(group):
            return groups[group][0]
    return dataset


def is_cut(file: Path, dataset: Dataset) -> bool:
    """Whether the file seems to end before its pixels do. It reads none of them."""
    found = (dataset.get_item(keyword, keep_deferred=True) for keyword in _PIXEL_ELEMENTS if keyword in dataset)
    pixels = next(found, None)
    if not isinstance(pixels, RawDataElement) or pixels.length == _UNDEFINED_LENGTH:
        return pixels is None
    is_deflated = dataset.file_meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian
    return not is_deflated and pixels.value_tell + pixels.length > file.stat().st_size


def decode_dicom(file: Path, frame: int | None) -> Grey | Image.Image:
    """One frame, counted from 1; by default the middle one."""
    with reading(file):
        dataset = read_dataset(file)
        if not any(keyword in dataset for keyword in _PIXEL_ELEMENTS):
            cause = "it may be truncated" if is_image(dataset) else "it is not an image"
            raise ImageError(f"{file}: the DICOM file has no pixels: {cause}")
        frames = frame_count(file, dataset)
        index = frame - 1 if frame else frames // 2
        if index >= frames:
            raise ImageError(f"{file}: there is no frame {frame}, only {frames}")
        stored = _stored_values(file, dataset, index)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            colours = apply_color_lut(stored, dataset)[..., :3]
            return _colour(colours, 16 if colours.max() > 255 else 8)  # 8-bit entries are often declared as 16
        if stored.ndim == 3:  # YBR is decoded to RGB already, whatever the header still says
            return _colour(stored[..., :3], dataset.BitsStored)
        return _grey(stored * 255 if dataset.BitsAllocated == 1 else finite(stored), dataset, index)


def _stored_values(file: Path, dataset: Dataset, index: int) -> np.ndarray:
    stated = dataset.file_meta.get("TransferSyntaxUID")
    if not stated:
        implicit, little = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8:
        raise ImageError(f"{file}: 12-bit lossy JPEG has no decoder here; convert it to another transfer syntax")
    dataset.NumberOfFrames = frame_count(file, dataset)
    # From a path pydicom reads the one frame alone, but only in a regular file that is not deflated.
    seekable = (
        dataset.NumberOfFrames > 1 and dataset.preamble and stated not in (None, "", uid.DeflatedExplicitVRLittleEndian)
    )
    try:
        if syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1):
            return lossless_jpeg.decode_frame(file, index)
        return pixel_array(file if seekable else dataset, index=index, decoding_plugin=_PLUGINS.get(syntax, ""))
    except NotImplementedError:
        raise ImageError(f"{file}: the transfer syntax '{syntax.name}' has no decoder here") from None
    except Exception as error:  # each decoder has its own errors; they speak of the pixels alone
        cause = " ".join(str(error).split()).removeprefix(
            "Unable to decode as exceptions were raised by all available plugins: "
        )
        fault = "are truncated" if "less than expected" in cause else f"cannot be decoded: {cause[:200]}"
        raise ImageError(f"{file}: the pixels {fault}") from None


def _colour(values: np.ndarray, bits: int) -> Image.Image:
    return Image.fromarray((values >> max(bits - 8, 0)).astype(np.uint8))


def _grey(stored: np.ndarray, dataset: Dataset, index: int) -> Grey:
    values = _modality_values(stored, of_frame(dataset, index, "PixelValueTransformationSequence"), dataset)
    padding = _padding(stored, dataset)
    anatomy = values[~padding] if 0 < np.count_nonzero(padding) < padding.size else values
    # The two say the same thing, so a file with both is inverted once.
    inverted = dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
    voi = of_frame(dataset, index, "FrameVOILUTSequence")
    if table := _lookup_table(voi, "VOILUTSequence"):
        looked_up = _look_up(values, table, dataset)
        white = 2 ** max(table.LUTDescriptor[2], int(looked_up.max()).bit_length()) - 1
        stated, ends = Grey(looked_up, Window.between(0, white), inverted), _look_up(anatomy, table, dataset)
    elif window := _window(voi):
        stated, ends = Grey(values, window, inverted), anatomy
    else:
        return Grey(values, Window.around(anatomy), inverted)
    extremes = Grey(np.array([ends.min(), ends.max()]), stated.window).shown()
    # A window left over from before a conversion can miss the values altogether.
    return stated if np.ptp(extremes) > BLANK_RANGE else Grey(values, Window.around(anatomy), inverted)


def _padding(stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Where the pixels lie outside the scanned field (PS3.3 C.7.5.1.1.2)."""
    for kind in ("", "Float", "DoubleFloat"):
        if (value := number(dataset, f"{kind}PixelPaddingValue")) is not None:
            limit = number(dataset, f"{kind}PixelPaddingRangeLimit")
            ends = np.array([value, value if limit is None else limit])
            if stored.dtype.kind in "ui":  # it is often written with the other sign than the pixels have
                ends = ends.astype(np.int64).astype(stored.dtype)
            return (stored >= ends.min()) & (stored <= ends.max())
    # Converters drop the element and keep the padding. No tissue has the lowest value that 16 bits can hold.
    return stored == -(2**15) if stored.dtype.kind == "i" else np.zeros((), bool)


def _modality_values(stored: np.ndarray, source: Dataset, dataset: Dataset) -> np.ndarray:
    """PS3.3 C.11.1."""
    if table := _lookup_table(source, "ModalityLUTSequence"):
        return _look_up(stored, table, dataset)
    slope, intercept = number(source, "RescaleSlope") or 1, number(source, "RescaleIntercept") or 0
    return stored if (slope, intercept) == (1, 0) else stored.astype(np.float32) * slope + intercept


def _window(source: Dataset) -> Window | None:
    """PS3.3 C.11.2.1.2: the usual LINEAR function is half a level lower, and one narrower, than the exact one."""
    center, width = number(source, "WindowCenter"), number(source, "WindowWidth")
    if center is None or width is None or width <= 0:
        return None
    function = source.get("VOILUTFunction")
    if function in ("SIGMOID", "LINEAR_EXACT") or width <= 1:
        return Window(center, width, function == "SIGMOID")
    return Window(center - 0.5, width - 1)


def _lookup_table(source: Dataset, keyword: str) -> Dataset | None:
    tables = source.get(keyword) or []
    return next((table for table in tables if table.get("LUTDescriptor") and table.get("LUTData")), None)


def _look_up(values: np.ndarray, table: Dataset, dataset: Dataset) -> np.ndarray:
    """PS3.3 C.11.1.1. pydicom's own lookups wrap around where the input is wider than the table's entries."""
    count, first, _ = table.LUTDescriptor
    entries: Any = table.LUTData
    if isinstance(entries, bytes):
        word = "<u2" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        entries = np.frombuffer(entries, np.uint8 if len(entries) == count else word)
    return np.asarray(entries, np.uint16).take(np.rint(values).astype(np.int64) - first, mode="clip")
