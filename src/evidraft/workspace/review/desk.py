"""The review desk: a case is handed out, answered, edited and signed."""

from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from sqlalchemy import Engine

from evidraft.errors import ConflictError, ReportError, StaleError
from evidraft.findings import Report
from evidraft.reading.labels import labels_for, signed_findings
from evidraft.reading.language.tokens import words_of
from evidraft.reading.resolving import consistent
from evidraft.workspace.models.live import LiveModel
from evidraft.workspace.review.completing import Completions
from evidraft.workspace.review.curating import Curator
from evidraft.workspace.review.pretrained import Offers
from evidraft.workspace.review.sheet import Sheet, Suggestions, suggestions_for, unadvised
from evidraft.workspace.review.similar import Insight, insight
from evidraft.workspace.review.statistics import Statistics
from evidraft.workspace.review.suggestions import Suggester, Suggesters
from evidraft.workspace.review.worklist import Worklist
from evidraft.workspace.storage.cases import Store, StoredCase, transaction
from evidraft.workspace.storage.reviews import Signature, Standing
from evidraft.workspace.work import Feedback, Work, work_on


class Desk:
    """Any number of threads and processes may use one workspace. A case is named by its `ref`."""

    def __init__(self, path: Path, engine: Engine, live: LiveModel) -> None:
        self._engine, self._suggesters = engine, Suggesters(live)
        self.worklist = Worklist(path, engine, self._suggesters)
        self.statistics = Statistics(path, engine, self.worklist.index)
        self.completions = Completions(engine, self._suggesters, self.worklist.case)
        self.curator = Curator(path, engine, self._suggesters, self.worklist)
        self.offers = Offers(path, self._suggesters, self.worklist.case)

    def next(self, reviewer: str) -> Sheet | None:
        """The unsigned case that the reviewer holds, or else the most informative free one that they did not skip."""
        with transaction(self._engine, writing=True) as store:  # nobody else takes a case meanwhile
            ref = self.worklist.next_for(reviewer)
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
        suggester, stored = self._suggesters.current(), self.worklist.case(ref)
        suggestions = _suggest(suggester, stored, work)
        with transaction(self._engine, writing=True) as store:
            self._record_answers(store, stored, reviewer, revision, work)
            store.reviews.save(stored.case.id, work)
            store.reviews.hold(stored.case.id, reviewer)
            standing, history = store.reviews.standing(stored.case.id), store.reviews.history(stored.case.id)
        case = stored.case
        return Sheet(
            ref,
            case.id,
            case.patient,
            len(case.images),
            standing.revision,
            None,
            history,
            work,
            suggestions,
            case.indication,
            case.comparison,
        )

    def sign(self, ref: str, reviewer: str, revision: int, work: Work, despite_conflicts: bool = False) -> Signature:
        """Signs `work.text`, which acknowledges its marked words. The report is on disk when this returns."""
        suggester, stored = self._suggesters.current(), self.worklist.case(ref)
        text = (work.text or "").strip()
        if not text:
            raise ReportError("a signed report needs a text")
        suggestions, reader = _suggest(suggester, stored, work), suggester.model.reader
        answers = work.feedback.checked(stored.case, reader)
        case = replace(stored.case, caption=text, reviewer=reviewer, signed=None)
        keywords = tuple(
            reader.vocabulary.names[keyword] for keyword in sorted(labels_for(case, answers, reader).holds)
        )
        case = replace(case, keywords=keywords, findings=signed_findings(text, answers, reader))
        offered = suggester.advise(stored, work.feedback).result.drafts if suggestions.model else []
        unchosen = [(d.text, suggester.word_uncertainty(d)) for d in offered if d.text not in (work.draft, text)]
        acknowledged = sorted({span.keyword for span in suggestions.report.guessed}) + suggestions.conflicts
        with transaction(self._engine, writing=True) as store:
            self._record_answers(store, stored, reviewer, revision, work)
            if suggestions.conflicts and not despite_conflicts:
                raise ConflictError(" ".join(suggestions.conflicts))
            report = store.sign(case, work.feedback)
            store.reviews.add_review(
                report, work, Feedback(work.answers, unchosen), acknowledged, kept(work.draft, text)
            )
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
        return self.completions.complete(ref, work)

    def read(self, text: str) -> Report:
        return self._suggesters.current().model.reader.read(text)

    def insight(self, ref: str, keyword: str | None) -> Insight:
        suggester, stored = self._suggesters.current(), self.worklist.case(ref)
        return insight(self._engine, self.worklist.scorer, suggester, ref, stored, keyword)

    def _sheet(self, ref: str, reviewer: str) -> Sheet:
        suggester = self._suggesters.current()
        with transaction(self._engine) as store:
            case_id = store.reviews.id_of(ref)
            stored, standing = store.cases(case_id)[case_id], store.reviews.standing(case_id)
            history = store.reviews.history(case_id)
        case, work = stored.case, work_on(stored.case, stored.feedback, standing.work)
        work = replace(work, answers=consistent(work.answers, suggester.model.reader))
        if work.say and work.feedback.settled(case, suggester.model.reader).remarks == (work.say,):
            work = replace(work, say="")  # its keywords are gone
        if standing.work is None and history:
            work = replace(work, draft=history[-1].draft or "", model=history[-1].model or 0)
        suggestions = _suggest(suggester, stored, work)
        other = None if standing.holder == reviewer else standing.holder
        return Sheet(
            ref,
            case.id,
            case.patient,
            len(case.images),
            standing.revision,
            other,
            history,
            work,
            suggestions,
            case.indication,
            case.comparison,
        )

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


def _suggest(suggester: Suggester, stored: StoredCase, work: Work) -> Suggestions:
    if not (suggester.model.vocabulary.keywords or work.answers or work.say):
        return unadvised(work)
    return suggestions_for(suggester, suggester.advise(stored, work.feedback), work)


def _require_free(standing: Standing, reviewer: str) -> None:
    if standing.holder not in (None, reviewer):
        raise StaleError(f"{standing.holder} is reviewing this case, so nothing was saved")
