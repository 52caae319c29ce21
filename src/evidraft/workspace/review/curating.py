"""Work on one keyword at a time: adding it, and answering it across many cases."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sqlalchemy import Engine

from evidraft.errors import AnswerError
from evidraft.reading.resolving import consistent
from evidraft.reading.vocabulary import Keyword
from evidraft.workspace.renaming import clean_name, editing_keywords
from evidraft.workspace.review.suggestions import Suggester, Suggesters
from evidraft.workspace.review.worklist import STEP, Worklist
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.work import Answer, Reply, work_on

MOST_KEYWORDS = 2000
PATIENCE = 2.0  # seconds
MOST_AWAITED = 2000  # cases; more are not scored in that time
TIE = 1e-9  # less than any two probabilities differ by, as the scorer keeps them


@dataclass(frozen=True)
class Likely:
    ref: str
    id: str
    probability: float | None


class Curator:
    def __init__(self, path: Path, engine: Engine, suggesters: Suggesters, worklist: Worklist) -> None:
        self._path, self._engine, self._suggesters = path, engine, suggesters
        self._worklist, self._index, self._scorer = worklist, worklist.index, worklist.scorer

    def keywords(self) -> tuple[Keyword, ...]:
        return self._suggesters.current().model.vocabulary.keywords

    def named(self, name: str) -> Keyword | None:
        """The keyword that has this name or synonym."""
        vocabulary = self._suggesters.current().model.vocabulary
        return None if (at := vocabulary.get(name)) is None else vocabulary.keywords[at]

    def add_keyword(self, name: str, group: str = "") -> Keyword:
        """It can be answered and drafted at once, and is predicted after an update. A known name gives its keyword."""
        name = clean_name(name)
        with editing_keywords(self._path, self._engine) as (store, known):
            if (at := known.get(name)) is not None:
                return known.keywords[at]
            if len(known) >= MOST_KEYWORDS:
                raise AnswerError(f"no keyword can be added to a workspace that has {MOST_KEYWORDS}")
            keyword = Keyword(name, group, any(other.exclusive and other.group == group for other in known))
            store.put_keywords([keyword])
        return keyword

    def likely(self, keyword: str, count: int, reviewer: str = "") -> list[Likely]:
        """The unsigned cases with an image on which the keyword is open, likeliest first; none that another holds.

        It gives the live version a moment to score them. Those that it has not reached come last, with no probability.
        """
        suggester, deadline = self._suggesters.current(), time.monotonic() + PATIENCE
        vocabulary = suggester.model.vocabulary
        index = vocabulary.index(keyword)
        while time.monotonic() < deadline and (awaited := self._awaited(suggester)):
            for _ in self._worklist.score(suggester, awaited):
                if time.monotonic() >= deadline:
                    break
        with self._index.current() as reviews:
            chances = self._scorer.probabilities(suggester, index)
            answered = self._index.answered(lambda name: vocabulary.get(name) == index)
            taken = self._index.marked(ref for ref, holder in reviews.holders().items() if holder != reviewer)
            rows = np.flatnonzero(self._index.waiting & self._index.has_images & ~answered & ~taken)
            rows = rows[(self._index.lot[rows] * TIE - chances[rows]).argsort()][:count]
            listed = reviews.listed(self._index.refs_of(rows))
        return [Likely(c.ref, c.id, chance or None) for c, chance in zip(listed, chances[rows].tolist(), strict=True)]

    def count_unscored(self) -> int:
        """The waiting cases that the live version has yet to look at."""
        suggester = self._suggesters.current()
        with self._index.current():
            return len(self._unscored(suggester))

    def answer(self, keyword: str, replies: Mapping[str, Reply], reviewer: str) -> list[str]:
        """Answers one keyword on many cases. It gives the refs that it left: held, signed, or answered otherwise."""
        reader, left = self._suggesters.current().model.reader, []
        name = reader.vocabulary.names[reader.vocabulary.index(keyword)]
        with transaction(self._engine, writing=True) as store:
            for ref, reply in replies.items():
                case_id = store.reviews.id_of(ref)
                stored, standing = store.cases(case_id)[case_id], store.reviews.standing(case_id)
                work = work_on(stored.case, stored.feedback, standing.work)
                before = consistent(work.answers, reader)
                if any((answer.keyword, answer.reply) == (name, reply) for answer in before):
                    continue
                after = (*before, Answer(name, reply))
                try:
                    replace(work, answers=after).feedback.checked(stored.case, reader)
                except AnswerError:
                    left.append(ref)
                    continue
                is_taken = standing.holder not in (None, reviewer)
                if is_taken or stored.case.caption or any(answer.keyword == name for answer in before):
                    left.append(ref)
                    continue
                store.reviews.log_answers(case_id, before, after, reviewer)
                store.reviews.save(case_id, replace(work, answers=after))
        return left

    def _awaited(self, suggester: Suggester) -> list[str]:
        """The next cases to score, unless there are too many to wait for."""
        with self._index.current():
            rows = self._unscored(suggester)
            return self._index.refs_of(rows[:STEP]) if len(rows) <= MOST_AWAITED else []

    def _unscored(self, suggester: Suggester) -> np.ndarray:
        """Rows of the index, which the caller holds current."""
        return np.flatnonzero(self._index.waiting & self._index.has_images & self._scorer.unscored(suggester))
