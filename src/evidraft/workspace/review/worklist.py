"""The cases in the order in which they are worth reviewing, and finding them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
from sqlalchemy import Engine

from evidraft.errors import NotFoundError
from evidraft.parallel import batches
from evidraft.workspace.review.case_index import CaseIndex
from evidraft.workspace.review.scores import DIGITS, Scorer
from evidraft.workspace.review.suggestions import Suggester, Suggesters
from evidraft.workspace.storage.cases import BATCH, StoredCase, transaction
from evidraft.workspace.storage.folder import deletion_lock

STEP = 16  # cases that the model looks at together
ROUND = 256  # cases, after which it chooses again: some may have been added


class Stage(StrEnum):
    WAITING = "waiting"
    BEGUN = "begun"
    SKIPPED = "skipped"  # by the reviewer who asks
    SIGNED = "signed"


@dataclass(frozen=True)
class Entry:
    ref: str
    id: str
    patient: str
    status: Stage
    caption: str | None
    reviewer: str | None
    held_by: str | None
    informativeness: float | None  # None until the model has looked at it
    unfamiliar: bool
    begun_by: str | None = None  # who has unsigned work on it


@dataclass(frozen=True)
class Found:
    total: int
    cases: list[Entry]


class Worklist:
    def __init__(self, path: Path, engine: Engine, suggesters: Suggesters) -> None:
        self._path, self._engine, self._suggesters = path, engine, suggesters
        self.index = CaseIndex(engine)
        self.scorer = Scorer(engine, self.index)

    def case(self, ref: str) -> StoredCase:
        with transaction(self._engine) as store:
            case_id = store.reviews.id_of(ref)
            return store.cases(case_id)[case_id]

    def view(self, ref: str, number: int) -> Path:
        """Refuses a file that is no longer the one that was imported."""
        with transaction(self._engine) as store:
            view = store.view(store.reviews.id_of(ref), number) if 0 <= number < 2**31 else None
        if view is None:
            raise NotFoundError("the case has no such view")
        if fault := view.fault():
            raise fault
        return view.path

    def score_pending(self) -> Iterator[None]:
        """Lets the live version look at every case, in small steps."""
        while due := self.scorer.due(suggester := self._suggesters.current(), ROUND):
            for refs in batches(due, STEP):
                self.score(suggester, refs)
                yield

    def score(self, suggester: Suggester, refs: Sequence[str]) -> None:
        with deletion_lock(self._path):
            self.scorer.look(suggester, refs)

    def next_for(self, reviewer: str) -> str | None:
        """The ref of the unsigned case that they took last, or of one that they began, or else of the best free one.

        It is none that they skipped. One that another reviewer began and left comes last.
        """
        with self.index.current() as reviews:
            holders, authors, marked = reviews.holders(), reviews.authors(), self.index.marked
            taken = marked(ref for ref, holder in holders.items() if holder != reviewer)
            is_open = self.index.waiting & ~marked(reviews.skipped_by(reviewer)) & ~taken
            own = (ref for ref, name in (*reversed(holders.items()), *authors.items()) if name == reviewer)
            rows = [row for row in self.index.rows_of(own) if is_open[row]] or self._ranked(is_open, marked(authors))[
                :1
            ]
            return next((self.index.refs[row] for row in rows), None)

    def find(
        self, reviewer: str, signed: bool | None = None, text: str = "", offset: int = 0, limit: int | None = None
    ) -> Found:
        """Unsigned cases, most informative first; then signed ones, latest first. Every word of `text` must occur."""
        with self.index.current() as reviews:
            matching = self.index.matching(text)
            holders, skipped = reviews.holders(), reviews.skipped_by(reviewer)
            waiting = self._ranked(matching & self.index.waiting & (signed is not True), self.index.marked(skipped))
            done = np.flatnonzero(matching & self.index.signed & (signed is not False))
            found = np.concatenate([waiting, done[(-self.index.report[done]).argsort()]])
            shown = found[offset:][:limit]
            refs = self.index.refs_of(shown)
            scores = self.scorer.scores(shown)
        with transaction(self._engine) as store:
            listed = [case for some in batches(refs, BATCH) for case in store.reviews.listed(some)]
        entries, score_of = [], dict(zip(refs, scores, strict=True))
        for ref, case_id, patient, caption, _, signer, begun, author in listed:
            score, unfamiliar = score_of[ref]
            unsigned = Stage.SKIPPED if ref in skipped else Stage.BEGUN if begun else Stage.WAITING
            status = Stage.SIGNED if caption else unsigned
            entries.append(
                Entry(
                    ref, case_id, patient, status, caption, signer or None, holders.get(ref), score, unfamiliar, author
                )
            )
        return Found(len(found), entries)

    def _ranked(self, chosen: np.ndarray, later: np.ndarray) -> np.ndarray:
        """The chosen rows, most informative first. Lots break ties, lest a cold start dwell on one patient."""
        rows = np.flatnonzero(chosen)
        worth = self.scorer.informativeness() - self.index.lot / 10**DIGITS - 2 * later
        return rows[(-worth[rows]).argsort()]
