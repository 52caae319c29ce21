"""What a source yields."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from evidraft.cases import Case, Problem
from evidraft.formats.dicom.uids import Uids
from evidraft.reading.vocabulary import Keyword

MOST_LISTED = 5  # ids in one message


class DateOrder(StrEnum):
    """How a table writes 03/04/2024."""

    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


@dataclass
class Intake:
    cases: list[Case] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # files that belong to no case, since they cannot be read
    keywords: list[Keyword] = field(default_factory=list)  # a data set's own
    notes: list[str] = field(default_factory=list)  # what the user should know of how it was read
    skipped: int = 0  # DICOM objects without pixels
    decoded: dict[Path, Uids] = field(default_factory=dict)  # DICOM views already known to be readable
    named_by_file: set[str] = field(default_factory=set)  # the cases whose id is only their first image's name
    left_blank: set[str] = field(default_factory=set)  # those whose keywords are none only for an empty cell
    bare: set[str] = field(default_factory=set)  # those that only a folder or an image file gave, and no table

    def extend(self, other: Intake) -> None:
        self.cases += other.cases
        self.problems += other.problems
        self.keywords += other.keywords
        self.notes += other.notes
        self.skipped += other.skipped
        self.decoded |= other.decoded
        self.named_by_file |= other.named_by_file
        self.left_blank |= other.left_blank
        self.bare |= other.bare

    def rename(self, ids: Mapping[str, str]) -> None:
        """Gives cases other ids. A patient that was only the id follows it."""
        self.cases = [
            replace(case, id=ids[case.id], patient=case.patient if has_patient(case) else "")
            if case.id in ids
            else case
            for case in self.cases
        ]
        self.named_by_file -= ids.keys()
        self.left_blank = {ids.get(name, name) for name in self.left_blank}
        self.bare = {ids.get(name, name) for name in self.bare}


def stand_in(case_id: str) -> str:
    """The patient of a case that names none, where its id is another case's patient."""
    return f"patient of {case_id}"


def has_patient(case: Case) -> bool:
    return case.patient not in (case.id, stand_in(case.id))


def resolved(path: Path) -> Path:
    """Path.resolve raises for a link that loops, which is to be one file's problem when that is opened."""
    return Path(os.path.realpath(path))


def some_of(ids: Sequence[str]) -> str:
    """As in "7 cases: a, b, c, d, e, ..."."""
    return f"{len(ids)} case{'s' * (len(ids) != 1)}: {', '.join(ids[:MOST_LISTED])}{', ...' * (len(ids) > MOST_LISTED)}"


def by_cause(problems: Iterable[Problem]) -> list[str]:
    """A message for each problem, or one for all that differ only in their file, line and values, from the third on."""
    groups = defaultdict[str, list[Problem]](list)
    for problem in problems:
        groups[re.sub(r"'[^' ][^']*'|\d+", "", problem.error.rpartition(": ")[2])].append(problem)
    messages = []
    for first, *rest in groups.values():
        if rest[1:]:
            messages.append(f"{first.id}: {first.error}. The same holds for {some_of([own.id for own in rest])}")
        else:
            messages += [f"{own.id}: {own.error}" for own in (first, *rest)]
    return messages
