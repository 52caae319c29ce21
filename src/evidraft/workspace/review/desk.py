"""The review desk: a case is handed out, answered, edited and signed."""

from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from sqlalchemy import Engine

from evidraft.errors import ConflictError, ReportError, StaleError
from evidraft.learning.feedback import labels_from
from evidraft.reading.tokens import words_of
from evidraft.workspace.review.curating import Curator
from evidraft.workspace.review.pretrained import Offers
from evidraft.workspace.review.sheet import Sheet, Suggestions, suggestions_for, unadvised
from evidraft.workspace.review.suggestions import Advisor, Advisors
from evidraft.workspace.review.worklist import Catalogue
from evidraft.workspace.storage.cases import Store, StoredCase, transaction
from evidraft.workspace.storage.reviews import Signature, Standing
from evidraft.workspace.work import Feedback, Work, checked, consistent, work_on


class Desk:
    """Any number of threads and processes may use one workspace. A case is named by its `ref`."""

    def __init__(self, path: Path, engine: Engine) -> None:
        self._engine, self._advisors = engine, Advisors(path, engine)
        self.catalogue = Catalogue(path, engine, self._advisors)
        self.curator = Curator(engine, self._advisors, self.catalogue)
        self.offers = Offers(path, self._advisors, self.catalogue.case)

    def next(self, reviewer: str) -> Sheet | None:
        """The unsigned case that the reviewer holds, or else the most informative free one that they did not skip."""
        with transaction(self._engine, writing=True) as store:  # nobody else takes a case meanwhile
            ref = self.catalogue.next_for(reviewer)
            if ref is None:
                return None
            store.reviews.hold(store.reviews.id_of(ref), reviewer)
        return self._sheet(ref, reviewer)

    def open(self, ref: str, reviewer: str) -> Sheet:
        """Any case, signed or not. The reviewer now holds it, unless another does."""
        with transaction(self._engine, writing=True) as store:
            case_id = store.reviews.id_of(ref)
            if store.reviews.standing(case_id).holder in (None, reviewer):
                store.reviews.hold(case_id, reviewer)
        return self._sheet(ref, reviewer)

    def save(self, ref: str, reviewer: str, revision: int, work: Work) -> Sheet:
        """Keeps unsigned work, and gives what the model makes of it. Answers that cannot stand change nothing."""
        advisor, stored = self._advisors.current(), self.catalogue.case(ref)
        suggestions = _suggest(advisor, stored, work)
        with transaction(self._engine, writing=True) as store:
            self._record_answers(store, stored, reviewer, revision, work)
            store.reviews.save(stored.case.id, work)
            store.reviews.hold(stored.case.id, reviewer)
            standing, history = store.reviews.standing(stored.case.id), store.reviews.history(stored.case.id)
        case = stored.case
        return Sheet(ref, case.id, case.patient, len(case.images), standing.revision, None, history, work, suggestions)

    def sign(self, ref: str, reviewer: str, revision: int, work: Work, despite_conflicts: bool = False) -> Signature:
        """Signs `work.text`, which acknowledges its marked words. The report is on disk when this returns."""
        advisor, stored = self._advisors.current(), self.catalogue.case(ref)
        text = (work.text or "").strip()
        if not text:
            raise ReportError("a signed report needs a text")
        suggestions, vocabulary = _suggest(advisor, stored, work), advisor.model.vocabulary
        labels = labels_from(
            *checked(stored.case, work.answers, vocabulary), text, advisor.model.composer.check.lexicon
        )
        keywords = tuple(vocabulary.names[keyword] for keyword in sorted(labels.holds))
        offered = advisor.advise(stored, work.answers).result.drafts if suggestions.model else []
        unchosen = [(d.text, advisor.word_uncertainty(d)) for d in offered if d.text not in (work.draft, text)]
        acknowledged = sorted({span.keyword for span in suggestions.report.guessed}) + suggestions.conflicts
        with transaction(self._engine, writing=True) as store:
            self._record_answers(store, stored, reviewer, revision, work)
            if suggestions.conflicts and not despite_conflicts:
                raise ConflictError(" ".join(suggestions.conflicts))
            report = store.add_report(
                replace(stored.case, caption=text, keywords=keywords, reviewer=reviewer, signed=None)
            )
            store.reviews.add_review(
                report, work, Feedback(work.answers, unchosen), acknowledged, kept(work.draft, text)
            )
            store.reviews.save(stored.case.id, None)
            store.reviews.release(stored.case.id, skipped_by=())
            return store.reviews.history(stored.case.id)[-1]

    def skip(self, ref: str, reviewer: str) -> None:
        """The case keeps its work and its place in the worklist, and is not handed to this reviewer again."""
        with transaction(self._engine, writing=True) as store:
            case_id = store.reviews.id_of(ref)
            standing = store.reviews.standing(case_id)
            _require_free(standing, reviewer)
            store.reviews.release(case_id, [*standing.skipped_by, reviewer])

    def complete(self, ref: str, work: Work) -> str:
        """The words that may follow `work.text`."""
        advisor = self._advisors.current()
        if not advisor.model.version:
            return ""
        return advisor.complete(advisor.advise(self.catalogue.case(ref), work.answers), work.text or "")

    def _sheet(self, ref: str, reviewer: str) -> Sheet:
        advisor = self._advisors.current()
        with transaction(self._engine) as store:
            case_id = store.reviews.id_of(ref)
            stored, standing = store.cases(case_id)[case_id], store.reviews.standing(case_id)
            history = store.reviews.history(case_id)
        case, work = stored.case, work_on(stored.case, stored.feedback, standing.work)
        work = replace(work, answers=consistent(case, work.answers, advisor.model.vocabulary))
        if standing.work is None and history:
            work = replace(work, draft=history[-1].draft or "", model=history[-1].model or 0)
        suggestions = _suggest(advisor, stored, work)
        other = None if standing.holder == reviewer else standing.holder
        return Sheet(ref, case.id, case.patient, len(case.images), standing.revision, other, history, work, suggestions)

    def _record_answers(self, store: Store, stored: StoredCase, reviewer: str, revision: int, work: Work) -> None:
        standing = store.reviews.standing(stored.case.id)
        _require_free(standing, reviewer)
        if revision != standing.revision:
            raise StaleError("the case has changed since you opened it, so nothing was saved")
        before = work_on(stored.case, stored.feedback, standing.work).answers
        store.reviews.log_answers(stored.case.id, before, work.answers, reviewer)


def kept(draft: str, text: str) -> float | None:
    """The share of a draft's words that stand in the signed text, in their order."""
    words = words_of(draft)
    blocks = SequenceMatcher(None, words, words_of(text)).get_matching_blocks()
    return sum(block.size for block in blocks) / len(words) if words else None


def _suggest(advisor: Advisor, stored: StoredCase, work: Work) -> Suggestions:
    if not (advisor.model.vocabulary.keywords or work.answers):
        return unadvised(work)
    return suggestions_for(advisor, advisor.advise(stored, work.answers), work)


def _require_free(standing: Standing, reviewer: str) -> None:
    if standing.holder not in (None, reviewer):
        raise StaleError(f"{standing.holder} is reviewing this case, so nothing was saved")
