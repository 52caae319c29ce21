"""Looking through a workspace: the worklist, a case's pictures and its like, and how the work is going."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from statistics import fmean, median

import numpy as np
from sqlalchemy import Engine

from evidraft.errors import NotFoundError
from evidraft.progress import batches
from evidraft.reading.mentions import stated_keywords
from evidraft.workspace.models.versions import Record, live_number, read_record, version_numbers
from evidraft.workspace.review.case_index import Roster
from evidraft.workspace.review.scores import DIGITS, Survey
from evidraft.workspace.review.suggestions import Advisors
from evidraft.workspace.storage.cases import BATCH, StoredCase, transaction
from evidraft.workspace.storage.folder import MODELS, deletion_lock

SIMILAR = 4
NEAREST = 100  # signed cases, among which those of other patients with the keyword are sought
PERIODS = 24  # the most points in a plot of the reviews
STEP = 16  # cases that the model looks at together
ROUND = 256  # cases, after which it chooses again: some may have been added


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
class Found:
    total: int
    cases: list[Entry]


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
    model: int  # the live version; 0 before the first


class Catalogue:
    def __init__(self, path: Path, engine: Engine, advisors: Advisors) -> None:
        self._path, self._engine, self._advisors = path, engine, advisors
        self.roster = Roster(engine)
        self.survey = Survey(engine, self.roster)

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
        """Lets the live version look at every case, in small steps."""
        while due := self.survey.due(advisor := self._advisors.current(), ROUND):
            for refs in batches(due, STEP):
                with deletion_lock(self._path):
                    self.survey.look(advisor, refs)
                yield

    def next_for(self, reviewer: str) -> str | None:
        """The ref of the unsigned case that they hold, or else of the best free one. None that they skipped."""
        with self.roster.current() as reviews:
            holders, marked = reviews.holders(), self.roster.marked
            own = marked(ref for ref, holder in holders.items() if holder == reviewer)
            is_open = self.roster.table["waiting"] & ~marked(reviews.skipped_by(reviewer)) & (own | ~marked(holders))
            return next(iter(self.roster.refs_of(self._ranked(is_open, later=~own)[:1])), None)

    def worklist(
        self, reviewer: str, signed: bool | None = None, text: str = "", offset: int = 0, limit: int | None = None
    ) -> Found:
        """Unsigned cases, most informative first; then signed ones, latest first. Every word of `text` must occur."""
        with self.roster.current() as reviews:
            table, matching = self.roster.table, self.roster.matching(text)
            holders, skipped = reviews.holders(), reviews.skipped_by(reviewer)
            waiting = self._ranked(matching & table["waiting"] & (signed is not True), self.roster.marked(skipped))
            done = np.flatnonzero(matching & table["signed"] & (signed is not False))
            found = np.concatenate([waiting, done[(-table["report"][done]).argsort()]])
            shown = found[offset:][:limit]
            refs = self.roster.refs_of(shown)
            glances = self.survey.glances()[["seen_by", "informativeness", "unfamiliar"]][shown].tolist()
        with transaction(self._engine) as store:
            listed = [case for some in batches(refs, BATCH) for case in store.reviews.listed(some)]
        entries, glance_at = [], dict(zip(refs, glances, strict=True))
        for ref, case_id, patient, caption, _, signer, begun in listed:
            seen, informativeness, unfamiliar = glance_at[ref]
            unsigned = Status.SKIPPED if ref in skipped else Status.BEGUN if begun else Status.WAITING
            status, score = Status.SIGNED if caption else unsigned, informativeness if seen else None
            entries.append(
                Entry(ref, case_id, patient, status, caption, signer or None, holders.get(ref), score, unfamiliar)
            )
        return Found(len(found), entries)

    def insight(self, ref: str, keyword: str | None) -> Insight:
        """Where the model looked for a keyword, and other patients' most similar signed cases: those with it first."""
        advisor, stored = self._advisors.current(), self.case(ref)
        vocabulary, lexicon = advisor.model.vocabulary, advisor.model.composer.check.lexicon
        index = None if keyword is None else vocabulary.index(keyword)
        nearest = self.survey.most_similar(advisor, ref, NEAREST)
        with transaction(self._engine) as store:
            others = [case for case in store.reviews.listed(nearest) if case.patient != stored.case.patient]
        by_patient = defaultdict(list)
        for case in others:
            text, tags = case.caption or "", case.keywords
            has_keyword = index is not None and index in (
                stated_keywords(text, lexicon) if tags is None else map(vocabulary.get, tags)
            )
            by_patient[case.patient].append(Similar(case.ref, text, has_keyword))
        similar = [max(own, key=lambda case: case.has_keyword) for own in by_patient.values()]
        similar.sort(key=lambda case: not case.has_keyword)
        usual = self.survey.usual_grid(advisor)
        attention = [] if index is None or usual is None else advisor.attention(stored, index, usual)
        return Insight(attention, similar[:SIMILAR])

    def overview(self) -> Overview:
        folder = self._path / MODELS
        numbers = version_numbers(folder)
        seen = (read_record(folder, numbers[-1]) if numbers else Record()).seen
        with self.roster.current():
            table = self.roster.table
            counts = map(np.count_nonzero, (table["waiting"], table["signed"], table["report"] > seen.report))
            waiting, signed, unlearned = map(int, counts)
        return Overview(waiting, signed, unlearned, live_number(folder))

    def periods(self) -> list[Period]:
        """The reviews so far, in runs of equal length."""
        with transaction(self._engine) as store:
            reviews = store.reviews.first_reviews()
        periods, count = [], 0
        for run in batches(reviews, len(reviews) // PERIODS + 1):
            count, shares = count + len(run), [kept for _, kept in run if kept is not None]
            periods.append(Period(count, median(seconds for seconds, _ in run), fmean(shares) if shares else None))
        return periods

    def _ranked(self, chosen: np.ndarray, later: np.ndarray) -> np.ndarray:
        """The chosen rows, most informative first. Lots break ties, lest a cold start dwell on one patient."""
        rows = np.flatnonzero(chosen)
        worth = self.survey.glances()["informativeness"] - self.roster.table["lot"] / 10**DIGITS - 2 * later
        return rows[(-worth[rows]).argsort()]
