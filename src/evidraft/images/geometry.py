"""The scale and the orientation of a view, for measuring and for the marks at its edges."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset

from evidraft.images.dicom import code, codes, frame_count, numbers, of_frame, read_dataset, reading
from evidraft.images.files import file_and_frame, is_dicom

LEAST_SHARE = 0.25  # a direction that leans about 15 degrees towards a second axis names that too
_OPPOSITE = str.maketrans("LRAPHF", "RLPAFH")
_CENTIMETRES = 3  # PS3.3 C.8.5.5.1.15


@dataclass(frozen=True)
class Geometry:
    spacing: tuple[float, ...] | None = None  # mm between columns, and between rows
    marks: tuple[str, ...] = ("", "", "", "")  # the patient's directions at the top, right, bottom and left
    modality: str = ""  # DICOM's code, such as CT
    at_detector: bool = False  # the spacing is the detector's, so that a length in the patient is somewhat less


def read_geometry(view: Path) -> Geometry:
    """Nothing is known of a picture that is not DICOM. Raises ImageError for a missing or damaged file."""
    file, frame = file_and_frame(view)
    if not is_dicom(file):
        return Geometry()
    with reading(file):
        dataset = read_dataset(file)
        index = frame - 1 if frame else frame_count(file, dataset) // 2
        right, bottom = _directions(dataset, index)
        in_patient = _spacing(of_frame(dataset, index, "PixelMeasuresSequence"), "PixelSpacing") or _scanned(dataset)
        imager = _spacing(dataset, "ImagerPixelSpacing")
        return Geometry(
            in_patient or imager,
            (bottom.translate(_OPPOSITE), right, bottom, right.translate(_OPPOSITE)),
            code(dataset, "Modality"),
            # PS3.3 10.7.1.1: a Pixel Spacing that equals the imager's has not been corrected for magnification.
            imager is not None and in_patient in (None, imager),
        )


def _spacing(source: Dataset, keyword: str) -> tuple[float, float] | None:
    """DICOM gives the distance between rows first."""
    given = numbers(source, keyword, 2)
    return (given[1], given[0]) if given and min(given) > 0 else None


def _scanned(dataset: Dataset) -> tuple[float, float] | None:
    """An ultrasound image has a scale only where all of its regions have the same, in centimetres both ways."""
    scales = {
        (10 * abs(region.get("PhysicalDeltaX") or 0), 10 * abs(region.get("PhysicalDeltaY") or 0))
        if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
        else (0, 0)
        for region in dataset.get("SequenceOfUltrasoundRegions") or ()
        if region.get("PhysicalUnitsXDirection") or region.get("PhysicalUnitsYDirection")  # a colour bar has none
    }
    return scale if len(scales) == 1 and min(scale := scales.pop()) > 0 else None


def _directions(dataset: Dataset, index: int) -> tuple[str, str]:
    """Along a row, and down a column (PS3.3 C.7.6.1.1.1). An animal's axes have other names."""
    if dataset.get("AnatomicalOrientationType") == "QUADRUPED":
        return "", ""
    if cosines := numbers(of_frame(dataset, index, "PlaneOrientationSequence"), "ImageOrientationPatient", 6):
        return _letters(cosines[:3]), _letters(cosines[3:])
    stated = codes(dataset, "PatientOrientation")
    is_valid = len(stated) == 2 and all(re.fullmatch("[LRAPHF]{1,3}", own) for own in stated)
    return (stated[0], stated[1]) if is_valid else ("", "")


def _letters(direction: tuple[float, ...]) -> str:
    axes = sorted(zip(direction, ("RL", "AP", "FH"), strict=True), key=lambda axis: -abs(axis[0]))
    return "".join(ends[share > 0] for share, ends in axes if abs(share) >= LEAST_SHARE)
