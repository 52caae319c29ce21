"""Work on one keyword at a time: adding it, and answering it across many cases."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sqlalchemy import Engine

from evidraft.errors import AnswerError
from evidraft.reading.resolving import consistent
from evidraft.reading.vocabulary import Keyword
from evidraft.workspace.renaming import clean_name, editing_keywords
from evidraft.workspace.review.suggestions import Suggesters
from evidraft.workspace.review.worklist import Worklist
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.work import Answer, Reply, work_on

MOST_KEYWORDS = 2000
TIE = 1e-9  # less than any two probabilities differ by, as the scorer keeps them


@dataclass(frozen=True)
class Likely:
    ref: str
    id: str
    probability: float | None


class Curator:
    def __init__(self, path: Path, engine: Engine, suggesters: Suggesters, worklist: Worklist) -> None:
        self._path, self._engine, self._suggesters = path, engine, suggesters
        self._index, self._scorer = worklist.index, worklist.scorer

    def keywords(self) -> tuple[Keyword, ...]:
        return self._suggesters.current().model.vocabulary.keywords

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

    def likely(self, keyword: str, count: int) -> list[Likely]:
        """The free, unsigned cases with an image on which the keyword is still open, likeliest first."""
        vocabulary = self._suggesters.current().model.vocabulary
        index = vocabulary.index(keyword)
        with self._index.current() as reviews:
            chances = self._scorer.probabilities(vocabulary.names[index])
            answered = self._index.answered(lambda name: vocabulary.get(name) == index)
            is_open = self._index.waiting & self._index.has_images & ~answered & ~self._index.marked(reviews.holders())
            rows = np.flatnonzero(is_open)
            rows = rows[(self._index.lot[rows] * TIE - chances[rows]).argsort()][:count]
            listed = reviews.listed(self._index.refs_of(rows))
        return [Likely(c.ref, c.id, chance or None) for c, chance in zip(listed, chances[rows].tolist(), strict=True)]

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
                after = (*before, Answer(name, reply))
                try:
                    replace(work, answers=after).feedback.checked(stored.case, reader)
                except AnswerError:
                    left.append(ref)
                    continue
                if standing.holder or stored.case.caption or any(answer.keyword == name for answer in before):
                    left.append(ref)
                    continue
                store.reviews.log_answers(case_id, before, after, reviewer)
                store.reviews.save(case_id, replace(work, answers=after))
        return left
