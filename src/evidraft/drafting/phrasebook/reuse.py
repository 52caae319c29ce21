"""Which signed sentences can serve another patient, and in what form."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache

from evidraft.drafting.phrasebook.book import (
    Usage,
)
from evidraft.drafting.phrasebook.cuts import Cut, clips, cut_out
from evidraft.drafting.phrasebook.routine import has_particulars, topics_of
from evidraft.drafting.phrasebook.usages import Use, implied_words
from evidraft.findings import Finding, Status
from evidraft.reading.language import english
from evidraft.reading.lexicon import key_for
from evidraft.reading.parsing.sentence import Sentence, described
from evidraft.reading.parsing.tagging import Kind
from evidraft.reading.reader import Reader
from evidraft.reading.sections import Section
from evidraft.reading.vocabulary import Role
from evidraft.settings import MIN_PATIENTS

ROUTINE = 0.3  # of the reports with no finding hold a sentence that is routine, whatever its words
# They tie a sentence to its report, or grade a finding in a way that no attribute records.
_UNFIT = english.word_set(
    """significant very somewhat relatively still now more less most associated underlying overlying overall only
    particularly predominantly mostly primarily mainly especially some i we"""
)
_VIEWS = english.word_set("view views projection projections radiographs")  # nobody said which were taken
Key = tuple[Section, str, tuple[str, ...]]  # a skeleton in lower case, and the keywords that it states


def surplus(sentence: Sentence, reader: Reader, implied: Collection[str]) -> list[str]:
    """The words by which a sentence asserts more than its findings, their attributes and what goes without saying."""
    held = [mention for mention in sentence.mentions if mention.finding.holds]
    names = {part for mention in held for part in key_for(mention.finding.keyword)} | {"chang", "diseas"}
    return [
        sentence.written(piece)
        for piece in sentence.unplaced()
        if piece.value not in implied and not (held and piece.value and names.issuperset(key_for(piece.value)))
        if not (piece.kind in (Kind.SITE, Kind.SIDE) and _is_idle(sentence, piece.start, reader))
    ]


def _is_idle(sentence: Sentence, start: int, reader: Reader) -> bool:
    """Whether the site that starts here only names a finding's organ, or the subject of a denial."""
    for phrase in sentence.phrases:
        for piece in phrase.pieces:
            if piece.kind == Kind.SITE and piece.start == start:
                is_denied = any(other.status == Status.ABSENT for other in phrase.pieces) and not any(
                    finding.status != Status.ABSENT for finding in phrase.findings
                )
                idle = (reader.lexicon.goes_without_saying(m.keyword, piece.value) for m in sentence.mentions)
                return is_denied or (phrase is sentence.phrases[0] and not phrase.has_head) or any(idle)
    return False


class Cutter:
    def __init__(self, archive: Sequence[Sequence[Use]], reader: Reader, usages: dict[str, Usage]) -> None:
        self._reader, self._usages = reader, usages
        self._findings = frozenset(reader.vocabulary.with_role(Role.FINDING))
        normal = [uses for uses in archive if self._findings.isdisjoint(uses[0].report.keywords)]
        counts = Counter(text for uses in normal for text in {use.sentence.text for use in uses})
        self._usual = {text for text, count in counts.items() if count >= max(MIN_PATIENTS, ROUTINE * len(normal))}
        self.topics, self._cut = cache(topics_of), cache(self._cut_sentence)

    def cut(self, use: Use, before: Use | None) -> tuple[Key, Cut] | None:
        if use.statement.is_sequel:
            held = [m for m in before.sentence.mentions if m.finding.holds] if before else []
            if not held or use.sentence.unplaced() or any(p.kind != Kind.DESCRIPTOR for p in use.sentence.sequel):
                return None
            finding = described(Finding(held[-1].finding.keyword), use.sentence.sequel)
            cut: Cut | None = Cut(_ended(use.sentence.text), fixed=[finding], nouns=[""])
        else:
            cut = self._cut(use.sentence)
        return (
            ((use.statement.section, cut.skeleton.lower(), tuple(f.keyword for f in cut.fixed)), cut) if cut else None
        )

    def clips(self, use: Use) -> Iterator[tuple[Key, Cut, Use]]:
        """Few patients share a rare finding's whole sentence, but its noun phrase can stand alone."""
        for mention in use.sentence.mentions:
            dropped = set(key_for(mention.finding.keyword)) - set(key_for(mention.wording.phrase))
            is_vague = len(dropped) > 1 and len(dropped) + 1 == len(key_for(mention.finding.keyword))  # "device"
            if mention.finding.holds and mention.keyword in self._findings and not is_vague:
                for sentence in map(self._reader.sentence, clips(use.sentence, mention)):
                    if (cut := self._cut(sentence)) and len(cut.fixed) == 1:
                        key = use.statement.section, cut.skeleton.lower(), (cut.fixed[0].keyword,)
                        yield key, cut, replace(use, statement=replace(use.statement, sentence=sentence))

    def _cut_sentence(self, sentence: Sentence) -> Cut | None:
        held = [mention for mention in sentence.mentions if mention.finding.holds and mention.keyword in self._findings]
        words, routine = [token.word for token in sentence.tokens], set(sentence.routine())
        if re.search(r"[{}\[\]()?\n\t]|  ", sentence.text) or any(map(english.is_placeholder, words)):
            return None
        if not _VIEWS.isdisjoint(words):
            return None
        if has_particulars(sentence) or any(
            piece.status in (Status.POSSIBLE, Status.MENTIONED) or piece.kind == Kind.COMPARISON
            for piece in sentence.pieces
        ):
            return None
        implied = [implied_words(m, self._usages.get(m.finding.keyword, Usage()), self._reader.lexicon) for m in held]
        more = surplus(sentence, self._reader, {word for own in implied for word in own})
        if not held:
            is_routine = (routine and not more) or (
                sentence.text in self._usual and not re.search(r"\d", sentence.text)
            )
            return Cut(_ended(sentence.text)) if is_routine and not sentence.sequel else None
        phrases = {phrase for phrase in sentence.phrases for mention in held if mention.piece in phrase.pieces}
        is_related = len(phrases) < len(held) or any(phrase.opener in ("link", "or") for phrase in phrases)
        if more or is_related or any(piece.value in _UNFIT for piece in sentence.pieces if piece not in routine):
            return None
        cut = cut_out(sentence, held, implied)
        if any(finding.size or finding.change for finding in cut.fixed) or re.search(r"\d(?!\})", cut.skeleton):
            return None
        if any(f"{noun} are " in cut.skeleton for noun in cut.nouns if noun and not english.is_plural(noun)):
            return None
        return replace(cut, skeleton=_ended(cut.skeleton))


def _ended(text: str) -> str:
    return text.rstrip(" .") + "."
