"""The one reader: from a report's text to its sections and findings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from evidraft.findings import Finding, Report, Status, distinct
from evidraft.reading.lexicon import LearnedWording, Lexicon
from evidraft.reading.parsing.sentence import Mention, Sentence, described, parse
from evidraft.reading.sections import ASSERTING, Section, Stretch, sections_of, sentences_of, stretches
from evidraft.reading.vocabulary import Role, Vocabulary

REMEMBERED = 8192  # sentences: an archive repeats most of its own


@dataclass(frozen=True)
class Statement:
    """A sentence in its report. Its mentions have what the section and the next sentences add."""

    sentence: Sentence
    section: Section
    start: int
    mentions: tuple[Mention, ...]
    is_sequel: bool = False  # it only describes the finding before it

    @property
    def end(self) -> int:
        return self.start + len(self.sentence.text)

    def span(self, mention: Mention) -> tuple[int, int]:
        """The characters of the report that hold a mention's wording, with the attributes that touch it."""
        first = last = mention.piece
        for piece in sorted(mention.attributes, key=lambda piece: -piece.start):
            first = piece if piece.start < first.start <= piece.end else first
        start, end = self.sentence.span(first, last)
        return self.start + start, self.start + end

    def places(self, mention: Mention) -> list[tuple[int, int]]:
        """The characters of the report that hold a mention's wording, and each of its attributes."""
        spans = map(self.sentence.span, (mention.piece, *mention.attributes))
        return [(self.start + start, self.start + end) for start, end in spans]


class Reader:
    def __init__(self, vocabulary: Vocabulary, learned: Iterable[LearnedWording] = ()) -> None:
        self.vocabulary, self.lexicon = vocabulary, Lexicon(vocabulary, learned)
        self.sentence = lru_cache(REMEMBERED)(partial(parse, lexicon=self.lexicon))

    def read(self, text: str) -> Report:
        known = stretches(text)
        return Report(sections_of(text, known), self.findings(text, known))

    def findings(self, text: str, known: Iterable[Stretch] | None = None) -> tuple[Finding, ...]:
        return distinct(m.finding for statement in self.statements(text, known) for m in statement.mentions)

    def stated(self, text: str) -> frozenset[int]:
        """The keywords that a text asserts, with or without a hedge."""
        return frozenset(
            m.keyword for statement in self.statements(text) for m in statement.mentions if m.finding.holds
        )

    def statements(self, text: str, known: Iterable[Stretch] | None = None) -> list[Statement]:
        statements: list[Statement] = []
        open_at = None  # the statement whose last finding a sequel would describe
        for section, start, end in sentences_of(text, known):
            sentence = self.sentence(text[start:end])
            mentions = sentence.mentions if section in ASSERTING else tuple(map(self._mentioned, sentence.mentions))
            is_sequel = False
            if sentence.sequel and open_at is not None and statements[open_at].section == section:
                statements[open_at], is_sequel = self._continued(statements[open_at], sentence), True
            else:
                open_at = len(statements) if any(map(self._is_open, mentions)) else None
            statements.append(Statement(sentence, section, start, mentions, is_sequel))
        return statements

    def _is_open(self, mention: Mention) -> bool:
        return mention.finding.holds and self.vocabulary.roles[mention.keyword] == Role.FINDING

    def _continued(self, statement: Statement, sequel: Sentence) -> Statement:
        last = [mention for mention in statement.mentions if self._is_open(mention)][-1]
        more = replace(last, finding=described(last.finding, sequel.sequel))
        return replace(statement, mentions=tuple(more if own is last else own for own in statement.mentions))

    def _mentioned(self, mention: Mention) -> Mention:
        """An indication asserts nothing, though the technique does say what kind of study it is."""
        if self.vocabulary.roles[mention.keyword] in (Role.FINDING, Role.ANATOMY, Role.SIDE):
            return replace(mention, finding=replace(mention.finding, status=Status.MENTIONED))
        return mention
