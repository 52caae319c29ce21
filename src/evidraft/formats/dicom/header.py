"""What a DICOM header says of an image: whose it is, where it belongs, and what kind of picture it is."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from pydicom import Dataset

from evidraft.formats.dicom.uids import Uids
from evidraft.images.dicom import frame_count, is_image, number, of_frame, read_dataset, reading
from evidraft.reading.vocabulary import Role

Facts = tuple[tuple[str, str], ...]

LEAST_COSINE = 0.85  # a slice tilted by more than about 32 degrees from every plane is oblique
_MODALITIES = {
    **dict.fromkeys(("CR", "DX"), "radiograph"),
    **{"CT": "CT", "MR": "MRI", "US": "ultrasound", "MG": "mammogram", "PT": "PET", "OPT": "OCT", "OCT": "OCT"},
    **{"NM": "scintigraphy", "XA": "angiography", "RF": "fluoroscopy"},
}
_VIEW_POSITIONS = dict.fromkeys(("AP", "PA"), "frontal") | dict.fromkeys(("LL", "RL", "LAT", "LATERAL"), "lateral")
_BODY_PARTS = {
    **{"THORAX": "chest", "CSPINE": "cervical spine", "TSPINE": "thoracic spine", "LSPINE": "lumbar spine"},
    **{"LSSPINE": "lumbar spine", "HEADNECK": "head and neck", "ABDOMENPELVIS": "abdomen and pelvis"},
}
_UNPAIRED = {"chest", "abdomen", "pelvis", "head", "neck", "brain", "skull", "spine", "heart"}
_SIDES = {"L": "left", "R": "right"}  # "both" says what was imaged, and would be read as "bilateral" findings


@dataclass(frozen=True)
class Header:
    uids: Uids
    patient: str
    frames: int
    order: tuple[float, float]  # within its series
    auxiliary: bool  # a localizer, dose map or mask
    facts: Facts
    issuer: str
    date: date | None
    description: str


def read_header(file: Path) -> Header | None:
    with reading(file):
        return header_of(file, read_dataset(file))


def header_of(name: object, dataset: Dataset) -> Header | None:
    """None for an object without pixels."""
    if not is_image(dataset):
        return None
    frames, normal = frame_count(name, dataset), _normal(dataset, 0)
    position = dataset.get("ImagePositionPatient") or ()
    depth = float(np.dot(normal, position)) if normal is not None and len(position) == 3 else 0.0
    planes = {_plane(dataset, index) for index in {0, frames // 2, frames - 1}}
    facts = {
        Role.MODALITY: _MODALITIES.get(_code(dataset, "Modality")),
        Role.PLANE: planes.pop() if len(planes) == 1 else None,
        Role.REGION: _body_part(dataset),
        Role.SIDE: _side(dataset),
    }
    keywords = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
    return Header(
        Uids(*(_text(dataset, keyword) for keyword in keywords)),
        _text(dataset, "PatientID"),
        frames,
        (round(depth, 2), number(dataset, "InstanceNumber") or 0),
        "LOCALIZER" in (dataset.get("ImageType") or ()) or _code(dataset, "Modality") in ("SEG", "RTDOSE"),
        tuple((str(role), term) for role, term in facts.items() if term),
        _issuer(dataset),
        _date(dataset),
        " ".join(_text(dataset, "StudyDescription").replace("^", " ").split()),
    )


def agreed(facts: Iterable[Facts]) -> Facts:
    """What holds for every view. A study with axial and sagittal series answers neither."""
    first, *others = [*facts] or [()]
    return tuple(fact for fact in first if all(fact in other for other in others))


def _text(dataset: Dataset, keyword: str) -> str:
    return str(dataset.get(keyword) or "").strip()


def _code(dataset: Dataset, keyword: str) -> str:
    return _text(dataset, keyword).upper()


def _issuer(dataset: Dataset) -> str:
    qualifiers = dataset.get("IssuerOfPatientIDQualifiersSequence") or [Dataset()]
    return _text(dataset, "IssuerOfPatientID") or _text(qualifiers[0], "UniversalEntityID")


def _date(dataset: Dataset) -> date | None:
    for keyword in ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate"):
        with suppress(ValueError):
            return date.fromisoformat(re.sub("[.-]", "", _text(dataset, keyword)))  # older files have dots
    return None


def _normal(dataset: Dataset, index: int) -> np.ndarray | None:
    cosines = of_frame(dataset, index, "PlaneOrientationSequence").get("ImageOrientationPatient") or ()
    return np.cross(cosines[:3], cosines[3:]) if len(cosines) == 6 else None


def _plane(dataset: Dataset, index: int) -> str | None:
    modality = _code(dataset, "Modality")
    if modality in ("CR", "DX"):
        return _VIEW_POSITIONS.get(_code(dataset, "ViewPosition"))
    normal = _normal(dataset, index) if modality in ("CT", "MR", "PT") else None
    if normal is None or np.abs(normal).max() < LEAST_COSINE:
        return None
    return ("sagittal", "coronal", "axial")[np.abs(normal).argmax()]


def _body_part(dataset: Dataset) -> str:
    code = _code(dataset, "BodyPartExamined")
    return _BODY_PARTS.get(code, code.lower())


def _side(dataset: Dataset) -> str | None:
    if not _UNPAIRED.isdisjoint(_body_part(dataset).split()):  # some equipment fills in a side for every image
        return None
    anatomy = of_frame(dataset, 0, "FrameAnatomySequence")
    return _SIDES.get(
        _code(dataset, "ImageLaterality") or _code(anatomy, "FrameLaterality") or _code(dataset, "Laterality")
    )
