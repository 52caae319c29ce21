"""The simulated reviewer, who knows each case's true keywords and caption."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evidraft.cases import Case
from evidraft.drafting.model import Model, Query
from evidraft.drafting.results import Draft
from evidraft.experiments.meteor import meteor_stem
from evidraft.experiments.plan import Arm, Reviewer
from evidraft.experiments.strategies import ask
from evidraft.learning.examples import Example, Unchosen
from evidraft.learning.feedback import word_uncertainty
from evidraft.reading.resolving import answers_of, settled
from evidraft.settings import Writer
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.work import Answer, Feedback, Reply


@dataclass(frozen=True)
class Reviewed:
    """All that is learned of a case."""

    feedback: Feedback
    signed: str | None = None
    picked: str | None = None  # a draft that was preferred, and not vouched for
    unchosen: tuple[Unchosen, ...] = ()

    def applied_to(self, item: StoredCase) -> StoredCase:
        return replace(item, case=replace(item.case, keywords=None, caption=self.signed), feedback=self.feedback)

    def with_drafts(self, example: Example) -> Example:
        """As the paper has it: the picked draft stands for a report, and the others count by their certainty."""
        return replace(example, caption=example.caption or self.picked or self.signed, unchosen=self.unchosen)


def review(model: Model, cases: Sequence[Case], truths: Sequence[Example], arm: Arm, writer: Writer) -> list[Reviewed]:
    """The questions are asked all at once, and then the drafts are offered."""
    vocabulary, seed = model.vocabulary, model.description.settings.seed
    queries = [Query("", t.views, answers_of(case, model.reader)) for case, t in zip(cases, truths, strict=True)]
    questions = ask(arm.strategy, model, queries, arm.review.questions)
    given = [
        tuple(_answer(vocabulary.names[k], k in truth.keywords, arm.review.wrong, f"{seed}:{case.id}") for k in asked)
        for case, truth, asked in zip(cases, truths, questions, strict=True)
    ]
    queries = [
        replace(query, answers=settled(case, answers, model.reader))
        for query, case, answers in zip(queries, cases, given, strict=True)
    ]
    return [
        _finish(model, answers, result.drafts, truth.caption, arm.review.reviewer)
        for answers, result, truth in zip(given, model.draft(queries, writer), truths, strict=True)
    ]


def _answer(keyword: str, holds: bool, wrong: float, occasion: str) -> Answer:
    """Whichever strategy asks this question on this occasion gets the same answer."""
    errs = random.Random(f"{occasion}:{keyword}").random() < wrong
    return Answer(keyword, Reply.YES if holds != errs else Reply.NO)


def _finish(
    model: Model, answers: tuple[Answer, ...], drafts: Sequence[Draft], caption: str | None, reviewer: Reviewer
) -> Reviewed:
    if not caption:
        return Reviewed(Feedback(answers))
    best = max((draft.text for draft in drafts), key=lambda text: meteor_stem(text, caption), default=None)
    others = (draft for draft in drafts if draft.text not in (best, caption))
    unchosen = tuple(Unchosen(draft.text, tuple(word_uncertainty(model, draft))) for draft in others)
    if reviewer == Reviewer.PICKS:
        return Reviewed(Feedback(answers), picked=best, unchosen=unchosen)
    if reviewer == Reviewer.SIGNS:
        return Reviewed(Feedback(answers), signed=caption, unchosen=unchosen)
    return Reviewed(Feedback(answers, draft=best or ""), signed=best, unchosen=unchosen)
