"""What every writer of reports is given."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from evidraft.cases import Case, Split
from evidraft.findings import Finding
from evidraft.formats.dicom.uids import Uids, derived_uuid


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
    code: str  # its keyword's, as SYSTEM:CODE


@dataclass(frozen=True)
class Document:
    """A case's signed report, a draft that nobody has verified or, with no text, its answers alone."""

    case: Case
    text: str
    time: datetime  # of signing, or of drafting
    revision: int  # 1 for the first signed report, and 0 for a draft
    digests: tuple[str, ...]  # one per view, as it was imported
    uids: tuple[Uids | None, ...]  # likewise; None where it is not DICOM
    findings: tuple[Sourced, ...] = ()
    used_for: Split | None = None

    @property
    def verified(self) -> bool:
        return self.revision > 0

    @property
    def marked_text(self) -> str:
        """A viewer may show the text and not the status."""
        return self.text if self.verified else f"UNVERIFIED DRAFT, written by a model and not reviewed.\n{self.text}"

    @property
    def studies(self) -> list[str]:
        return list(dict.fromkeys(uids.study for uids in self.uids if uids and uids.study))

    @property
    def file_stem(self) -> str:
        """The id, made safe for any file system. The ending keeps apart ids that differ only in case or signs."""
        readable = re.sub(r"[^A-Za-z0-9-]+", "_", self.case.id).strip("_-")[-80:]
        return f"{readable or 'case'}-{derived_uuid(self.case.id).hex[:12]}"


def split_code(code: str) -> tuple[str, str]:
    """A keyword's code as its scheme, by DICOM's name for it (PS3.16 section 8) where it has one, and its value."""
    scheme, _, value = (part.strip() for part in code.rpartition(":"))
    names = {"SNOMED": "SCT", "SNOMEDCT": "SCT", "LOINC": "LN", "ICD10": "I10", "MESH": "MSH"}
    key = re.sub(r"[\W_]", "", scheme).upper()
    known = names.get(key, key) if key in (*names, *names.values(), "RADLEX") else scheme
    return known or "RADLEX" * value.startswith("RID"), value
