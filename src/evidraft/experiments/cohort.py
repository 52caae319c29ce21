"""A study's cases, and each seed's split of their patients."""

import hashlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from os import PathLike
from pathlib import Path

from evidraft.cases import Problem, Split
from evidraft.errors import TableError
from evidraft.formats.sources import Sources
from evidraft.reading.vocabulary import Keyword
from evidraft.workspace import Workspace
from evidraft.workspace.models.splits import by_split, teaching_cases, without_empty_column, without_test_keywords
from evidraft.workspace.models.wording import proposed_keywords
from evidraft.workspace.storage.cases import StoredCase, transaction
from evidraft.workspace.storage.database import connect
from evidraft.workspace.storage.folder import DATABASE

FIRST_SHARE, TEST_SHARE = 0.4, 0.2


@dataclass(frozen=True)
class Cohort:
    cases: list[StoredCase]  # those with labels, without the publisher's split or the time of import
    keywords: list[Keyword]
    problems: list[Problem]

    @property
    def digest(self) -> str:
        """It changes with anything that a run learns from or is scored on, and not with where the files lie."""
        cases = [(replace(item.case, images=()), item.digests) for item in self.cases]
        return hashlib.sha256(ascii((cases, self.keywords)).encode()).hexdigest()


@dataclass(frozen=True)
class Parts:
    first: list[StoredCase]
    batches: list[list[StoredCase]]  # one a round
    test: list[StoredCase]
    keywords: list[Keyword]  # without any that only the test patients have


def read_cohort(
    source: Sources, keywords: str | PathLike[str] | None, columns: Mapping[str, str] | None, scratch: Path
) -> Cohort:
    """The cases as `evidraft import` takes them in."""
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".unfinished-") as folder:
        imported = Workspace(folder).import_cases(source, keywords, columns)
        with transaction(connect(Path(folder) / DATABASE)) as store:
            stored, listed = list(store.cases().values()), store.keywords()
    cases = [replace(item, case=replace(item.case, split=None, signed=None)) for item in teaching_cases(stored)]
    if not cases:
        cause = f" ({imported.problems[0].id}: {imported.problems[0].error})" if imported.problems else ""
        raise TableError(f"a study needs cases with keywords or captions, and none can be read{cause}")
    cases = without_empty_column(cases)
    return Cohort(cases, listed, imported.problems)


def split(cohort: Cohort, seed: int, rounds: int) -> Parts:
    """40% of the patients to begin with, 40% in the rounds and 20% to test on."""
    patients = sorted(
        {item.case.patient for item in cohort.cases}, key=lambda own: hashlib.sha256(f"{seed}:{own}".encode()).digest()
    )
    shares = (FIRST_SHARE + (1 - FIRST_SHARE - TEST_SHARE) * done / rounds for done in range(rounds + 1))
    cuts = [0, *(round(share * len(patients)) for share in shares), len(patients)]
    first, *batches, test = (_cases_of(patients[start:end], cohort) for start, end in pairwise(cuts))
    training = by_split(first)[Split.TRAIN]
    if not (training and test and all(batches)):
        raise TableError(f"{len(patients)} patients are too few for a study of {rounds} rounds")
    if any(item.case.images for item in cohort.cases) and not any(item.case.images for item in training):
        raise TableError(f"so few cases have an image that seed {seed} would begin with none: leave them out")
    splits = {
        Split.TRAIN: [item for part in (first, *batches) for item in part],
        Split.VALIDATION: [],
        Split.TEST: test,
    }
    keywords = without_test_keywords(cohort.keywords, splits)
    return Parts(first, batches, test, keywords or proposed_keywords([item.case for item in training]))


def _cases_of(patients: Sequence[str], cohort: Cohort) -> list[StoredCase]:
    chosen = set(patients)
    return [item for item in cohort.cases if item.case.patient in chosen]
