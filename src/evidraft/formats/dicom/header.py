"""What a DICOM header says of an image: whose it is, where it belongs, and what kind of picture it is."""

import operator
import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from pydicom import Dataset

from evidraft.formats.dicom.purpose import Purpose, purpose_of, rejected_by
from evidraft.formats.dicom.uids import Uids
from evidraft.images.dicom import (
    code,
    codes,
    frame_count,
    is_cut,
    is_image,
    number,
    numbers,
    of_frame,
    read_dataset,
    reading,
    text,
)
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


class Slice(NamedTuple):
    """Where and when one frame was taken."""

    normal: tuple[float, ...] | None
    depth: float | None  # mm along the normal
    contrast: tuple[str, ...]  # what sets apart the volumes of an MR series, such as "b 1000"
    time: float


@dataclass(frozen=True, slots=True)
class Header:
    uids: Uids
    patient: str
    issuer: str
    date: date | None
    description: str  # of the study
    name: str  # of the series
    series_number: float
    acquisition: float
    number: float
    size: tuple[int, int]
    slices: tuple[Slice, ...]  # one for each frame
    modality: str
    exposure: tuple[str, ...]  # what a raw radiograph shares with its twin
    purpose: Purpose
    facts: Facts
    is_cut: bool = False


class Rejection(NamedTuple):
    study: str
    instances: frozenset[str]


def read_header(file: Path) -> Header | None:
    content = read_object(file)
    return content if isinstance(content, Header) else None


def read_object(file: Path) -> Header | Rejection | None:
    with reading(file):
        dataset = read_dataset(file)
        if header := header_of(file, dataset):
            return replace(header, is_cut=True) if is_cut(file, dataset) else header
        return Rejection(text(dataset, "StudyInstanceUID"), own) if (own := rejected_by(dataset)) else None


def header_of(name: object, dataset: Dataset) -> Header | None:
    """None for an object without pixels."""
    if not is_image(dataset):
        return None
    frames, modality = frame_count(name, dataset), code(dataset, "Modality")
    if "PerFrameFunctionalGroupsSequence" in dataset:
        slices = tuple(_slice(dataset, index, modality) for index in range(frames))
    else:  # the header places only the first of several frames
        slices = (_slice(dataset, 0, modality),)
        slices = (slices[0]._replace(depth=None),) * frames if frames > 1 else slices
    planes = {_plane(dataset, modality, normal) for normal in {own.normal for own in slices}}
    part, side, position = _body_part(dataset), _side(dataset), _position(dataset)
    facts = {
        Role.MODALITY: _MODALITIES.get(modality),
        Role.PLANE: planes.pop() if len(planes) == 1 else None,
        Role.REGION: part,
        Role.SIDE: _SIDES.get(side) if _UNPAIRED.isdisjoint(part.split()) else None,  # some equipment gives all a side
    }
    keywords = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
    return Header(
        uids=Uids(*(_shared(text(dataset, keyword)) for keyword in keywords)),
        patient=_shared(text(dataset, "PatientID")),
        issuer=_issuer(dataset),
        date=_date(dataset),
        description=_words(dataset, "StudyDescription"),
        name=_words(dataset, "SeriesDescription") or _shared(" ".join(filter(None, (modality, side, position)))),
        series_number=number(dataset, "SeriesNumber") or 0,
        acquisition=number(dataset, "AcquisitionNumber") or 0,
        number=number(dataset, "InstanceNumber") or 0,
        size=_shared((dataset.get("Columns"), dataset.get("Rows"))),
        slices=slices,
        modality=_shared(modality),
        exposure=_shared((modality, side, position)),
        purpose=purpose_of(dataset),
        facts=_shared(tuple((str(role), term) for role, term in facts.items() if term)),
    )


def agreed(facts: Iterable[Facts]) -> Facts:
    """What holds for every view. A study with axial and sagittal series answers neither."""
    first, *others = dict.fromkeys(facts) or [()]
    return tuple(fact for fact in first if all(fact in other for other in others))


def _shared[T: Hashable](value: T) -> T:
    """One object for a value that thousands of slices repeat."""
    return cast(T, _first_of(value))


@lru_cache(maxsize=256)
def _first_of(value: Hashable) -> Hashable:
    return value


def _words(dataset: Dataset, keyword: str) -> str:
    return _shared(" ".join(text(dataset, keyword).replace("^", " ").split()))


def _issuer(dataset: Dataset) -> str:
    qualifiers = dataset.get("IssuerOfPatientIDQualifiersSequence") or [Dataset()]
    return text(dataset, "IssuerOfPatientID") or text(qualifiers[0], "UniversalEntityID")


def _date(dataset: Dataset) -> date | None:
    for keyword in ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate"):
        with suppress(ValueError):
            return date.fromisoformat(re.sub("[.-]", "", text(dataset, keyword)))  # older files have dots
    return None


def _slice(dataset: Dataset, index: int, modality: str) -> Slice:
    normal, depth = None, None
    if cosines := numbers(of_frame(dataset, index, "PlaneOrientationSequence"), "ImageOrientationPatient", 6):
        a, b, c, d, e, f = cosines
        exact = (b * f - c * e, c * d - a * f, a * e - b * d)
        normal = _shared(tuple(round(own, 3) for own in exact))
        if position := numbers(of_frame(dataset, index, "PlanePositionSequence"), "ImagePositionPatient", 3):
            depth = round(sum(map(operator.mul, exact, position, strict=True)), 2)
    content = of_frame(dataset, index, "FrameContentSequence")
    times = (number(content, keyword) for keyword in ("TemporalPositionIndex", "TemporalPositionIdentifier"))
    return Slice(normal, depth, _contrast(dataset, index) if modality == "MR" else (), next(filter(None, times), 0))


def _contrast(dataset: Dataset, index: int) -> tuple[str, ...]:
    """Makers' private elements are not read: volumes that only those tell apart are found by their repeated places."""
    echo = number(of_frame(dataset, index, "MREchoSequence"), "EffectiveEchoTime") or number(dataset, "EchoTime")
    values = {
        "b {:g}": number(of_frame(dataset, index, "MRDiffusionSequence"), "DiffusionBValue"),
        "echo {:g}": number(dataset, "EchoNumbers") if echo is None else None,
        "TE {:g}": echo,
        "TI {:g}": number(dataset, "InversionTime"),
    }
    kinds = codes(of_frame(dataset, index, "MRImageFrameTypeSequence"), "FrameType") or codes(dataset, "ImageType")
    return _shared((*(form.format(own) for form, own in values.items() if own is not None), *filter(None, kinds[2:])))


def _plane(dataset: Dataset, modality: str, normal: tuple[float, ...] | None) -> str | None:
    if modality in ("CR", "DX"):
        return _VIEW_POSITIONS.get(code(dataset, "ViewPosition"))
    if modality not in ("CT", "MR", "PT") or normal is None:
        return None
    cosine, plane = max(zip(map(abs, normal), ("sagittal", "coronal", "axial"), strict=True))
    return plane if cosine >= LEAST_COSINE else None


def _position(dataset: Dataset) -> str:
    """A mammogram often gives its view as a code alone."""
    coded = dataset.get("ViewCodeSequence")
    return code(dataset, "ViewPosition") or (text(coded[0], "CodeMeaning") if coded else "")


def _body_part(dataset: Dataset) -> str:
    part = code(dataset, "BodyPartExamined")
    return _BODY_PARTS.get(part, part.lower())


def _side(dataset: Dataset) -> str:
    anatomy = of_frame(dataset, 0, "FrameAnatomySequence")
    return code(dataset, "ImageLaterality") or code(anatomy, "FrameLaterality") or code(dataset, "Laterality")
