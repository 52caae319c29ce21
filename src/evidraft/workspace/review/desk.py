"""The review desk: a case is handed out, answered, edited and signed."""

from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from sqlalchemy import Engine

from evidraft.errors import ConflictError, ReportError, StaleError
from evidraft.reading.labels import labels_for, signed_findings
from evidraft.reading.language.tokens import words_of
from evidraft.reading.reader import Reader
from evidraft.workspace.models.live import LiveModel
from evidraft.workspace.review.assisting import Assistant
from evidraft.workspace.review.completing import Completions
from evidraft.workspace.review.curating import Curator
from evidraft.workspace.review.pretrained import Offers
from evidraft.workspace.review.sheet import Sheet, sheet_of, suggestions_for
from evidraft.workspace.review.similar import Insight, insight
from evidraft.workspace.review.statistics import Statistics
from evidraft.workspace.review.suggestions import Suggesters
from evidraft.workspace.review.worklist import Worklist
from evidraft.workspace.storage.cases import Store, StoredCase, transaction
from evidraft.workspace.storage.reviews import Signature, Standing
from evidraft.workspace.work import Work, can_stand, under_todays_keywords, work_on


class Desk:
    """Any number of threads and processes may use one workspace. A case is named by its `ref`.

    Saving and signing are safe to repeat: a request whose reply was lost gives the same outcome again.
    """

    def __init__(self, path: Path, engine: Engine, live: LiveModel) -> None:
        self._engine, self._suggesters = engine, Suggesters(live)
        self.worklist = Worklist(path, engine, self._suggesters)
        self.statistics = Statistics(path, engine, self.worklist.index)
        self.completions = Completions(engine, self._suggesters, self.worklist.case)
        self.assistant = Assistant(engine, self._suggesters, self.worklist.case)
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
        """The reviewer now holds an unsigned case, unless another does. A signed one is held from its first change."""
        with transaction(self._engine, writing=True) as store:
            case_id = store.reviews.id_of(ref)
            standing = store.reviews.standing(case_id)
            is_own = standing.author == reviewer or not (standing.author or store.reviews.history(case_id))
            if is_own and standing.holder in (None, reviewer):
                store.reviews.hold(case_id, reviewer)
        return self._sheet(ref, reviewer)

    def save(self, ref: str, reviewer: str, revision: int, work: Work, follow: bool = False) -> Sheet:
        """Keeps unsigned work, and gives what the model makes of it. Answers that cannot stand change nothing.

        With `follow`, the drafted sentences of `work.text` are brought up to its answers.
        """
        suggester = self._suggesters.current()
        with transaction(self._engine) as store:
            stored, standing = _look_up(store, ref)
        work = _accepted(work, stored, standing, suggester.model.reader)
        work = self.assistant.following(stored, work) if follow else work
        suggestions = suggestions_for(suggester, stored, work)
        with transaction(self._engine, writing=True) as store:
            standing = store.reviews.standing(stored.case.id)
            if (standing.revision, standing.author, standing.work) != (revision + 1, reviewer, work):
                _record_answers(store, stored, reviewer, revision, work)
                store.reviews.save(stored.case.id, work, reviewer)
                store.reviews.hold(stored.case.id, reviewer)
            return sheet_of(store, ref, stored, reviewer, work, suggestions, store.reviews.standing(stored.case.id))

    def sign(self, ref: str, reviewer: str, revision: int, work: Work, despite_conflicts: bool = False) -> Signature:
        """Signs `work.text`, which acknowledges its marked words. The report is on disk when this returns.

        Where the text and the answers are those of the latest report, that one stands, and nothing is added.
        """
        suggester, text = self._suggesters.current(), (work.text or "").strip()
        if not text:
            raise ReportError("a signed report needs a text")
        with transaction(self._engine) as store:
            stored, standing = _look_up(store, ref)
        reader = suggester.model.reader
        work = _accepted(work, stored, standing, reader)
        suggestions, answers = suggestions_for(suggester, stored, work), work.feedback.checked(stored.case, reader)
        case = replace(stored.case, caption=text, reviewer=reviewer, signed=None)
        keywords = tuple(reader.vocabulary.names[k] for k in sorted(labels_for(case, answers, reader).holds))
        case = replace(case, keywords=keywords, findings=signed_findings(text, answers, reader))
        acknowledged = sorted({span.keyword for span in suggestions.report.guessed}) + suggestions.conflicts
        if fault := stored.changed():
            raise ReportError(str(fault))
        with transaction(self._engine, writing=True) as store:
            stored, standing = _look_up(store, ref)
            if not _is_signed_already(stored, work, reader):
                _record_answers(store, stored, reviewer, revision, work)
                if suggestions.conflicts and not despite_conflicts:
                    raise ConflictError(" ".join(suggestions.conflicts))
                store.reviews.add_review(store.sign(case, work.feedback), work, acknowledged, kept(work.draft, text))
            elif revision == standing.revision or stored.case.reviewer != reviewer:  # or else it is a repeat
                _drop_work(store, stored, reviewer, revision)
            return store.reviews.history(stored.case.id)[-1]

    def discard(self, ref: str, reviewer: str, revision: int) -> Sheet:
        """Drops the unsigned work. A signed case is as its latest report has it again."""
        with transaction(self._engine, writing=True) as store:
            stored, standing = _look_up(store, ref)
            if standing.work:
                _drop_work(store, stored, reviewer, revision)
        return self.open(ref, reviewer)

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

    def insight(self, ref: str, keyword: str | None) -> Insight:
        suggester, stored = self._suggesters.current(), self.worklist.case(ref)
        return insight(self._engine, self.worklist.scorer, suggester, ref, stored, keyword)

    def _sheet(self, ref: str, reviewer: str) -> Sheet:
        suggester = self._suggesters.current()
        with transaction(self._engine) as store:
            stored, standing = _look_up(store, ref)
            history = store.reviews.history(stored.case.id)
        # Another's unsigned amendment is not the report.
        saved = None if history and standing.author not in (None, reviewer) else standing.work
        work = under_todays_keywords(work_on(stored.case, stored.feedback, saved), stored.case, suggester.model.reader)
        if saved is None and history:
            work = replace(work, draft=history[-1].draft or "", model=history[-1].model or 0)
        suggestions = suggestions_for(suggester, stored, work)
        with transaction(self._engine) as store:
            return sheet_of(store, ref, stored, reviewer, work, suggestions, standing)


def kept(draft: str, text: str) -> float | None:
    """The share of a draft's words that stand in the signed text, in their order."""
    words = words_of(draft)
    blocks = SequenceMatcher(None, words, words_of(text)).get_matching_blocks()
    return sum(block.size for block in blocks) / len(words) if words else None


def _look_up(store: Store, ref: str) -> tuple[StoredCase, Standing]:
    case_id = store.reviews.id_of(ref)
    return store.cases(case_id)[case_id], store.reviews.standing(case_id)


def _accepted(work: Work, stored: StoredCase, standing: Standing, reader: Reader) -> Work:
    """Refuses a contradiction, unless it came of keywords that were merged or deleted while the case was open."""
    if can_stand(work_on(stored.case, stored.feedback, standing.work), stored.case, reader):
        work.feedback.checked(stored.case, reader)
    return under_todays_keywords(work, stored.case, reader)


def _is_signed_already(stored: StoredCase, work: Work, reader: Reader) -> bool:
    signed = under_todays_keywords(work_on(stored.case, stored.feedback, None), stored.case, reader)
    said = [((own.text or "").strip(), set(own.answers), own.say, own.rest_normal) for own in (signed, work)]
    return said[0] == said[1]


def _require_free(standing: Standing, reviewer: str) -> None:
    if standing.holder not in (None, reviewer):
        raise StaleError(f"{standing.holder} is reviewing this case, so nothing was saved")


def _record_answers(store: Store, stored: StoredCase, reviewer: str, revision: int, work: Work) -> None:
    standing = store.reviews.standing(stored.case.id)
    _require_free(standing, reviewer)
    if revision != standing.revision:
        raise StaleError("the case has changed since you opened it, so nothing was saved")
    before = work_on(stored.case, stored.feedback, standing.work).answers
    store.reviews.log_answers(stored.case.id, before, work.answers, reviewer)


def _drop_work(store: Store, stored: StoredCase, reviewer: str, revision: int) -> None:
    signed = work_on(stored.case, stored.feedback if stored.case.caption else None, None)
    _record_answers(store, stored, reviewer, revision, signed)
    store.reviews.save(stored.case.id, None)
    store.reviews.release(stored.case.id, store.reviews.standing(stored.case.id).skipped_by)
