"""A report as a DICOM Enhanced SR that refers to its images (PS3.3 A.35.2)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from io import BytesIO
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataset import validate_file_meta
from pydicom.multival import MultiValue
from pydicom.valuerep import DA, TM, validate_value

from evidraft.errors import ReportError
from evidraft.findings import Status
from evidraft.formats.dicom.header import header_of
from evidraft.formats.dicom.uids import Uids, derived_uid
from evidraft.formats.reports.document import Document, split_code
from evidraft.images.dicom import read_dataset, reading
from evidraft.images.files import file_and_frame
from evidraft.images.pixels import file_digest, read_shown
from evidraft.quiet import silenced

UTF8 = "ISO_IR 192"
UNKNOWN = "Not recorded"  # a verified report must name a person and an organization
LONGEST_NAME = 64
SERIES_NUMBER = 9001  # after the study's own series

_TITLE = ("18748-4", "LN", "Diagnostic Imaging Report")
_FINDINGS = ("59776-5", "LN", "Findings")
_FINDING = ("121071", "DCM", "Finding")
_SOURCE = ("260753009", "SCT", "Source")
_COPIED = (
    *("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"),
    *("StudyDate", "StudyTime", "StudyDescription", "ReferringPhysicianName", "InstitutionName"),
)


@silenced(module="pydicom")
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


@silenced(module="pydicom")
def encoded(dataset: Dataset) -> bytes:
    content = BytesIO()
    dataset.save_as(content, enforce_file_format=True)
    return content.getvalue()


def _report(document: Document, study: Dataset, images: list[tuple[Dataset, list[int]]], organization: str) -> Dataset:
    case, series = document.case, derived_uid("reports", study.StudyInstanceUID, document.case.id)
    # Text values allow no control character but the line break, which is CR LF.
    text = "\r\n".join(re.sub(r"[\x00-\x1f\x7f]", " ", line) for line in document.marked_text.splitlines())
    organization = _short(organization or str(study.get("InstitutionName") or UNKNOWN), "the organization's name")
    instance = derived_uid(series, document.revision, text, case.reviewer, case.signed, organization)
    report, local = _instance(study, uid.EnhancedSRStorage, series, instance), document.time.astimezone()
    report.Modality, report.SeriesNumber, report.InstanceNumber = "SR", SERIES_NUMBER, document.revision + 1
    report.ContentDate, report.ContentTime = DA(local.date()), TM(local.time())  # local, as the study's own times are
    report.ReferencedPerformedProcedureStepSequence, report.PerformedProcedureCodeSequence = [], []
    report.SeriesDescription, report.VerificationFlag, report.CompletionFlag, report.PreliminaryFlag = (
        ("Report", "VERIFIED", "COMPLETE", "FINAL")
        if document.verified
        else ("Unverified draft", "UNVERIFIED", "PARTIAL", "PRELIMINARY")
    )
    if document.verified:
        report.VerifyingObserverSequence = [
            _dataset(
                VerifyingObserverName=_short(case.reviewer or UNKNOWN, "the reviewer's name"),
                VerifyingObserverIdentificationCodeSequence=[],
                VerifyingOrganization=organization,
                VerificationDateTime=f"{document.time:%Y%m%d%H%M%S%z}",
            )
        ]
    for listed in _studies(image for image, _ in images):
        is_own = listed.StudyInstanceUID == study.StudyInstanceUID
        keyword = "CurrentRequestedProcedureEvidenceSequence" if is_own else "PertinentOtherEvidenceSequence"
        setattr(report, keyword, [*report.get(keyword, ()), listed])
    findings = [
        _item("TEXT", _FINDING, TextValue=text),
        *(_item("CODE", _FINDING, ConceptCodeSequence=[_code(concept)]) for concept in _concepts(document)),
        *(_item("IMAGE", _SOURCE, ReferencedSOPSequence=[_reference(image, frames)]) for image, frames in images),
    ]
    report.update(_container(_TITLE, [_container(_FINDINGS, findings)]))
    return report


def _dataset(**attributes: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def _instance(study: Dataset, sop_class: str, series: str, instance: str) -> Dataset:
    """What every new object of this patient and study starts with."""
    dataset = _dataset(**{keyword: study.get(keyword) for keyword in (*_COPIED, "StudyInstanceUID")})
    dataset.SpecificCharacterSet, dataset.Manufacturer = UTF8, "evidraft"
    dataset.SOPClassUID, dataset.SeriesInstanceUID, dataset.SOPInstanceUID = sop_class, series, instance
    dataset.preamble, dataset.file_meta = bytes(128), FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    # The DICOMweb client writes the file meta information as it finds it, but for the group's length.
    dataset.file_meta.FileMetaInformationGroupLength = 0
    validate_file_meta(dataset.file_meta)
    return dataset


def _item(kind: str, name: tuple[str, str, str], **value: object) -> Dataset:
    """A content item (PS3.3 C.17.3)."""
    return _dataset(ValueType=kind, ConceptNameCodeSequence=[_code(name)], **value)


def _code(concept: tuple[str, str, str]) -> Dataset:
    value = {"CodeValue" if len(concept[0]) <= 16 else "LongCodeValue": concept[0]}
    return _dataset(**value, CodingSchemeDesignator=concept[1], CodeMeaning=concept[2])


def _concepts(document: Document) -> list[tuple[str, str, str]]:
    """The coded findings that a signed report states as certain. A scheme's name has at most 16 characters."""
    present = (own for own in document.findings if own.finding.status == Status.PRESENT and document.verified)
    coded = dict.fromkeys((*reversed(split_code(own.code)), own.finding.keyword[:LONGEST_NAME]) for own in present)
    return [(value, scheme, name) for value, scheme, name in coded if re.fullmatch(r"\w{1,16}", scheme)]


def _container(name: tuple[str, str, str], items: list[Dataset]) -> Dataset:
    for item in items:
        item.RelationshipType = "CONTAINS"
    return _item("CONTAINER", name, ContinuityOfContent="SEPARATE", ContentSequence=items)


def _reference(image: Dataset, frames: list[int] | None = None) -> Dataset:
    reference = _dataset(ReferencedSOPClassUID=image.SOPClassUID, ReferencedSOPInstanceUID=image.SOPInstanceUID)
    if frames:
        reference.ReferencedFrameNumber = frames
    return reference


def _studies(images: Iterable[Dataset]) -> list[Dataset]:
    """The images by study and series, each once (PS3.3 C.17.2.1)."""
    studies = defaultdict[str, defaultdict[str, list[Dataset]]](lambda: defaultdict(list))
    for image in {image.SOPInstanceUID: image for image in images}.values():
        studies[image.StudyInstanceUID][image.SeriesInstanceUID].append(_reference(image))
    return [
        _dataset(
            StudyInstanceUID=study,
            ReferencedSeriesSequence=[
                _dataset(SeriesInstanceUID=series, ReferencedSOPSequence=references)
                for series, references in own.items()
            ],
        )
        for study, own in studies.items()
    ]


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
    """A study for a case that has no DICOM image."""
    study = derived_uid("study", document.case.id, document.case.patient, *document.digests)
    return _evidence(Uids(study, "", "", ""), {"PatientID": _short(document.case.patient, "the patient's id")})


def _capture(view: Path, number: int, study: Dataset) -> Dataset:
    """PS3.3 A.8.1: the picture as it was read, in 8 bits."""
    pixels, series = np.atleast_3d(np.asarray(read_shown(view))), derived_uid("captures", study.StudyInstanceUID)
    capture = _instance(study, uid.SecondaryCaptureImageStorage, series, derived_uid(series, number, file_digest(view)))
    capture.Modality, capture.ConversionType, capture.PatientOrientation, capture.Laterality = "OT", "WSD", "", ""
    capture.SeriesNumber, capture.InstanceNumber = SERIES_NUMBER - 1, number
    if (pixels == pixels[..., :1]).all():
        capture.set_pixel_data(pixels[..., 0], "MONOCHROME2", 8, generate_instance_uid=False)
    else:
        capture.set_pixel_data(pixels, "RGB", 8, generate_instance_uid=False)
    return capture


def _short(name: str, what: str) -> str:
    if len(name) > LONGEST_NAME:
        raise ReportError(f"{what} is longer than the {LONGEST_NAME} characters that DICOM allows")
    return re.sub(r"[\\\x00-\x1f]", " ", name)  # a backslash would make it two values
