"""What helps to judge a case: where the model looked, and the signed cases that are most like it."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import Engine

from evidraft.cases import Case
from evidraft.images.sampling import sample_of
from evidraft.reading.labels import labels_for
from evidraft.workspace.review.scores import Scorer
from evidraft.workspace.review.suggestions import Suggester
from evidraft.workspace.storage.cases import StoredCase, transaction

SIMILAR = 4
NEAREST = 100  # signed cases, among which those of other patients with the keyword are sought


@dataclass(frozen=True)
class Similar:
    ref: str
    caption: str
    has_keyword: bool


@dataclass(frozen=True)
class Insight:
    attention: list[list[list[float]]]  # [views][rows][columns] from 0 to 1
    similar: list[Similar]
    seen: list[int]  # the views that the model saw, which are those of `attention`


def insight(
    engine: Engine, scorer: Scorer, suggester: Suggester, ref: str, stored: StoredCase, keyword: str | None
) -> Insight:
    """Where the model looked for a keyword, and other patients' most similar signed cases: those with it first."""
    reader = suggester.model.reader
    index = None if keyword is None else reader.vocabulary.index(keyword)
    nearest = scorer.most_similar(suggester, ref, NEAREST)
    with transaction(engine) as store:
        others = [case for case in store.reviews.listed(nearest) if case.patient != stored.case.patient]
    by_patient = defaultdict(list)
    for case in others:
        text, tags = case.caption or "", None if case.keywords is None else tuple(case.keywords)
        has_keyword = index in labels_for(Case(case.id, keywords=tags, caption=text), None, reader).holds
        by_patient[case.patient].append(Similar(case.ref, text, has_keyword))
    similar = [max(own, key=lambda case: case.has_keyword) for own in by_patient.values()]
    similar.sort(key=lambda case: not case.has_keyword)
    attention = [] if index is None else suggester.attention(stored, index, scorer.usual_grid(suggester))
    return Insight(attention, similar[:SIMILAR], sample_of(stored.case))
