"""What every writer of reports is given."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from evidraft.cases import Case, Split
from evidraft.findings import Finding, Laterality, Status
from evidraft.formats.dicom.uids import Uids, derived_uuid
from evidraft.reading.vocabulary import Keyword, Role, Vocabulary

DRAFT_MARK = "UNVERIFIED DRAFT, written by a model and not reviewed."
SIDES = {Laterality.LEFT: "7771000", Laterality.RIGHT: "24028007", Laterality.BILATERAL: "51440002"}  # in SNOMED CT
_DIMENSIONS = re.compile(r"(\d{1,6}(?:\.\d{1,6})?(?: x \d{1,6}(?:\.\d{1,6})?)*) ([mc]m)")


class Provenance(StrEnum):
    """How a finding came to be on record."""

    REPORT = "report"  # it was signed with the report, or imported as a finding
    ANSWER = "answer"  # on a case that is not signed yet
    READ = "read"  # from the report's text, just now


@dataclass(frozen=True)
class Sourced:
    finding: Finding
    source: Provenance
    by: str  # who answered its keyword, or else who signed


@dataclass(frozen=True)
class Document:
    """A case's signed report, a draft that nobody has verified or, with no text, its answers alone."""

    case: Case
    text: str
    time: datetime  # of signing, or of drafting
    revision: int  # 1 for the first signed report, and 0 for a draft
    digests: tuple[str, ...]  # one per view, as it was imported
    uids: tuple[Uids | None, ...]  # likewise; None where it is not DICOM
    vocabulary: Vocabulary
    findings: tuple[Sourced, ...] = ()
    used_for: Split | None = None
    earlier: tuple[Document, ...] = ()  # the signed reports that it replaces, oldest first

    @property
    def verified(self) -> bool:
        return self.revision > 0

    @property
    def marked_text(self) -> str:
        """A viewer may show the text and not the status."""
        return self.text if self.verified else f"{DRAFT_MARK}\n{self.text}"

    @cached_property
    def stated(self) -> tuple[Sourced, ...]:
        """What a signed report finds, suspects or denies, with the case's keywords that its text does not speak of.

        Nothing is stated of a keyword that the case has and its text denies.
        """
        if not self.verified:
            return ()
        tags = self.case.keywords or ()
        said = [own for own in self.findings if own.finding.status != Status.MENTIONED]
        spoken, held = ({own.finding.keyword for own in some} for some in (said, (s for s in said if s.finding.holds)))
        agreed = (own for own in said if own.finding.keyword in held or own.finding.keyword not in tags)
        bare = (Sourced(Finding(tag), Provenance.REPORT, "") for tag in tags if tag not in spoken)
        return tuple(own for own in (*agreed, *bare) if self._is_finding(own.finding.keyword))

    @property
    def conclusions(self) -> list[str]:
        """The keywords that hold for certain, with those that say what kind of study it is."""
        present = (own.finding.keyword for own in self.stated if own.finding.status == Status.PRESENT)
        tags = self.case.keywords if self.verified and self.case.keywords else ()
        return list(dict.fromkeys([*present, *(tag for tag in tags if not self._is_finding(tag))]))

    def code_of(self, keyword: str) -> str:
        """As SYSTEM:CODE."""
        return self._keyword(keyword).code

    def _is_finding(self, name: str) -> bool:
        return self._keyword(name).role in (Role.FINDING, Role.NORMAL)

    def _keyword(self, name: str) -> Keyword:
        at = self.vocabulary.get(name)
        return Keyword(name) if at is None else self.vocabulary.keywords[at]

    @property
    def studies(self) -> list[str]:
        return list(dict.fromkeys(uids.study for uids in self.uids if uids and uids.study))

    @property
    def file_stem(self) -> str:
        """The id, made safe for any file system. The ending keeps apart ids that differ only in case or signs."""
        readable = re.sub(r"[^A-Za-z0-9-]+", "_", self.case.id).strip("_-")[-80:]
        return f"{readable or 'case'}-{derived_uuid(self.case.id).hex[:12]}"


def dimensions_of(finding: Finding) -> list[tuple[float, str]]:
    """Each length with its unit. A range, such as 5-6 mm, has none."""
    match = _DIMENSIONS.fullmatch(finding.size or "")
    return [(float(length), match[2]) for length in match[1].split(" x ")] if match else []


def attributes_of(finding: Finding) -> list[tuple[str, str]]:
    """Those that are words, each with its name. The side has a code instead."""
    words = (
        *((name, getattr(finding, name)) for name in ("site", "size", "grade", "change")),
        *(("descriptor", word) for word in finding.descriptors),
        ("remark", finding.remark),
    )
    return [(name, text) for name, text in words if text and text.strip()]


def split_code(code: str) -> tuple[str, str]:
    """A keyword's code as its scheme, by DICOM's name for it (PS3.16 section 8) where it has one, and its value."""
    scheme, _, value = (part.strip() for part in code.rpartition(":"))
    names = {"SNOMED": "SCT", "SNOMEDCT": "SCT", "LOINC": "LN", "ICD10": "I10", "MESH": "MSH"}
    key = re.sub(r"[\W_]", "", scheme).upper()
    known = names.get(key, key) if key in (*names, *names.values(), "RADLEX") else scheme
    return known or "RADLEX" * value.startswith("RID"), value
