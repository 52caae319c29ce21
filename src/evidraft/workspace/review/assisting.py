"""Help with the findings and the text of a case under review. None of it saves anything."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache

from sqlalchemy import Engine

from evidraft.drafting.revising import following, passages
from evidraft.findings import Report
from evidraft.reading.entering import Entered, entered
from evidraft.reading.reader import Reader
from evidraft.settings import MIN_PATIENTS
from evidraft.workspace.review.suggestions import Suggesters
from evidraft.workspace.storage.cases import StoredCase, transaction
from evidraft.workspace.work import Work

LATEST_REPORTS = 5000  # among which those of a keyword are sought
READ_REPORTS = 150  # of those
USUAL = 8  # qualifiers that are offered


@dataclass(frozen=True)
class Rewording:
    """Characters `start` to `end` of a text, and other sentences that say the same."""

    start: int
    end: int
    wordings: list[str]


class Assistant:
    def __init__(self, engine: Engine, suggesters: Suggesters, case_of: Callable[[str], StoredCase]) -> None:
        self._engine, self._suggesters, self._case_of = engine, suggesters, case_of
        self._usual = lru_cache(256)(self._count_usual)

    def read(self, text: str) -> Report:
        return self._suggesters.current().model.reader.read(text)

    def enter(self, line: str) -> Entered:
        """A line in the reviewer's own words, as answers."""
        return entered(line, self._suggesters.current().model.reader)

    def usual_qualifiers(self, keyword: str) -> list[str]:
        """The sites, grades and descriptors that signed reports give a finding most often."""
        reader = self._suggesters.current().model.reader
        return self._usual(reader, reader.vocabulary.index(keyword))

    def following(self, stored: StoredCase, work: Work) -> Work:
        """With its text brought up to its answers, by the draft that is most like the one that it began as."""
        suggester = self._suggesters.current()
        if work.text is None or not suggester.model.vocabulary.keywords:
            return work
        advice, words = suggester.advise(stored, work.feedback), work.draft.split()
        drafts = [draft.text for draft in advice.result.drafts if not draft.unapproved]
        new = max(drafts, key=lambda text: SequenceMatcher(None, words, text.split(), False).ratio(), default="")
        text, draft = following(work.text, work.draft, new, advice.brief, suggester.model.check)
        return replace(work, text=text, draft=draft, model=suggester.model.version)

    def rewording(self, ref: str, work: Work, at: int) -> Rewording | None:
        """For the sentence at a character of `work.text`, or the last one before it."""
        suggester = self._suggesters.current()
        own = passages(work.text or "", suggester.model.check)
        if not (
            passage := next((passage for passage in reversed(own) if passage.start <= at), own[0] if own else None)
        ):
            return None
        brief = (
            suggester.advise(self._case_of(ref), work.feedback).brief if suggester.model.vocabulary.keywords else None
        )
        return Rewording(passage.start, passage.end, suggester.model.composer.wordings(passage, brief) if brief else [])

    def _count_usual(self, reader: Reader, keyword: int) -> list[str]:
        with transaction(self._engine) as store:
            signed = store.reviews.signed_since(0, LATEST_REPORTS)
        own = [row for row in signed if row[3] is None or keyword in map(reader.vocabulary.get, row[3])]
        patients = defaultdict[str, set[str]](set)
        for _, patient, text, _ in own[-READ_REPORTS:]:
            for mention in (mention for statement in reader.statements(text or "") for mention in statement.mentions):
                finding = mention.finding
                if mention.keyword == keyword and finding.holds:
                    for word in {finding.site, finding.grade, *finding.descriptors} - {mention.wording.phrase}:
                        patients[word or ""].add(patient)
        usual = [word for word, own in patients.items() if word and len(own) >= MIN_PATIENTS]
        return sorted(usual, key=lambda word: (-len(patients[word]), word))[:USUAL]
