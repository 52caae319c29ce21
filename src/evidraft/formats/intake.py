"""What a source yields."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from evidraft.cases import Case, Problem
from evidraft.formats.dicom.uids import Uids
from evidraft.reading.vocabulary import Keyword


@dataclass
class Intake:
    cases: list[Case] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # files that belong to no case, since they cannot be read
    keywords: list[Keyword] = field(default_factory=list)  # a data set's own
    notes: list[str] = field(default_factory=list)  # what the user should know of how it was read
    skipped: int = 0  # DICOM objects without pixels
    decoded: dict[Path, Uids] = field(default_factory=dict)  # DICOM views already known to be readable

    def extend(self, other: "Intake") -> None:
        self.cases += other.cases
        self.problems += other.problems
        self.keywords += other.keywords
        self.notes += other.notes
        self.skipped += other.skipped
        self.decoded |= other.decoded


def resolved(path: Path) -> Path:
    """Path.resolve raises for a link that loops, which is to be one file's problem when that is opened."""
    return Path(os.path.realpath(path))
