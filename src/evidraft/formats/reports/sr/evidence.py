"""The patient, the study and the images that a structured report belongs to."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid

from evidraft.errors import ReportError
from evidraft.formats.dicom.uids import Uids, derived_uid
from evidraft.formats.reports.document import Document
from evidraft.formats.reports.sr.values import MANUFACTURER, UTF8, cut, short, valid
from evidraft.images.dicom import read_dataset, reading
from evidraft.images.files import file_and_frame
from evidraft.images.pixels import read_shown

CAPTURE_SERIES = 9000
_COPIED = (
    *("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"),
    *("StudyDate", "StudyTime", "StudyDescription", "ReferringPhysicianName", "InstitutionName"),
)
_ISSUER = ("UniversalEntityID", "UniversalEntityIDType")


@dataclass(frozen=True)
class StudyEvidence:
    study: Dataset  # what every new object of this patient and study starts from
    images: dict[Uids, list[int]]  # each with its frames that are views; none where it is one view
    captures: list[Dataset]


def evidence_of(document: Document) -> StudyEvidence:
    """One header of each series is read. The rest is known from the import."""
    images, series = defaultdict[Uids, list[int]](list), dict[str, tuple[Path, Uids]]()
    others: list[tuple[Path, str]] = []
    for view, digest, uids in zip(document.case.images, document.digests, document.uids, strict=True):
        if not (uids and all(names := (uids.study, uids.series, uids.instance, uids.sop_class))):
            others.append((view, digest))
            continue
        file, frame = file_and_frame(view)
        if not all(uid.UID(name).is_valid for name in names):
            raise ReportError(f"{file}: its UIDs are not valid, so no valid report can refer to it")
        images[uids] += [frame] if frame else []
        series.setdefault(uids.series, (file, uids))
    study, *more = [_study_of(*first) for first in series.values()] or [_new_study(document)]
    if any(other.PatientID != study.PatientID for other in more):
        raise ReportError("its images are of different patients")
    captures = [_capture(view, digest, number, study) for number, (view, digest) in enumerate(others, 1)]
    made = (Uids(c.StudyInstanceUID, c.SeriesInstanceUID, c.SOPInstanceUID, c.SOPClassUID) for c in captures)
    return StudyEvidence(study, images | {uids: [] for uids in made}, captures)


def identified(uids: Uids) -> Dataset:
    """All that a reference to an object needs of it."""
    dataset = Dataset()
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = uids.study, uids.series
    dataset.SOPInstanceUID, dataset.SOPClassUID = uids.instance, uids.sop_class
    return dataset


def _study_of(file: Path, uids: Uids) -> Dataset:
    """The patient's name is read from the image now, since the workspace does not keep it."""
    if not file.is_file():
        raise ReportError(f"{file} is gone, and the report needs its header")
    with reading(file):
        header = read_dataset(file)
        study = _study(uids.study, {keyword: header.get(keyword) for keyword in _COPIED})
        if header.get("PatientID") and not study.PatientID:
            raise ReportError("the patient's id is not valid in DICOM")
        for given in (header.get("IssuerOfPatientIDQualifiersSequence") or [])[:1]:
            if all((issuer := {keyword: valid(keyword, given.get(keyword)) for keyword in _ISSUER}).values()):
                study.IssuerOfPatientIDQualifiersSequence = [Dataset()]
                study.IssuerOfPatientIDQualifiersSequence[0].update(issuer)
    return study


def _new_study(document: Document) -> Dataset:
    """A study for a case that has no DICOM image."""
    case = document.case
    values: dict[str, object] = {
        "PatientID": short(case.patient, "the patient's id"),
        "IssuerOfPatientID": short(case.issuer, "the issuer of the patient's id"),
        "StudyDate": case.date and f"{case.date:%Y%m%d}",
        "StudyDescription": cut(case.description),
    }
    return _study(derived_uid("study", case.id, case.patient, *document.digests), values)


def _study(name: str, values: dict[str, object]) -> Dataset:
    """highdicom copies only from a class that it knows, so this stands in as a Secondary Capture."""
    stand_in = derived_uid("stand-in")
    study = identified(Uids(name, stand_in, stand_in, uid.SecondaryCaptureImageStorage))
    for keyword in _COPIED:
        setattr(study, keyword, valid(keyword, values.get(keyword)))
    if study.PatientSex not in ("M", "F", "O"):
        study.PatientSex = ""
    return study


def _capture(view: Path, digest: str, number: int, study: Dataset) -> Dataset:
    """PS3.3 A.8.1: the picture as it was read, in 8 bits."""
    pixels, series = np.atleast_3d(np.asarray(read_shown(view))), derived_uid("captures", study.StudyInstanceUID)
    is_grey = (pixels == pixels[..., :1]).all()
    capture = hd.sc.SCImage(
        pixel_array=pixels[..., 0] if is_grey else pixels,
        photometric_interpretation="MONOCHROME2" if is_grey else "RGB",
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=study.StudyInstanceUID,
        series_instance_uid=series,
        series_number=CAPTURE_SERIES,
        sop_instance_uid=derived_uid(series, number, digest),
        instance_number=number,
        manufacturer=MANUFACTURER,
        specific_character_set=UTF8,
    )
    capture.PatientOrientation, capture.Laterality = [], ""  # highdicom demands what a picture does not state
    capture.copy_patient_and_study_information(study)
    return capture
