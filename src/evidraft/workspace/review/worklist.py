"""The cases in the order in which they are worth reviewing, and finding them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import zip_longest
from pathlib import Path

import numpy as np
from sqlalchemy import Engine

from evidraft.errors import NotFoundError
from evidraft.images.stored import StoredView
from evidraft.parallel import batches
from evidraft.workspace.review.case_index import CaseIndex
from evidraft.workspace.review.scores import DIGITS, Scorer
from evidraft.workspace.review.suggestions import Suggester, Suggesters
from evidraft.workspace.storage.cases import BATCH, StoredCase, transaction
from evidraft.workspace.storage.folder import deletion_lock
from evidraft.workspace.storage.reviews import ReviewStore

STEP = 16  # cases that the model looks at together
ROUND = 256  # cases, after which it chooses again: some may have been added
AHEAD = 8  # cases of each reviewer that are made ready before any other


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
        """Lets the live version look at every case, in small steps. It starts with those that reviewers get next."""
        while due := self.scorer.due(suggester := self._suggesters.current(), ROUND, self._upcoming()):
            yield from self.score(suggester, due)

    def score(self, suggester: Suggester, refs: Sequence[str]) -> Iterator[None]:
        """A step encodes one image at most. It ends with the first case that took the encoder, for a new choice."""
        for some in batches(refs, STEP):
            unencoded = self._unencoded(suggester, some)
            if ready := [ref for ref in some if ref not in unencoded]:
                self._look(suggester, ready)
                yield
            for ref, views in unencoded.items():
                has_encoded = False
                for view in views:
                    has_encoded |= self._encode(suggester, ref, view)
                    yield
                self._look(suggester, [ref])
                yield
                if has_encoded:
                    return

    def next_for(self, reviewer: str) -> str | None:
        with self.index.current() as reviews:
            return next((self.index.refs[row] for row in self._queue(reviews, reviewer, 1)), None)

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

    def _queue(self, reviews: ReviewStore, reviewer: str, count: int) -> list[int]:
        """The rows of their next cases: the one that they took last, those that they began, the best free ones.

        None is signed, or skipped by them. Those that another reviewer began and left come last.
        """
        holders, authors, marked = reviews.holders(), reviews.authors(), self.index.marked
        taken = marked(ref for ref, holder in holders.items() if holder != reviewer)
        is_open = self.index.waiting & ~marked(reviews.skipped_by(reviewer)) & ~taken
        own = (ref for ref, name in (*reversed(holders.items()), *authors.items()) if name == reviewer)
        rows = [row for row in self.index.rows_of(own) if is_open[row]]
        return list(dict.fromkeys([*rows, *self._ranked(is_open, marked(authors), count).tolist()]))[:count]

    def _upcoming(self) -> list[int]:
        """The rows that are handed out soonest, to each reviewer who is at work and to one who has yet to begin."""
        with self.index.current() as reviews:
            reviewers = dict.fromkeys([*reviews.holders().values(), *reviews.authors().values(), ""])
            queues = [self._queue(reviews, reviewer, AHEAD) for reviewer in reviewers]
        return [row for turn in zip_longest(*queues) for row in turn if row is not None]

    def _unencoded(self, suggester: Suggester, refs: Sequence[str]) -> dict[str, list[StoredView]]:
        """By ref and in their order, the cases with views that the suggester needs and the cache lacks."""
        if not suggester.model.description.encoder:
            return {}
        with transaction(self._engine) as store:
            listed = store.reviews.listed(refs)
            stored = store.cases([case.id for case in listed])
        seen = {case.ref: stored[case.id].sampled().views for case in listed}
        due = suggester.unencoded([view.digest for own in seen.values() for view in own])
        return {ref: lacking for ref, own in seen.items() if (lacking := [v for v in own if v.digest in due])}

    def _encode(self, suggester: Suggester, ref: str, view: StoredView) -> bool:
        with deletion_lock(self._path):  # which no answer and no opening of a case waits for
            with transaction(self._engine) as store:
                exists = bool(store.reviews.listed([ref]))
            return exists and suggester.encode(view)

    def _look(self, suggester: Suggester, refs: Sequence[str]) -> None:
        with deletion_lock(self._path):
            self.scorer.look(suggester, refs)

    def _ranked(self, chosen: np.ndarray, later: np.ndarray, most: int | None = None) -> np.ndarray:
        """The chosen rows, most informative first. Lots break ties, lest a cold start dwell on one patient."""
        rows = np.flatnonzero(chosen)
        worth = self.scorer.informativeness() - self.index.lot / 10**DIGITS - 2 * later
        if most is not None and most < len(rows):
            rows = rows[(-worth[rows]).argpartition(most)[:most]]
        return rows[(-worth[rows]).argsort()]
