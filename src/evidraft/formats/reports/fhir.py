"""A report as a FHIR R4 DiagnosticReport."""

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any

from evidraft.formats.dicom.uids import derived_uuid
from evidraft.formats.reports.document import Document, split_code

_CODE = {"system": "http://loinc.org", "code": "18748-4", "display": "Diagnostic imaging study"}
_SYSTEMS = {
    **{"SCT": "http://snomed.info/sct", "RADLEX": "http://radlex.org", "LN": "http://loinc.org"},
    **{"I10": "http://hl7.org/fhir/sid/icd-10", "MSH": "https://www.nlm.nih.gov/mesh"},
}


def as_resource(document: Document) -> bytes:
    return (json.dumps(_report(document), ensure_ascii=False, indent=2) + "\n").encode()


def as_bundle(documents: Iterable[Document]) -> Iterator[bytes]:
    """One entry a line. With none there is no list, since FHIR allows no empty one."""
    yield b'{"resourceType": "Bundle", "type": "collection"'
    is_empty = True
    for report in map(_report, documents):
        yield b', "entry": [\n' if is_empty else b",\n"
        yield json.dumps({"fullUrl": f"urn:uuid:{report['id']}", "resource": report}, ensure_ascii=False).encode()
        is_empty = False
    yield b"}\n" if is_empty else b"\n]}\n"


def _conclusions(document: Document) -> list[dict[str, Any]]:
    codes = {own.finding.keyword: own.code for own in document.findings if own.finding.holds and own.code}
    names = document.case.keywords if document.case.keywords is not None else codes
    return [{"text": name} | ({"coding": [_coding(codes[name], name)]} if name in codes else {}) for name in names]


def _coding(code: str, name: str) -> dict[str, str]:
    scheme, value = split_code(code)
    return ({"system": _SYSTEMS.get(scheme, scheme)} if scheme else {}) | {"code": value, "display": name}


def _report(document: Document) -> dict[str, Any]:
    """The patient and the study are referred to by identifier, since their resources are on no server we know."""
    case, text = document.case, document.marked_text
    report = {
        "resourceType": "DiagnosticReport",
        "id": str(derived_uuid(case.id, case.patient, *document.studies)),
        "identifier": [{"value": case.id}],
        # R4's "preliminary" may be taken for an early result that someone has verified.
        "status": {0: "partial", 1: "final"}.get(document.revision, "amended"),
        "code": {"coding": [_CODE], "text": "Diagnostic imaging report"},
        "subject": {"type": "Patient", "identifier": {"value": case.patient}},
        "issued": document.time.isoformat(),
        "resultsInterpreter": [{"display": case.reviewer}] if case.reviewer else [],
        "imagingStudy": [
            {"type": "ImagingStudy", "identifier": {"system": "urn:dicom:uid", "value": f"urn:oid:{study}"}}
            for study in document.studies
        ],
        "conclusion": text,
        "conclusionCode": _conclusions(document) if document.verified else [],
        "presentedForm": [
            {"contentType": "text/plain; charset=utf-8", "data": base64.b64encode(text.encode()).decode()}
        ],
    }
    return {key: value for key, value in report.items() if value}  # FHIR allows no empty list
