"""How the work is going."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import numpy as np
from sqlalchemy import Engine

from evidraft.workspace.models.versions import Record, live_number, read_record, version_numbers
from evidraft.workspace.review.case_index import CaseIndex
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.folder import MODELS

PERIODS = 24  # the most points in a plot of the reviews
RECENT = 25  # reviews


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
    teaching: bool  # whether any case has a report or an answer


class Statistics:
    def __init__(self, path: Path, engine: Engine, index: CaseIndex) -> None:
        self._path, self._engine, self._index = path, engine, index

    def overview(self) -> Overview:
        folder = self._path / MODELS
        numbers = version_numbers(folder)
        seen = (read_record(folder, numbers[-1]) if numbers else Record()).seen
        with self._index.current():
            counts = map(np.count_nonzero, (self._index.waiting, self._index.signed, self._index.report > seen.report))
            waiting, signed, unlearned = map(int, counts)
            teaching = bool(signed or self._index.answered(bool).any())
        return Overview(waiting, signed, unlearned, live_number(folder), teaching)

    def periods(self) -> list[Period]:
        """The reviews so far, in runs of equal length."""
        reviews = self._reviews()
        length = len(reviews) // PERIODS + 1
        ends = (min(end, len(reviews)) for end in range(length, len(reviews) + length, length))
        return [_period(reviews[end - length : end], end) for end in ends]

    def recent(self) -> Period | None:
        """The latest reviews, taken together."""
        reviews = self._reviews()
        return _period(reviews[-RECENT:], len(reviews)) if reviews else None

    def _reviews(self) -> list[tuple[float, float | None]]:
        with transaction(self._engine) as store:
            return store.reviews.first_reviews()


def _period(run: Sequence[tuple[float, float | None]], reports: int) -> Period:
    shares = [kept for _, kept in run if kept is not None]
    return Period(reports, median(seconds for seconds, _ in run), fmean(shares) if shares else None)
