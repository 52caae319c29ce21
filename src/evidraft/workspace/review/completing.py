"""Completion for the cases under review, from an index of the signed reports that follows the database."""

import re
import threading
from collections.abc import Callable
from functools import lru_cache

from sqlalchemy import Engine

from evidraft.drafting.brief import State
from evidraft.drafting.completion.completer import Completer
from evidraft.drafting.completion.index import ReportIndex
from evidraft.reading.conflicts import conflicts
from evidraft.reading.mining.corpus import is_placeholder_caption
from evidraft.reading.reader import Reader
from evidraft.workspace.review.suggestions import Advice, Suggesters
from evidraft.workspace.storage.cases import StoredCase, transaction
from evidraft.workspace.work import Feedback, Work

MOST_REPORTS = 20_000  # the latest, when the server starts


class Completions:
    def __init__(self, engine: Engine, suggesters: Suggesters, case_of: Callable[[str], StoredCase]) -> None:
        self._engine, self._suggesters, self._case_of, self._lock = engine, suggesters, case_of, threading.Lock()
        self._index, self._change, self._cases = ReportIndex(), 0, set[str]()
        self._advice = lru_cache(16)(self._advice_for)  # it is asked for at every key, and holds until a case changes
        self._completer = lru_cache(4)(self._completer_for)

    def complete(self, ref: str, work: Work) -> str:
        """Beyond the word that is being typed, it adds no conflict with the answers."""
        self.catch_up()
        (advice, reader), text = self._advice(ref, work.feedback), work.text or ""
        with self._lock:
            offer = self._completer(advice, reader).complete(text)
        if not (advice and offer.strip()):
            return offer
        known = set(conflicts(reader, advice.answers, text))
        ends = [len(offer), *(word.end() for word in reversed(list(re.finditer(r"\w+|\.", offer))))]
        while ends and not known.issuperset(conflicts(reader, advice.answers, text + offer[: ends[0]])):
            if len(ends) == 1 and text[-3:].isalpha() and offer[: ends[0]].isalpha():
                break
            ends = ends[max(1, len(ends) // 4) :]
        return offer[: ends[0]] if ends else ""

    def catch_up(self) -> None:
        with self._lock:
            self._catch_up()

    def _catch_up(self) -> None:
        """Once a case has been deleted, the index is made anew, so that nothing of it stays in memory."""
        with transaction(self._engine) as store:
            change, count = store.reviews.extent()
            if (change, count) == (self._change, len(self._cases)):
                return
            self._cases |= store.reviews.ids_since(self._change)
            if len(self._cases) != count:
                self._index, self._change, self._cases = ReportIndex(), 0, store.reviews.ids_since(0)
            changed = store.reviews.signed_since(self._change, MOST_REPORTS)
        self._advice.cache_clear()
        before, self._change = (self._index.changes, len(self._index)), change
        for case_id, patient, caption, keywords in changed:
            if caption and not is_placeholder_caption(caption):
                self._index.put(case_id, patient, caption, keywords or ())
            else:
                self._index.remove(case_id)
        if not before[1] or self._index.changes != before[0]:
            self._completer.cache_clear()

    def _advice_for(self, ref: str, given: Feedback) -> tuple[Advice | None, Reader]:
        suggester, stored = self._suggesters.current(), self._case_of(ref)
        reader = suggester.model.reader
        return suggester.advise(stored, given) if reader.vocabulary.keywords else None, reader

    def _completer_for(self, advice: Advice | None, reader: Reader) -> Completer:
        if advice is None:
            return Completer(self._index, lambda _: None, (), ())
        vocabulary, brief, result = reader.vocabulary, advice.brief, advice.result
        opinions = list(result.keywords.values())

        def chance(name: str) -> float | None:
            if (keyword := vocabulary.get(name)) is None:
                return None
            return 0.0 if brief.absent.get(keyword) == State.REJECTED else opinions[keyword].probability

        drafts = [draft.text for draft in result.drafts]
        sizes = sorted((f.size for f in brief.findings if f.size), key=next(iter(drafts), "").find)
        return Completer(self._index, chance, drafts, sizes, [vocabulary.names[keyword] for keyword in brief.present])
