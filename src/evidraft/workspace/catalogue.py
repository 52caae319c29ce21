"""Looking through a workspace: the worklist, a case's pictures and its like, and how the work is going."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from statistics import fmean, median

from sqlalchemy import Engine

from evidraft.errors import NotFoundError
from evidraft.keywords.mentions import stated_keywords
from evidraft.workspace.advisor import Advisors
from evidraft.workspace.layout import MODELS, deletion_lock
from evidraft.workspace.records import Record, Version, list_versions
from evidraft.workspace.review_store import Listed
from evidraft.workspace.store import StoredCase, transaction
from evidraft.workspace.survey import Survey

SIMILAR = 4
NEAREST = 60  # signed cases, among which those with the keyword are sought
PERIODS = 24  # the most points in a plot of the reviews


class Status(StrEnum):
    WAITING = "waiting"
    BEGUN = "begun"
    SKIPPED = "skipped"  # by the reviewer who asks
    SIGNED = "signed"


@dataclass(frozen=True)
class Entry:
    ref: str
    id: str
    patient: str
    status: Status
    caption: str | None
    reviewer: str | None
    held_by: str | None
    informativeness: float | None  # None until the model has looked at it
    unfamiliar: bool


@dataclass(frozen=True)
class Similar:
    ref: str
    caption: str
    has_keyword: bool


@dataclass(frozen=True)
class Insight:
    attention: list[list[list[float]]]  # [views][rows][columns] from 0 to 1
    similar: list[Similar]


@dataclass(frozen=True)
class Period:
    reports: int  # signed on the page by its end
    seconds: float  # the median per case
    kept: float | None  # the mean share of the draft


@dataclass(frozen=True)
class Overview:
    waiting: int
    signed: int
    unlearned: int  # cases with a report that no version has seen
    versions: list[Version]


class Catalogue:
    def __init__(self, path: Path, engine: Engine, advisors: Advisors) -> None:
        self._path, self._engine, self._advisors = path, engine, advisors
        self.survey = Survey()
        self._surveyed: tuple[int, int] | None = None

    def case(self, ref: str) -> StoredCase:
        with transaction(self._engine) as store:
            case_id = store.reviews.id_of(ref)
            return store.cases(case_id)[case_id]

    def view(self, ref: str, number: int) -> Path:
        images = self.case(ref).case.images
        if not 0 <= number < len(images):
            raise NotFoundError("the case has no such view")
        return images[number]

    def look_ahead(self) -> Iterator[None]:
        """Lets the live version look at every case, in small steps. It stops early when that version is replaced."""
        advisor = self._advisors.current()
        with transaction(self._engine) as store:
            state = advisor.serial, store.reviews.case_count()
            stored = [] if state == self._surveyed else list(store.cases().values())
        for batch in self.survey.unseen(advisor, stored):
            if self._advisors.current() is not advisor:
                return
            with deletion_lock(self._path):
                with transaction(self._engine) as store:
                    remaining = store.reviews.existing([item.case.id for item in batch])
                self.survey.look(advisor, [item for item in batch if item.case.id in remaining])
            yield
        self._surveyed = state

    def rank(self, row: Listed) -> tuple[float, str]:
        """Lowest first. The random `ref` breaks ties, so that a cold start does not dwell on one patient."""
        return -(self.survey.informativeness(row.id) or 0.0), row.ref

    def worklist(self, reviewer: str, signed: bool | None = None, text: str = "") -> list[Entry]:
        """Unsigned cases, most informative first; then signed ones, latest first. Every word of `text` must occur."""
        with transaction(self._engine) as store:
            rows = store.reviews.listed(unsigned_only=signed is False)
        words = text.casefold().split()
        rows = [r for r in rows if all(word in f"{r.id} {r.patient} {r.caption or ''}".casefold() for word in words)]
        unsigned = sorted((r for r in rows if not r.caption), key=lambda r: (reviewer in r.skipped_by, self.rank(r)))
        return [self._entry(row, reviewer) for row in ([] if signed else unsigned) + [r for r in rows if r.caption]]

    def insight(self, ref: str, keyword: str | None) -> Insight:
        """Where the model looked for a keyword, and other patients' most similar signed cases: those with it first."""
        advisor, stored = self._advisors.current(), self.case(ref)
        vocabulary, lexicon = advisor.model.vocabulary, advisor.model.composer.check.lexicon
        index = None if keyword is None else vocabulary.index(keyword)
        with transaction(self._engine) as store:
            signed = {r.id: r for r in store.reviews.listed() if r.caption and r.patient != stored.case.patient}
            nearest = self.survey.most_similar(advisor, stored, list(signed), NEAREST)
            tags = store.reviews.keywords_of(nearest)
        by_patient = defaultdict(list)
        for row in map(signed.__getitem__, nearest):
            own = tags[row.id]
            holding = stated_keywords(row.caption or "", lexicon) if own is None else set(map(vocabulary.get, own))
            by_patient[row.patient].append(Similar(row.ref, row.caption or "", index is not None and index in holding))
        similar = [max(own, key=lambda case: case.has_keyword) for own in by_patient.values()]
        similar.sort(key=lambda case: not case.has_keyword)
        usual = self.survey.usual_grid(advisor)
        attention = [] if index is None or usual is None else advisor.attention(stored, index, usual)
        return Insight(attention, similar[:SIMILAR])

    def overview(self) -> Overview:
        versions = list_versions(self._path / MODELS)
        seen = (versions[-1].record if versions else Record()).seen
        with transaction(self._engine) as store:
            total, waiting = store.reviews.case_count(), store.reviews.case_count(unsigned_only=True)
            return Overview(waiting, total - waiting, len(store.reviews.reported_since(seen)), versions)

    def periods(self) -> list[Period]:
        """The reviews so far, in runs of equal length."""
        with transaction(self._engine) as store:
            reviews = store.reviews.first_reviews()
        size, periods = len(reviews) // PERIODS + 1, []
        for start in range(0, len(reviews), size):
            run = reviews[start : start + size]
            kept = [review.kept for review in run if review.kept is not None]
            seconds = median(review.seconds or 0.0 for review in run)
            periods.append(Period(start + len(run), seconds, fmean(kept) if kept else None))
        return periods

    def _entry(self, row: Listed, reviewer: str) -> Entry:
        unsigned = Status.SKIPPED if reviewer in row.skipped_by else Status.BEGUN if row.begun else Status.WAITING
        glance = self.survey.glances.get(row.id)
        return Entry(
            row.ref,
            row.id,
            row.patient,
            Status.SIGNED if row.caption else unsigned,
            row.caption,
            row.reviewer or None,
            row.holder,
            glance.informativeness if glance else None,
            bool(glance and glance.unfamiliar),
        )
