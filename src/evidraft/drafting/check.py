"""The check: whether a text keeps the promise. It compares the findings that the reader finds with the brief's."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from evidraft.drafting.brief import Brief, State
from evidraft.drafting.phrasebook.book import Pattern
from evidraft.drafting.phrasebook.habits import Habits
from evidraft.drafting.phrasebook.reuse import surplus
from evidraft.drafting.phrasebook.routine import has_particulars, is_acute_only, is_all_clear
from evidraft.drafting.phrasebook.slots import SLOT
from evidraft.drafting.phrasebook.usages import implied_words
from evidraft.drafting.writing import notes
from evidraft.findings import Finding, Status
from evidraft.reading.answers import Answers
from evidraft.reading.language import anatomy
from evidraft.reading.lexicon import key_for
from evidraft.reading.parsing.sentence import Mention, Sentence
from evidraft.reading.parsing.tagging import Kind
from evidraft.reading.reader import Statement
from evidraft.reading.sections import Section
from evidraft.reading.vocabulary import Role

GUESSED = (State.PREDICTED, State.ABSENT)


@dataclass(frozen=True)
class Span:
    """Characters `start` to `end` of a text, and the keyword that backs them."""

    start: int
    end: int
    keyword: str
    state: State


class Check:
    def __init__(self, habits: Habits, own_lines: Collection[Pattern] = ()) -> None:
        """`own_lines` are the sentences of the user's templates."""
        self.habits, self.reader, self.vocabulary = habits, habits.reader, habits.vocabulary
        self._routine = habits.routine | {(line.section, line.text.lower()): line for line in own_lines}

    def faults(self, text: str, brief: Brief, whole: bool = True, unapproved: bool = False) -> list[str]:
        """Each way in which a text breaks the promise.

        Unless it is `whole`, it need not state every finding. With `unapproved`, it may use any learned wording.
        """
        verbatim, rest = self._verbatim(text, brief)
        statements = self.reader.statements(rest)
        stated = {finding for _, _, own in verbatim for finding in own}
        faults = [fault for statement in statements for fault in self._faults(statement, brief, stated, unapproved)]
        owed = [f for f in (*brief.findings, *brief.shown) if brief.present.get(self._index(f)) != State.PREDICTED]
        return faults + [f"it does not state '{f.keyword}' in full" for f in owed if whole and f not in stated]

    def stated(self, text: str, brief: Brief) -> set[Finding]:
        """The brief's findings that a text states in full."""
        stated = set[Finding]()
        for statement in self.reader.statements(text):
            list(self._faults(statement, brief, stated))
        return stated

    def says(self, mention: Mention, given: Finding, unapproved: bool = False) -> bool:
        """Whether a mention is this finding: all its attributes, and no other that does not go without saying."""
        read, implied = mention.finding, implied_words(mention, self.habits.usage(mention.keyword), self.reader.lexicon)
        implied |= {mention.wording.phrase} if unapproved else set()
        site, given_site = anatomy.site_key(read.site), anatomy.site_key(given.site)
        return (
            all(getattr(read, name) == getattr(given, name) for name in ("keyword", "status", "side", "size", "grade"))
            and (read.change, given.remark) == (given.change, None)
            and given_site <= site <= given_site | implied
            and set(given.descriptors) <= set(read.descriptors) <= {*given.descriptors, *implied}
        )

    def is_backed(self, sentence: Sentence, pattern: Pattern, brief: Brief, own: Collection[Finding] = ()) -> bool:
        """Whether the sentence's routine part may be written. `own` are the findings that it states."""
        others = [finding for finding in brief.findings if finding.holds and finding not in own]
        if is_all_clear(sentence) and pattern.section == Section.IMPRESSION:
            is_covered = brief.rest_normal or not self.vocabulary.findings.difference(brief.absent, brief.present)
            is_minor = is_acute_only(sentence) and all(self.habits.is_incidental(finding) for finding in others)
            return (
                is_covered and bool(brief.absent or brief.rest_normal) and not brief.unsure and (is_minor or not others)
            )
        if not all(self.habits.may_stand(sentence, pattern, finding) for finding in others):
            return False
        if brief.rest_normal and not (brief.unsure or brief.named):
            return True
        backers = self.habits.backers(sentence, pattern)
        if brief.rest_normal:
            return backers.isdisjoint(brief.unsure | brief.named)
        return bool(backers) and backers <= brief.absent.keys()

    def spans(self, text: str, brief: Brief) -> list[Span]:
        """Each keyword's words. A normal statement has a span for each keyword that backs it."""
        names, spans = self.vocabulary.names, []
        verbatim, _ = self._verbatim(text, brief)
        for statement in self.reader.statements(text):
            for mention in statement.mentions:
                states = brief.present if mention.finding.holds else brief.absent
                if mention.keyword in states and mention.finding.status != Status.MENTIONED:
                    spans.append(Span(*statement.span(mention), names[mention.keyword], states[mention.keyword]))
            sentence, denied = statement.sentence, {mention.keyword for mention in statement.mentions}
            if routine := sentence.routine():
                start, end = (
                    statement.start + at for at in sentence.span(min(routine, key=lambda p: p.start), routine[-1])
                )
                backers = self.habits.backers(sentence, self._pattern(statement)) - denied
                spans += [Span(start, end, names[k], brief.absent[k]) for k in sorted(backers) if k in brief.absent]
        for start, end, findings in verbatim:  # the reader may not know a note's name for a keyword
            marked = {span.keyword for span in spans if start <= span.start < end}
            keywords = [k for k in map(self._index, findings) if k in brief.present and names[k] not in marked]
            spans += [Span(start, end, names[k], brief.present[k]) for k in keywords]
        return sorted(set(spans), key=lambda span: (span.start, span.keyword))

    def guessed(self, text: str, brief: Brief, answers: Answers, draft: str = "") -> list[Span]:
        """The words that rest only on a prediction. Those kept from `draft` stay so when the model changes its mind."""
        spans = self.spans(text, brief)
        if draft:
            unanswered = [k for k in range(len(self.vocabulary)) if k not in answers.yes and k not in answers.no]
            present, absent = (dict.fromkeys(unanswered, state) for state in GUESSED)
            anything = replace(brief, present=present | dict(brief.present), absent=absent | dict(brief.absent))
            drafted = {(span.keyword, span.state) for span in self.spans(draft, anything)}
            spans += [span for span in self.spans(text, anything) if (span.keyword, span.state) in drafted]
        return sorted({span for span in spans if span.state in GUESSED}, key=lambda span: (span.start, span.keyword))

    def unapproved(self, text: str, brief: Brief) -> list[Span]:
        """The learned wordings in a draft that name something other than their keywords."""
        given = {(finding.keyword, name) for finding in brief.findings for name in finding.descriptors}
        return [
            Span(*s.span(replace(m, attributes=())), m.finding.keyword, brief.present[m.keyword])
            for s in self.reader.statements(self._verbatim(text, brief)[1])
            for m in s.mentions
            if m.wording.learned and m.wording.narrower and m.finding.holds and m.keyword in brief.present
            if (m.finding.keyword, m.wording.phrase) not in given
        ]

    def _index(self, finding: Finding) -> int:
        return self.vocabulary.index(finding.keyword)

    def _pattern(self, statement: Statement) -> Pattern:
        known = self._routine.get((statement.section, statement.sentence.text.lower()))
        return known or Pattern(statement.sentence.text, statement.section)

    def _verbatim(self, text: str, brief: Brief) -> tuple[list[tuple[int, int, Sequence[Finding]]], str]:
        """Where the text holds a note or the reviewer's own words, which need no reading; and the text without them."""
        habits, framed = self.habits, notes.captioned(brief, self.habits)
        own: dict[str, Sequence[Finding]] = {notes.note(finding, habits): [finding] for finding in brief.findings}
        own |= dict.fromkeys(map(notes.as_sentence, brief.remarks), ())
        own |= {notes.shown(brief, habits): brief.shown, notes.caption(brief, habits): ()}
        own |= {notes.caption(brief, habits, framed): framed}
        found = []
        for sentence in sorted(filter(None, own), key=len, reverse=True):
            at = text.find(sentence)
            while at >= 0:
                if not text[:at].strip() or text[:at].rstrip().endswith((".", "FINDINGS:", "IMPRESSION:")):
                    found.append((at, at + len(sentence), own[sentence]))
                    text = f"{text[:at]}{'.':>{len(sentence)}}{text[at + len(sentence) :]}"
                at = text.find(sentence, at + 1)
        return found, text

    def _faults(
        self, statement: Statement, brief: Brief, stated: set[Finding], unapproved: bool = False
    ) -> Iterator[str]:
        sentence, roles, own = statement.sentence, self.vocabulary.roles, []
        pattern = self._pattern(statement)
        is_routine, routine = (statement.section, sentence.text.lower()) in self._routine, sentence.routine()
        placing = {at for m in statement.mentions for piece in m.attributes for at in range(piece.start, piece.end)}
        for mention in statement.mentions:
            name = mention.finding.keyword
            if roles[mention.keyword] != Role.FINDING:
                is_said = mention.keyword in brief.present or mention.keyword in brief.named
                is_part = mention.piece.start in placing or (mention.piece in routine and brief.rest_normal)
                if mention.finding.holds and not (is_said or is_part):
                    yield f"nobody gave '{name}'"
                elif (
                    mention.finding.side
                    and not any(s.side == mention.finding.side for s in brief.shown)
                    and not is_part
                ):
                    yield f"nobody gave '{name}' a side"
                stated.update(
                    s for s in brief.shown if s.keyword == name and s.qualifiers == mention.finding.qualifiers
                )
            elif given := next(
                (f for f in brief.findings if self.says(mention, f, unapproved and mention.wording.learned)), None
            ):
                own.append(given)
            elif mention.finding.status != Status.ABSENT:
                yield f"nobody gave '{name}' as it stands"
            elif mention.keyword not in brief.absent:
                yield f"nothing backs the denial of '{name}'"
        stated.update(own)
        implied = {word for mention in statement.mentions for word in self.habits.usage(mention.keyword).implied}
        more = [] if is_routine else surplus(sentence, self.reader, implied)
        more += [sentence.written(p) for p in sentence.pieces if p.kind == Kind.COMPARISON and not is_routine]
        more += [sentence.text] if sentence.sequel and not (statement.is_sequel or is_routine) else []
        yield from (f"nobody gave '{words}'" for words in more)
        phrases = [phrase for phrase in sentence.phrases if any(p.status != Status.ABSENT for p in phrase.findings)]
        if any(len({p.value.keyword for p in phrase.findings}) > 1 for phrase in phrases) or any(
            phrase.opener == "link" for phrase in phrases[1:]
        ):
            yield "nobody related its findings to each other"
        if is_routine or (routine and not all(finding.status == Status.ABSENT for finding in own or [Finding("")])):
            if not is_routine and has_particulars(sentence):
                yield "its normal statement holds a detail that nobody gave"
            if not self.is_backed(sentence, self._mixed(statement) or pattern, brief, own):
                yield f"nothing backs '{sentence.text}'"

    def _mixed(self, statement: Statement) -> Pattern | None:
        """The archive's pattern of a sentence that states a finding and calls something normal too."""
        held = [mention for mention in statement.mentions if mention.finding.holds]
        if not held:
            return None
        words = set(key_for(statement.sentence.text))
        patterns = (self.habits.book.patterns[number] for number in self.habits.stating.get(held[0].keyword, ()))
        fitting = [p for p in patterns if p.section == statement.section and _literal_words(p) <= words]
        return max(fitting, key=lambda pattern: len(_literal_words(pattern)), default=None)


def _literal_words(pattern: Pattern) -> set[str]:
    return set(key_for(SLOT.sub(" ", pattern.text)))
