"""A report as a FHIR R4 DiagnosticReport, with an Observation for each finding."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from evidraft.cases import Case
from evidraft.findings import Finding, Status
from evidraft.formats.dicom.uids import derived_uuid
from evidraft.formats.reports.document import (
    SIDES,
    Document,
    Provenance,
    Sourced,
    attributes_of,
    dimensions_of,
    split_code,
)

Json = dict[str, Any]

_SYSTEMS = {
    **{"SCT": "http://snomed.info/sct", "RADLEX": "http://radlex.org", "LN": "http://loinc.org"},
    **{"I10": "http://hl7.org/fhir/sid/icd-10", "MSH": "https://www.nlm.nih.gov/mesh"},
}
_REPORT = {"system": _SYSTEMS["LN"], "code": "18748-4", "display": "Diagnostic imaging study"}
_IMAGING = {"system": "http://terminology.hl7.org/CodeSystem/observation-category", "code": "imaging"}
_PRESENCE = {
    Status.PRESENT: ("Present", "SCT:52101004"),
    Status.POSSIBLE: ("Suspected", "SCT:415684004"),
    Status.ABSENT: ("Absent", "SCT:2667000"),
}


def as_resource(document: Document) -> bytes:
    """One DiagnosticReport that contains its Observations."""
    observations = [_observation(document, at, own) for at, own in enumerate(document.stated)]
    report = _report(document, [f"#{own['id']}" for own in observations])
    return (json.dumps(_filled(**report, contained=observations), ensure_ascii=False, indent=2) + "\n").encode()


def as_bundle(documents: Iterable[Document]) -> Iterator[bytes]:
    """A transaction, one entry a line. Each is a PUT, so that sending it again makes no second copy."""
    yield b'{"resourceType": "Bundle", "type": "transaction"'
    is_empty = True  # FHIR allows no empty list
    for resource in (resource for document in documents for resource in _resources(document)):
        request = {"method": "PUT", "url": f"{resource['resourceType']}/{resource['id']}"}
        yield b', "entry": [\n' if is_empty else b",\n"
        entry = {"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource, "request": request}
        yield json.dumps(entry, ensure_ascii=False).encode()
        is_empty = False
    yield b"}\n" if is_empty else b"\n]}\n"


def _resources(document: Document) -> list[Json]:
    """An amendment's Observations replace the earlier ones in turn. Any that are left over are withdrawn."""
    observations = [_observation(document, at, own) for at, own in enumerate(document.stated)]
    earlier = {at: (version, own) for version in document.earlier for at, own in enumerate(version.stated)}
    withdrawn = [
        _observation(version, at, own) | {"status": "entered-in-error"}
        for at, (version, own) in earlier.items()
        if at >= len(observations)
    ]
    return [_report(document, [f"urn:uuid:{own['id']}" for own in observations]), *observations, *withdrawn]


def _report(document: Document, results: list[str]) -> Json:
    """The patient and the study are referred to by identifier, since their resources are on no server we know."""
    case, text = document.case, document.marked_text
    return _filled(
        resourceType="DiagnosticReport",
        id=_id(document),
        identifier=[{"value": case.id}],
        code={"coding": [_REPORT], "text": case.description or "Diagnostic imaging report"},
        **_context(document),
        resultsInterpreter=[{"display": case.reviewer}] if case.reviewer else [],
        result=[{"reference": result} for result in results],
        imagingStudy=[
            {"type": "ImagingStudy", "identifier": {"system": "urn:dicom:uid", "value": f"urn:oid:{study}"}}
            for study in document.studies
        ],
        conclusion=text,
        conclusionCode=[_concept(name, document.code_of(name)) for name in document.conclusions],
        presentedForm=[{"contentType": "text/plain; charset=utf-8", "data": base64.b64encode(text.encode()).decode()}],
    )


def _observation(document: Document, position: int, own: Sourced) -> Json:
    finding = own.finding
    return _filled(
        resourceType="Observation",
        id=_id(document, "finding", position),
        category=[{"coding": [_IMAGING]}],
        code=_concept(finding.keyword, document.code_of(finding.keyword)),
        **_context(document),
        performer=[{"display": name}] if (name := own.by or document.case.reviewer) else [],
        valueCodeableConcept=_concept(*_PRESENCE[finding.status]),
        bodySite=_filled(text=" ".join(filter(None, (finding.side, finding.site)))),
        method={"text": "Read from the report's text by evidraft"} if own.source == Provenance.READ else None,
        component=list(_components(finding)),
    )


def _components(finding: Finding) -> Iterator[Json]:
    if finding.side:
        side = _concept(finding.side.title(), f"SCT:{SIDES[finding.side]}")
        yield {"code": _concept("Laterality", "SCT:272741003"), "valueCodeableConcept": side}
    for name, text in attributes_of(finding):
        yield {"code": {"text": name.title()}, "valueString": text}
    for length, unit in dimensions_of(finding):
        quantity = {"value": length, "unit": unit, "system": "http://unitsofmeasure.org", "code": unit}
        yield {"code": _concept("Length", "SCT:410668003"), "valueQuantity": quantity}


def _context(document: Document) -> Json:
    """What a report and its Observations say alike."""
    return {
        # R4's "preliminary" may be taken for an early result that someone has verified.
        "status": {0: "partial", 1: "final"}.get(document.revision, "amended"),
        "subject": {"type": "Patient", "identifier": _patient(document.case)},
        "effectiveDateTime": document.case.date and document.case.date.isoformat(),
        "issued": document.time.isoformat(),
    }


def _patient(case: Case) -> Json:
    """A system is an address. An issuer that is only a local name is the assigner alone."""
    issuer = f"urn:oid:{case.issuer}" if re.fullmatch(r"[0-2](\.(0|[1-9][0-9]*))+", case.issuer) else case.issuer
    return _filled(system=_address(issuer), value=case.patient, assigner=_filled(display=case.issuer))


def _concept(name: str, code: str) -> Json:
    scheme, value = split_code(code)
    coding = _filled(system=_SYSTEMS.get(scheme) or _address(scheme), code=value, display=name)
    return _filled(text=name, coding=[coding] if value else [])


def _address(name: str) -> str | None:
    return name if re.fullmatch(r"(https?://|urn:)\S+", name) else None


def _id(document: Document, *more: object) -> str:
    return str(derived_uuid(document.case.id, document.case.patient, *document.studies, *more))


def _filled(**elements: object) -> Json:
    """FHIR allows no empty text, list or object."""
    return {name: value for name, value in elements.items() if value}
