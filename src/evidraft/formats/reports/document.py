"""What every writer of reports is given."""

import re
from dataclasses import dataclass
from datetime import datetime

from evidraft.cases import Case
from evidraft.formats.dicom.uids import Uids, derived_uuid


@dataclass(frozen=True)
class Document:
    """A case's signed report, or a draft that nobody has verified."""

    case: Case
    text: str
    time: datetime  # of signing, or of drafting
    revision: int  # 1 for the first signed report, and 0 for a draft
    digests: tuple[str, ...]  # one per view, as it was imported
    uids: tuple[Uids | None, ...]  # likewise; None where it is not DICOM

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
