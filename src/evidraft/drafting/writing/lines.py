"""The sentences that can state a brief's findings, and the ways to state each finding once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from evidraft.drafting.brief import Brief
from evidraft.drafting.check import Check
from evidraft.drafting.phrasebook.book import CLIPPED, Pattern
from evidraft.drafting.phrasebook.routine import concludes, leans
from evidraft.drafting.phrasebook.slots import fill
from evidraft.drafting.writing import notes
from evidraft.findings import Finding
from evidraft.reading.language import anatomy
from evidraft.reading.parsing.sentence import Sentence
from evidraft.reading.sections import Section
from evidraft.reading.vocabulary import STUDY_ROLES

NOTE = math.log(1e-4)  # any sentence of the archive is likelier
OTHER_SECTION = math.log(0.02)
OTHER_FILLING = 0.1  # what a use with other kinds of attribute counts for
CLIP = 0.1  # and, of that, a use as part of a longer sentence
TRAITS = 0.25  # the weight of a sentence's affinity for the attributes, which its fillings partly count already
COVERS = 6  # ways to state the findings that are tried in each report
OPTIONS = 5  # sentences that are tried for a finding
WORDINGS = 8  # that a reviewer can choose among


@dataclass(frozen=True)
class Line:
    """One sentence of a draft, with any that only continue it."""

    text: str
    findings: tuple[Finding, ...] = ()
    patterns: tuple[int, ...] = ()  # their numbers; none for a note or a line of the user's
    organs: frozenset[str] = frozenset()
    topics: frozenset[str] = frozenset()
    place: float | None = None
    score: float = 0.0  # the log of how likely the archive is to word the findings so
    leans: bool = False  # on a sentence about the same organ
    excepts: bool = False  # it sets itself apart from a finding before it
    unapproved: tuple[str, ...] = ()  # learned wordings that name something other than their keywords


Cover = tuple[Line, ...]


class Lines:
    def __init__(self, check: Check) -> None:
        self._check, self._habits, self._book = check, check.habits, check.habits.book
        self._filled = lru_cache(16384)(self._fill)

    def covers(self, findings: Sequence[Finding], brief: Brief, section: Section) -> list[Cover]:
        """The likeliest first. Among them is the best that needs no approval, and the best that leans on nothing."""
        options = list(self._options(findings, brief, section))
        approved = [line for line in options if not line.unapproved]
        alone = [line for line in approved if not (line.leans or line.excepts)]
        found = [
            *_covers(findings, approved, COVERS),
            *_covers(findings, options, COVERS),
            *_covers(findings, alone, 1),
        ]
        return list(dict.fromkeys(found))

    def wordings(self, findings: Sequence[Finding], brief: Brief, section: Section) -> list[str]:
        """The approved ways to state just these findings that need no other sentence, the likeliest first."""
        options = [own for own in self._options(findings, brief, section) if not (own.unapproved or own.excepts)]
        covers = _covers(findings, [line for line in options if not line.leans], WORDINGS, WORDINGS)
        return [" ".join(line.text for line in cover) for cover in covers]

    def note(self, finding: Finding) -> Line:
        """It stands where the archive's sentences for the keyword do."""
        usage = self._habits.usage(self._habits.vocabulary.index(finding.keyword))
        text = notes.note(finding, self._habits)
        return Line(text, (finding,), organs=self._habits.organs(finding), place=usage.place, score=NOTE)

    def theirs(self, text: str, findings: Sequence[Finding]) -> Line:
        """Another writer's sentence."""
        notes = list(map(self.note, findings))
        organs = frozenset().union(*(line.organs for line in notes))
        return Line(text, tuple(findings), organs=organs, place=notes[0].place if notes else None)

    def routine(self, pattern: Pattern, number: int | None) -> Line:
        sentence = self._habits.reader.sentence(pattern.text)
        implied = () if concludes(sentence, frozenset()) else pattern.organs  # by the sentence before it
        return Line(
            pattern.text,
            patterns=() if number is None else (number,),
            organs=sentence.organs.union(implied),
            topics=self._habits.topics(sentence),
            place=pattern.place,
            leans=leans(sentence) or not (sentence.organs or sentence.mentions or not implied),
            excepts=sentence.excepts(),
        )

    def _options(self, findings: Sequence[Finding], brief: Brief, section: Section) -> Iterator[Line]:
        vocabulary, given = self._habits.vocabulary, {*brief.present, *brief.named}
        first_of = {vocabulary.index(finding.keyword): finding for finding in reversed(findings) if finding.holds}
        for finding in findings:
            yield self.note(finding)
            for number in self._habits.stating.get(vocabulary.index(finding.keyword), ()) if finding.holds else ():
                pattern = self._book.patterns[number]
                others = [first_of.get(vocabulary.index(meaning.finding.keyword)) for meaning in pattern.meanings[1:]]
                own = (finding, *filter(None, others))
                if pattern.is_sequel or len(set(own)) < len(pattern.meanings):
                    continue
                if (filled := self._filled(number, own)) is None:
                    continue
                line, sentence = filled
                pictured = {m.keyword for m in sentence.mentions if vocabulary.roles[m.keyword] in STUDY_ROLES}
                if not pictured <= given:
                    continue
                if section == Section.IMPRESSION and (sentence.routine() or line.leans or line.excepts):
                    continue
                if not sentence.routine() or self._check.is_backed(sentence, pattern, brief, own):
                    yield (
                        line
                        if pattern.section == section
                        else replace(line, score=line.score + OTHER_SECTION, patterns=())
                    )

    def _fill(self, number: int, findings: tuple[Finding, ...]) -> tuple[Line, Sentence] | None:
        """The pattern's sentence for these findings, if the reader reads it back as just them."""
        pattern, habits = self._book.patterns[number], self._habits
        keywords = [habits.vocabulary.index(finding.keyword) for finding in findings]
        last, change = notes.apart_from_change(findings[-1])
        last, sequel = self._sequel(last, pattern)
        own = [self._unnamed(f, m.wording) for f, m in zip((*findings[:-1], last), pattern.meanings, strict=True)]
        if not all(map(self._suits, keywords, own, (meaning.wording for meaning in pattern.meanings), strict=True)):
            return None
        if (filled := fill(pattern, own, self._book.places)) is None:
            return None
        text = filled[0] + ("" if sequel is None else f" {self._book.patterns[sequel].text}") + change
        statements = habits.reader.statements(text)
        mentions = [m for m in statements[0].mentions if m.finding.holds and m.keyword in keywords]
        if len(mentions) != len(findings) or not all(s.is_sequel for s in statements[1:]):
            return None
        pairs = list(zip(mentions, findings, strict=True))
        if not all(self._check.says(m, f, unapproved=m.wording.learned) for m, f in pairs):
            return None
        if not all(
            habits.may_write(k, m.wording, m.finding.keyword) for k, m in zip(keywords, pattern.meanings, strict=True)
        ):
            return None
        sentence, seats = statements[0].sentence, frozenset().union(*map(habits.organs, findings))
        # "The parenchyma is heterogeneous" does not say whose, though its keyword does.
        named = frozenset().union(*(anatomy.organs_of(finding.keyword) for finding in findings))
        is_unplaced = any(m.wording.learned for m in mentions) and not named <= sentence.organs
        uses = pattern.fillings.get(filled[1], 0) + OTHER_FILLING * (
            pattern.reports - (1 - CLIP) * pattern.fillings.get(CLIPPED, 0)
        )
        affinity = sum(habits.affinity(mention.finding, pattern.traits, pattern.reports) for mention in mentions)
        line = Line(
            text,
            findings,
            (number,) if sequel is None else (number, sequel),
            seats or sentence.organs,
            habits.topics(sentence),
            pattern.place,
            max(NOTE + 1, math.log(uses / (1 + min(habits.counts[k] for k in keywords))) + TRAITS * affinity),
            leans(sentence) or is_unplaced,
            sentence.excepts(),
            tuple(m.wording.phrase for m, f in pairs if not self._check.says(m, f)),
        )
        return line, sentence

    def _unnamed(self, finding: Finding, wording: str) -> Finding:
        """Without the descriptor that is the reviewer's name for it, where the sentence uses that name."""
        return replace(finding, descriptors=tuple(name for name in finding.descriptors if name != wording))

    def _suits(self, keyword: int, finding: Finding, wording: str) -> bool:
        """Not so a descriptor that the archive uses only with another wording: "interstitial" goes with "markings"."""
        seen = self._habits.usage(keyword).descriptors
        usual = {name for own in seen.values() for name in own}
        return usual.intersection(finding.descriptors) <= set(seen.get(wording, ()))

    def _sequel(self, finding: Finding, pattern: Pattern) -> tuple[Finding, int | None]:
        """A second sentence for the descriptors that the first has no room for, and the finding without them."""
        left = set(finding.descriptors) - set(pattern.meanings[-1].finding.descriptors)
        numbers = self._habits.stating.get(self._habits.vocabulary.index(finding.keyword), ())
        sequels = {number: self._book.patterns[number] for number in numbers if self._book.patterns[number].is_sequel}
        fitting = [number for number, own in sequels.items() if left.issuperset(own.meanings[0].finding.descriptors)]
        if not fitting:
            return finding, None
        best = max(
            fitting, key=lambda n: (len(sequels[n].meanings[0].finding.descriptors), pattern.followed_by.get(n, 0))
        )
        told = sequels[best].meanings[0].finding.descriptors
        return replace(finding, descriptors=tuple(name for name in finding.descriptors if name not in told)), best


def _covers(findings: Sequence[Finding], options: Sequence[Line], count: int, tried: int = OPTIONS) -> list[Cover]:
    """A beam search in which each step states the next finding that is not stated yet."""
    beam: list[tuple[float, Cover, frozenset[Finding]]] = [(0.0, (), frozenset())]
    ranked = sorted(options, key=lambda line: -line.score / len(line.findings))
    for finding in findings:
        own, grown = [line for line in ranked if finding in line.findings], []
        for score, cover, stated in beam:
            fitting = (
                [line for line in own if stated.isdisjoint(line.findings)][:tried] if finding not in stated else []
            )
            grown += [(score + line.score, (*cover, line), stated.union(line.findings)) for line in fitting]
            grown += [(score, cover, stated)] if finding in stated else []
        beam = sorted(grown, key=lambda entry: -entry[0] - 3 * len(entry[2]))[: 3 * count]
    return [cover for _, cover, _ in sorted(beam, key=lambda entry: -entry[0])[:count]]
