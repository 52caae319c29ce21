"""A report as a DICOM Enhanced SR that refers to its images (PS3.3 A.35.2)."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import astuple
from io import BytesIO
from pathlib import Path

import numpy as np
from highdicom import sr
from pydicom import Dataset, FileMetaDataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.multival import MultiValue
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, TM, validate_value

from evidraft.errors import ReportError
from evidraft.formats.dicom.header import header_of
from evidraft.formats.dicom.uids import Uids, derived_uid
from evidraft.formats.reports.document import Document
from evidraft.images.dicom import read_dataset, reading
from evidraft.images.files import file_and_frame
from evidraft.images.pixels import file_digest, read_image

UTF8 = "ISO_IR 192"
UNKNOWN = "Not recorded"  # a verified report must name a person and an organization
LONGEST_NAME = 64
SERIES_NUMBER = 9001  # after the study's own series

_TITLE = Code("18748-4", "LN", "Diagnostic Imaging Report")
_FINDINGS = Code("59776-5", "LN", "Findings")
_FINDING = Code("121071", "DCM", "Finding")
_SOURCE = Code("260753009", "SCT", "Source")
_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_COPIED = (
    *("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"),
    *("StudyDate", "StudyTime", "StudyDescription", "ReferringPhysicianName", "InstitutionName"),
)


class _Report(sr.EnhancedSR):
    def copy_patient_and_study_information(self, dataset: Dataset) -> None:
        """The library's own copying fails for an image of a retired or private class."""
        for keyword in _COPIED:
            setattr(self, keyword, dataset.get(keyword))


def as_datasets(document: Document, organization: str = "") -> list[Dataset]:
    """The report, and before it a Secondary Capture of each view that is not DICOM, for it to refer to."""
    sources, frames = dict[Path, Dataset](), defaultdict[Path, list[int]](list)
    for view, digest, uids in zip(document.case.images, document.digests, document.uids, strict=True):
        file, frame = file_and_frame(view)
        if uids is None and file_digest(view) != digest:
            raise _changed(file)
        frames[file] += [frame] if frame else []
        if uids and all(astuple(uids)) and file not in sources:
            sources[file] = _source(file, uids)
    study = next(iter(sources.values()), None) or _new_study(document)
    if any(source.PatientID != study.PatientID for source in sources.values()):
        raise ReportError("its images are of different patients")
    others = [view for view in document.case.images if file_and_frame(view)[0] not in sources]
    captures = [_capture(view, number, study) for number, view in enumerate(others, 1)]
    images = [(source, frames[file]) for file, source in sources.items()] + [(capture, []) for capture in captures]
    return [*captures, _report(document, study, images, organization)]


def encoded(dataset: Dataset) -> bytes:
    content = BytesIO()
    dataset.save_as(content, enforce_file_format=True)
    return content.getvalue()


def _report(document: Document, study: Dataset, images: list[tuple[Dataset, list[int]]], organization: str) -> Dataset:
    case, series = document.case, derived_uid("reports", study.StudyInstanceUID, document.case.id)
    # Text values allow no control character but the line break, which is CR LF.
    text = "\r\n".join(re.sub(r"[\x00-\x1f\x7f]", " ", line) for line in document.marked_text.splitlines())
    findings = sr.ContainerContentItem(_FINDINGS, is_content_continuous=False, relationship_type=_CONTAINS)
    findings.ContentSequence = sr.ContentSequence(
        [
            sr.TextContentItem(_FINDING, text, _CONTAINS),
            *(
                sr.ImageContentItem(_SOURCE, image.SOPClassUID, image.SOPInstanceUID, own or None, None, _CONTAINS)
                for image, own in images
            ),
        ]
    )
    root = sr.ContainerContentItem(_TITLE, is_content_continuous=False)
    root.ContentSequence = sr.ContentSequence([findings])
    organization = _short(organization or str(study.get("InstitutionName") or UNKNOWN), "the organization's name")
    report = _Report(
        evidence=[image for image, _ in images] or [study],
        content=root,
        series_instance_uid=series,
        series_number=SERIES_NUMBER,
        sop_instance_uid=derived_uid(series, document.revision, text, case.reviewer, case.signed, organization),
        instance_number=document.revision + 1,
        manufacturer="evidraft",
        is_complete=document.verified,
        is_final=document.verified,
        is_verified=document.verified,
        verifying_observer_name=_short(case.reviewer or UNKNOWN, "the reviewer's name"),
        verifying_organization=organization,
        specific_character_set=UTF8,
        series_description="Report" if document.verified else "Unverified draft",
    )
    if not images:  # the library needs evidence to take the study from, and lists it
        del report.CurrentRequestedProcedureEvidenceSequence
    local = document.time.astimezone()  # as the study's own times are
    report.ContentDate, report.ContentTime = DA(local.date()), TM(local.time())
    if document.verified:
        report.VerifyingObserverSequence[0].VerificationDateTime = f"{document.time:%Y%m%d%H%M%S%z}"
    return report


def _source(file: Path, uids: Uids) -> Dataset:
    """The patient's name is read from the image now, since the workspace does not keep it."""
    if not file.is_file():
        raise ReportError(f"{file} is gone, and the report needs its header")
    with reading(file):
        dataset = read_dataset(file)
        header = header_of(file, dataset)
        if header is None or header.uids != uids:
            raise _changed(file)
        if not all(uid.UID(name).is_valid for name in astuple(uids)):
            raise ReportError(f"{file}: its UIDs are not valid, so no valid report can refer to it")
        return _evidence(uids, {keyword: dataset.get(keyword) for keyword in _COPIED})


def _evidence(uids: Uids, values: Mapping[str, object]) -> Dataset:
    """Real headers break the standard's rules, and a report may not: a value that is missing or invalid is empty."""
    evidence = Dataset()
    evidence.StudyInstanceUID, evidence.SeriesInstanceUID, evidence.SOPInstanceUID, evidence.SOPClassUID = astuple(uids)
    for keyword in _COPIED:
        given, kind = values.get(keyword), dictionary_VR(keyword)
        value = "" if isinstance(given, MultiValue) else str(given or "")
        value = re.sub("[.:]" if kind == "DA" else ":", "", value) if kind in ("DA", "TM") else value  # the old forms
        try:
            validate_value(kind, value, config.RAISE)
            {"DA": DA, "TM": TM}.get(kind, str)(value)
        except ValueError:
            if keyword == "PatientID":
                raise ReportError("the patient's id is not valid in DICOM") from None
            value = ""
        setattr(evidence, keyword, value)
    if evidence.PatientSex not in ("M", "F", "O"):
        evidence.PatientSex = ""
    return evidence


def _changed(file: Path) -> ReportError:
    return ReportError(f"{file}: the file has changed since it was imported")


def _new_study(document: Document) -> Dataset:
    """A study for a case that has no DICOM image. Its series and instance only satisfy the library."""
    study = derived_uid("study", document.case.id, document.case.patient, *document.digests)
    uids = Uids(study, derived_uid("series", study), derived_uid("instance", study), uid.SecondaryCaptureImageStorage)
    return _evidence(uids, {"PatientID": _short(document.case.patient, "the patient's id")})


def _capture(view: Path, number: int, study: Dataset) -> Dataset:
    """PS3.3 A.8.1: the picture as it was read, in 8 bits."""
    pixels, capture = np.asarray(read_image(view)), Dataset()
    capture.file_meta = FileMetaDataset()
    capture.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    capture.SpecificCharacterSet = UTF8
    for keyword in (*_COPIED, "StudyInstanceUID"):
        setattr(capture, keyword, study.get(keyword))
    capture.SOPClassUID = uid.SecondaryCaptureImageStorage
    capture.SeriesInstanceUID = derived_uid("captures", study.StudyInstanceUID)
    capture.SOPInstanceUID = derived_uid(capture.SeriesInstanceUID, number, file_digest(view))
    capture.Modality, capture.ConversionType, capture.PatientOrientation, capture.Laterality = "OT", "WSD", "", ""
    capture.Manufacturer = "evidraft"
    capture.SeriesNumber, capture.InstanceNumber = SERIES_NUMBER - 1, number
    if (pixels == pixels[..., :1]).all():
        capture.set_pixel_data(pixels[..., 0], "MONOCHROME2", 8, generate_instance_uid=False)
    else:
        capture.set_pixel_data(pixels, "RGB", 8, generate_instance_uid=False)
    capture.preamble = bytes(128)
    capture.file_meta.MediaStorageSOPClassUID = capture.SOPClassUID
    capture.file_meta.MediaStorageSOPInstanceUID = capture.SOPInstanceUID
    return capture


def _short(name: str, what: str) -> str:
    if len(name) > LONGEST_NAME:
        raise ReportError(f"{what} is longer than the {LONGEST_NAME} characters that DICOM allows")
    return re.sub(r"[\\\x00-\x1f]", " ", name)  # a backslash would make it two values
