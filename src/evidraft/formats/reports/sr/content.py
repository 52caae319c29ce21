"""A report's content tree, as PS3.16 TID 2000, Basic Diagnostic Imaging Report."""

import re
from collections.abc import Iterable, Iterator, Mapping

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom.sr.coding import Code

from evidraft.findings import Finding, Status
from evidraft.formats.dicom.uids import Uids, derived_uid, derived_uuid
from evidraft.formats.reports.document import DRAFT_MARK, SIDES, Document, attributes_of, dimensions_of, split_code
from evidraft.formats.reports.sr.values import MANUFACTURER, cut, one_value, text_value
from evidraft.reading.sections import Section, sections_of
from evidraft.reading.vocabulary import key_of

MOST_LINKS = 32  # a viewer shows each as a line, so the images of a larger study are listed as evidence only
PRIVATE = "99EVIDRAFT"
PRIVATE_SCHEME = CodingSchemeIdentificationItem(PRIVATE, name="evidraft's keywords that have no code, and attributes")

_CONTAINS, _MODIFIES = sr.RelationshipTypeValues.CONTAINS, sr.RelationshipTypeValues.HAS_CONCEPT_MOD
_TITLE = Code("18748-4", "LN", "Diagnostic Imaging Report")
_ENGLISH = Code("en", "RFC5646", "English")
_PERSON, _DEVICE = Code("121006", "DCM", "Person"), Code("121007", "DCM", "Device")
_FINDING = Code("121071", "DCM", "Finding")
_SOURCE = Code("260753009", "SCT", "Source")
_LATERALITY = Code("272741003", "SCT", "Laterality")
_LENGTH = Code("410668003", "SCT", "Length")
_UNITS = {"mm": Code("mm", "UCUM", "millimeter"), "cm": Code("cm", "UCUM", "centimeter")}
# A heading of CID 7001, and the name of the text under it, of CID 7002.
_SECTIONS: dict[str, tuple[Code, Code]] = {
    Section.INDICATION: (Code("18785-6", "LN", "Indications for Procedure"), Code("11329-0", "LN", "History")),
    Section.COMPARISON: (
        Code("55114-3", "LN", "Prior Procedure Descriptions"),
        Code("121065", "DCM", "Procedure Description"),
    ),
    Section.TECHNIQUE: (
        Code("55111-9", "LN", "Current Procedure Descriptions"),
        Code("121065", "DCM", "Procedure Description"),
    ),
    Section.FINDINGS: (Code("59776-5", "LN", "Findings"), _FINDING),
    Section.IMPRESSION: (Code("19005-8", "LN", "Impressions"), Code("121073", "DCM", "Impression")),
    Section.RECOMMENDATION: (Code("18783-1", "LN", "Recommendations"), Code("121075", "DCM", "Recommendation")),
}


def content_of(document: Document, images: Mapping[Uids, list[int]], reviewer: str | None) -> sr.ContentItem:
    """With no `reviewer`, the observer is evidraft itself."""
    sections: dict[str, list[sr.ContentItem]] = {
        name: [_text(_SECTIONS[name][1], text, _CONTAINS)] for name, text in _sections(document).items()
    }
    # A reader that passes over modifiers would take a possible or absent finding for present, so those stay text.
    present = (own.finding for own in document.stated if own.finding.status == Status.PRESENT)
    coded = [_coded(finding, document.code_of(finding.keyword)) for finding in present]
    if observations := [*coded, *(_links(images) if len(images) <= MOST_LINKS else ())]:
        is_brief = Section.IMPRESSION in sections and Section.FINDINGS not in sections
        sections.setdefault(Section.IMPRESSION if is_brief else Section.FINDINGS, []).extend(observations)
    root = sr.ContainerContentItem(_TITLE, is_content_continuous=False, template_id="2000")
    root.ContentSequence = sr.ContentSequence(
        [
            *sr.LanguageOfContentItemAndDescendants(sr.CodedConcept.from_code(_ENGLISH)),
            *_observer(reviewer),
            *(_container(_SECTIONS[name][0], items) for name, items in sections.items()),
        ]
    )
    return root


def _sections(document: Document) -> dict[str, str]:
    """In the order of the text, after those that came in columns of their own."""
    case, own = document.case, sections_of(document.text) or {Section.FINDINGS.value: document.text}
    given = {Section.INDICATION.value: case.indication, Section.COMPARISON.value: case.comparison}
    sections = {name: text for name, text in given.items() if text.strip() and name not in own} | own
    if not document.verified:
        first = next(iter(sections))
        sections[first] = f"{DRAFT_MARK}\n{sections[first]}"
    return sections


def _observer(reviewer: str | None) -> sr.ObserverContext:
    if reviewer:
        return sr.ObserverContext(sr.CodedConcept.from_code(_PERSON), sr.PersonObserverIdentifyingAttributes(reviewer))
    device = sr.DeviceObserverIdentifyingAttributes(derived_uid(MANUFACTURER), name=MANUFACTURER)
    return sr.ObserverContext(sr.CodedConcept.from_code(_DEVICE), device)


def _text(name: Code, text: str, relationship: sr.RelationshipTypeValues) -> sr.ContentItem:
    """It may not be blank, as one of control characters alone would be."""
    value = text_value(text)
    return sr.TextContentItem(name, value if value.strip() else "\N{REPLACEMENT CHARACTER}", relationship)


def _container(heading: Code, items: Iterable[sr.ContentItem]) -> sr.ContentItem:
    container = sr.ContainerContentItem(heading, is_content_continuous=False, relationship_type=_CONTAINS)
    container.ContentSequence = sr.ContentSequence(list(items))
    return container


def _coded(finding: Finding, code: str) -> sr.ContentItem:
    """TID 2002 rows 1 and 2. Any coded item may have modifiers, whatever its template says (PS3.16 6.2.4)."""
    item = sr.CodeContentItem(_FINDING, _concept(finding.keyword, code), _CONTAINS)
    if details := list(_details(finding)):
        item.ContentSequence = sr.ContentSequence(details)
    return item


def _details(finding: Finding) -> Iterator[sr.ContentItem]:
    if finding.side:
        yield sr.CodeContentItem(_LATERALITY, Code(SIDES[finding.side], "SCT", finding.side.title()), _MODIFIES)
    for name, text in attributes_of(finding):
        yield _text(Code(name, PRIVATE, name.title()), text, _MODIFIES)
    for length, unit in dimensions_of(finding):
        yield sr.NumContentItem(_LENGTH, length, _UNITS[unit], relationship_type="INFERRED FROM")


def _concept(keyword: str, code: str) -> Code:
    """A scheme's name has at most 16 characters."""
    (scheme, value), meaning = split_code(code), cut(keyword)
    if value and re.fullmatch(r"[\w-]{1,16}", scheme, re.ASCII):
        return Code(one_value(value), scheme, meaning)
    return Code(derived_uuid(key_of(keyword)).hex[:16], PRIVATE, meaning)


def _links(images: Mapping[Uids, list[int]]) -> Iterator[sr.ContentItem]:
    for uids, frames in images.items():
        numbers = sorted(set(frames)) or None
        yield sr.ImageContentItem(_SOURCE, uids.sop_class, uids.instance, numbers, relationship_type=_CONTAINS)
