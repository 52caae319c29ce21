"""The checked writer: whole reports for a brief, for the decoder to choose among."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial

from evidraft.drafting.brief import Brief
from evidraft.drafting.check import Check
from evidraft.drafting.phrasebook.book import Outline, Pattern, Phrasebook, Template, Usual
from evidraft.drafting.phrasebook.habits import Habits
from evidraft.drafting.phrasebook.routine import is_all_clear
from evidraft.drafting.phrasebook.usages import uses_in
from evidraft.drafting.revising import Passage
from evidraft.drafting.writing import notes
from evidraft.drafting.writing.body import Assembler, Layout, Step, wanted_topics
from evidraft.drafting.writing.lines import WORDINGS, Line, Lines
from evidraft.findings import Finding, Status
from evidraft.reading.answers import Answers
from evidraft.reading.mining.corpus import TaggedText
from evidraft.reading.reader import Reader
from evidraft.reading.sections import Section, asserting_text, joined
from evidraft.reading.vocabulary import STUDY_ROLES

OUTLINES = 4  # that are tried for a case
CANDIDATES = 8
HABIT = 100  # reports without one denial show that an archive lists only what is there
SPOKEN_OF = 0.05  # of the reports deny a keyword, where a reviewer's no deserves a line even if the archive has none


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float  # by the archive's counts
    unapproved: tuple[str, ...] = ()


class Composer:
    def __init__(self, book: Phrasebook, reader: Reader, templates: Sequence[Template] = ()) -> None:
        self.habits, self._book, self._reader = Habits(book, reader), book, reader
        self._templates = {self._kind(own.kind): self._own_lines(own.text) for own in templates}
        self._usuals = {self._kind(usual.kind): usual for usual in sorted(book.usuals, key=lambda u: u.reports)}
        concluded = sum(usual.reports for usual in book.usuals if usual.has_impression)
        self._unknown_kind = Usual((), 0, has_impression=2 * concluded > sum(usual.reports for usual in book.usuals))
        self.check = Check(self.habits, [line for own in self._templates.values() for line in own])
        self._lines, self._assembler = Lines(self.check), Assembler(self.habits)
        self._routine = lru_cache(4096)(lambda number: self._lines.routine(book.patterns[number], number))
        self._routine_of, self._denying = cache(self._routine_lines), cache(self._lines_denying)
        self._outline_counts = lru_cache(4096)(
            lambda usual, at: self.habits.by_keyword(self._usuals[usual].outlines[at].beside)
        )

    def write(self, brief: Brief, theirs: Sequence[str] = ()) -> list[Candidate]:
        """The likeliest reports, best first. With nothing to say, there is none.

        `theirs` are another writer's sentences, which stand in for ours.
        """
        kind, usual, template = self._precedents(brief)
        first, framed, given = self._opening(brief, theirs)
        told = [finding for line in given for finding in line.findings]
        findings = [finding for finding in brief.findings if finding not in framed and finding not in told]
        layouts = [self._own_layout(template, brief)] if template is not None else self._layouts(kind, usual, brief)
        has_impression = _has_impression(usual, template)
        stating = cache(partial(self._stating, brief))
        impressions = [
            self._impression(brief, layout, usual, template, stating) if has_impression else "" for layout in layouts
        ]
        remarks = list(map(notes.as_sentence, brief.remarks))
        denials, found = self._denials(brief, any(first)), dict[str, Candidate]()
        for cover in self._lines.covers(findings, brief, Section.FINDINGS):
            for layout, impression in zip(layouts, impressions, strict=True):
                if assembled := self._assembler.assemble(layout, (*given, *cover)):
                    lines, score = assembled
                    denied = frozenset().union(*map(self._backers, lines)) if denials else frozenset()
                    body = [*first, *(line.text for line in lines), *(denials[k] for k in denials if k not in denied)]
                    text = _report(body, impression, remarks, has_impression)
                    if text and (text not in found or score > found[text].score):
                        found[text] = Candidate(text, score, tuple(w for line in lines for w in line.unapproved))
        ranked = sorted(found.values(), key=lambda candidate: -candidate.score)
        approved = [candidate for candidate in ranked if not candidate.unapproved]
        waiting = [candidate for candidate in ranked if candidate.unapproved][: CANDIDATES // 2]
        return [*approved[: CANDIDATES - len(waiting)], *waiting]

    def plainest(self, brief: Brief) -> str:
        """Notes alone, which keep the promise whatever the archive holds."""
        lines = [notes.caption(brief, self.habits), notes.shown(brief, self.habits)]
        lines += [notes.note(finding, self.habits) for finding in brief.findings]
        _, usual, template = self._precedents(brief)
        return _report(lines, "", list(map(notes.as_sentence, brief.remarks)), _has_impression(usual, template))

    def wordings(self, passage: Passage, brief: Brief) -> list[str]:
        """Other sentences that say what a passage does, and keep the promise."""
        stated = self.check.stated(passage.headed, brief)
        if findings := [finding for finding in brief.findings if finding in stated]:
            found = self._lines.wordings(findings, brief, passage.section)
        else:
            routine = sorted(self._book.patterns, key=lambda pattern: -pattern.reports)
            found = [p.text for p in routine if not p.meanings and self._says_the_same(p, passage, brief)]
        return [text for text in dict.fromkeys(found) if text != passage.text][:WORDINGS]

    def _says_the_same(self, pattern: Pattern, passage: Passage, brief: Brief) -> bool:
        line = self._lines.routine(pattern, None)
        is_alike = (pattern.section, line.topics, line.excepts) == (passage.section, passage.topics, passage.excepts)
        is_routine = bool(self._reader.sentence(passage.text).routine()) and not passage.keywords
        return is_alike and is_routine and not line.leans and self._step(pattern, None, brief).line is not None

    def _opening(self, brief: Brief, theirs: Sequence[str]) -> tuple[list[str], list[Finding], list[Line]]:
        """The sentences that say what is pictured, the findings that they state, and the other writer's other lines."""
        stated = {text: self.check.stated(text, brief) for text in theirs}
        roles = self._reader.vocabulary.roles
        captions = [text for text in theirs if any(roles[k] in STUDY_ROLES for k in self._reader.stated(text))]
        framed = [f for text in captions for f in stated[text]] if theirs else notes.captioned(brief, self.habits)
        caption = notes.caption(brief, self.habits, [] if theirs else framed)
        is_shown = set(brief.shown) <= set().union(*stated.values())
        lines = [
            self._lines.theirs(t, [f for f in brief.findings if f in stated[t]]) for t in theirs if t not in captions
        ]
        return [*(captions or [caption]), "" if is_shown else notes.shown(brief, self.habits)], framed, lines

    def usual_report(self, kind: Sequence[str]) -> str:
        """What *rest normal* writes for this kind of study, with no finding."""
        answers = Answers(frozenset(map(self._reader.vocabulary.index, kind)), rest_normal=True)
        brief = Brief.from_answers(self._reader, answers)
        best = next(iter(self.write(brief)), Candidate("", 0)).text
        text = best.replace(notes.caption(brief, self.habits), "", 1).replace(":  ", ": ").strip()
        return text if asserting_text(text) else ""

    def _precedents(self, brief: Brief) -> tuple[frozenset[int | None], Usual, list[Pattern] | None]:
        """The case's kind of study, its usual report, and the user's template if there is one."""
        kind, template = self._chosen(self._usuals, brief), self._templates.get(self._chosen(self._templates, brief))
        return kind, self._usuals.get(kind, self._unknown_kind), template

    def _kind(self, names: Sequence[str]) -> frozenset[int | None]:
        return frozenset(map(self._reader.vocabulary.get, names))

    def _chosen(self, kinds: Iterable[frozenset[int | None]], brief: Brief) -> frozenset[int | None]:
        """The narrowest kind of study that the case is known to be of."""
        return max((kind for kind in kinds if kind <= brief.present.keys()), key=len, default=frozenset())

    def _own_lines(self, text: str) -> list[Pattern]:
        uses = uses_in(TaggedText("", text), self._reader)
        return [
            Pattern(
                notes.as_sentence(use.sentence.text), use.statement.section, organs=tuple(use.organs), place=use.place
            )
            for use in uses
        ]

    def _step(self, pattern: Pattern, number: int | None, brief: Brief) -> Step:
        vocabulary = self._reader.vocabulary
        if pattern.meanings:
            keywords = (
                vocabulary.get(meaning.finding.keyword) for meaning in pattern.meanings if not pattern.is_sequel
            )
            return Step(None, frozenset(vocabulary.names[k] for k in keywords if k is not None))
        sentence = self._reader.sentence(pattern.text)
        line = self._lines.routine(pattern, None) if number is None else self._routine(number)
        is_free = number is None or all(keyword in brief.present for keyword in self.habits.needs(number))
        if is_free and self._is_writable(pattern, brief) and self.check.is_backed(sentence, pattern, brief):
            return Step(line, topics=line.topics)
        against = [f for f in brief.findings if not self.habits.may_stand(sentence, pattern, f)]
        return Step(None, frozenset(f.keyword for f in against if self.habits.organs(f) & line.organs), line.topics)

    def _is_writable(self, pattern: Pattern, brief: Brief) -> bool:
        """Not a line that holds a former name, repeats a denial of the reviewer's, or names a keyword unasked."""
        told = {finding.keyword for finding in brief.findings}
        return all(
            self.habits.may_write(m.keyword, m.wording.phrase)
            and m.finding.keyword not in told
            and (
                m.keyword in (brief.present if m.finding.holds else brief.absent)
                or (brief.rest_normal and m.finding.holds)
            )
            for m in self._reader.sentence(pattern.text).mentions
        )

    def _own_layout(self, template: Sequence[Pattern], brief: Brief) -> Layout:
        """A line that gives way to one finding leaves a plain denial of the others that it named."""
        steps = []
        for pattern in (line for line in template if line.section == Section.FINDINGS):
            steps.append(step := self._step(pattern, None, brief))
            for mention in self._reader.sentence(pattern.text).mentions if not step.line else ():
                denial = notes.note(Finding(mention.finding.keyword, Status.ABSENT), self.habits)
                steps.append(self._step(Pattern(denial, Section.FINDINGS, place=pattern.place), None, brief))
        return Layout(steps)

    def _layouts(self, kind: frozenset[int | None], usual: Usual, brief: Brief) -> list[Layout]:
        if not (brief.absent or brief.rest_normal):
            return [Layout()]
        patterns, steps = self._book.patterns, dict[int, Step]()

        def step(number: int) -> Step:
            return steps.get(number) or steps.setdefault(number, self._step(patterns[number], number, brief))

        routine = self._routine_of(kind)
        topics = usual.topics | self._rejected_topics(kind, step, brief)

        def layout(score: float = 0.0, outline: Outline | None = None) -> Layout:
            """Of hundreds of routine lines, it checks the few that could be added."""
            steps = list(map(step, outline.patterns if outline else ()))
            wanted = wanted_topics(steps, topics)
            spare = (step(n).line for n, line in routine.items() if wanted and not line.topics.isdisjoint(wanted))
            return Layout(steps, score, list(filter(None, spare)), topics, frozenset(usual.apart), outline)

        scores = {at: self._fit(kind, at, outline, brief) for at, outline in enumerate(usual.outlines)}
        best = sorted(scores, key=lambda at: -scores[at])[:OUTLINES]
        return [layout(scores[at], usual.outlines[at]) for at in best] or [layout()]

    def _routine_lines(self, kind: frozenset[int | None]) -> dict[int, Line]:
        """By their numbers, the lines of a kind of study's findings that cover a topic, commonest first."""
        numbers = self._usuals[kind].lines if kind in self._usuals else ()
        lines = {n: self._routine(n) for n in numbers if self._book.patterns[n].section == Section.FINDINGS}
        return {number: line for number, line in lines.items() if line.topics}

    def _fit(self, kind: frozenset[int | None], at: int, outline: Outline, brief: Brief) -> float:
        """Naive Bayes: the log of how likely a report with the case's keywords and traits is to follow an outline."""
        beside, counts, score = self._outline_counts(kind, at), self.habits.counts, math.log(outline.reports)
        for keyword in beside.keys() | brief.present.keys():
            usual = (counts[keyword] + 1) / (self._book.reports + 2)
            own = (beside[keyword] + 8 * usual) / (outline.reports + 8)
            score += math.log(own / usual if keyword in brief.present else (1 - own) / (1 - usual))
        index, affinity = self._reader.vocabulary.index, self.habits.affinity
        return score + sum(affinity(f, outline.traits, beside[index(f.keyword)]) for f in brief.findings if f.holds)

    def _rejected_topics(
        self, kind: frozenset[int | None], step: Callable[[int], Step], brief: Brief
    ) -> dict[str, float]:
        """A keyword that was rejected by itself gets its line."""
        topics: dict[str, float] = {}
        for keyword in self._singled_out(brief):
            line = next(filter(None, (step(number).line for number in self._denying(kind, keyword))), None)
            topics |= dict.fromkeys(line.topics if line else (), 1.0)
        return topics

    def _lines_denying(self, kind: frozenset[int | None], keyword: int) -> list[int]:
        """The numbers of the routine lines that assert its absence, and that can stand alone."""
        return [
            number
            for number, line in self._routine_of(kind).items()
            if not line.leans
            and self.habits.backs(self._reader.sentence(line.text), self._book.patterns[number], keyword)
        ]

    def _singled_out(self, brief: Brief) -> list[int]:
        """With the rest normal, or every keyword answered, the usual report says what there is to say."""
        findings = self._reader.vocabulary.findings
        is_whole = brief.rest_normal or all(k in brief.rejected or k in brief.present for k in findings)
        return (
            []
            if is_whole and (brief.rest_normal or len(findings) > 8)
            else sorted(brief.rejected.intersection(findings))
        )

    def _backers(self, line: Line) -> frozenset[int]:
        pattern = self._book.patterns[line.patterns[0]] if line.patterns else Pattern(line.text, Section.FINDINGS)
        return self.habits.backers(self._reader.sentence(line.text), pattern) if line.topics else frozenset()

    def _denials(self, brief: Brief, is_caption: bool) -> dict[int, str]:
        """A plain one for each rejected keyword, in case no line of the archive's answers it."""
        names, topics, found = self._reader.vocabulary.names, self._book.topics, {}
        told = {finding.keyword for finding in brief.findings}
        never_denies = self._book.reports >= HABIT and topics.keys().isdisjoint(names)
        for keyword in self._singled_out(brief):
            is_usual = names[keyword] in topics and topics[names[keyword]].reports >= SPOKEN_OF * self._book.reports
            if (is_usual or not (is_caption or self._book.showing or never_denies)) and names[keyword] not in told:
                found[keyword] = notes.note(Finding(names[keyword], Status.ABSENT), self.habits)
        return {keyword: text for keyword, text in found.items() if not self.check.faults(text, brief, whole=False)}

    def _impression(
        self, brief: Brief, layout: Layout, usual: Usual, template: Sequence[Pattern] | None, stating: Callable[[], str]
    ) -> str:
        """What the archive carries into impressions; or else that nothing is acute, as the outline's reports say it."""
        carried = [finding for finding in brief.findings if not self.habits.is_incidental(finding)]
        if not any(finding.holds for finding in carried):
            numbers = (*(layout.outline.conclusions if layout.outline else ()), *usual.lines)
            for pattern in template if template is not None else (self._book.patterns[n] for n in numbers):
                sentence = self._reader.sentence(pattern.text)
                is_conclusion = pattern.section == Section.IMPRESSION and (is_all_clear(sentence) or template)
                if is_conclusion and not sentence.excepts() and self.check.is_backed(sentence, pattern, brief):
                    return " ".join([*(self._lines.note(finding).text for finding in carried), pattern.text])
        return stating()

    def _stating(self, brief: Brief) -> str:
        """An impression of findings, the most serious first. Where none is one to carry, it has them all."""
        carried = [finding for finding in brief.findings if not self.habits.is_incidental(finding)]
        ranked = sorted(carried or brief.findings, key=self.habits.seriousness, reverse=True)
        covers = self._lines.covers(ranked, brief, Section.IMPRESSION)
        return next(" ".join(line.text for line in own) for own in covers if not any(line.unapproved for line in own))


def _has_impression(usual: Usual, template: Sequence[Pattern] | None) -> bool:
    return usual.has_impression or any(line.section == Section.IMPRESSION for line in template or ())


def _report(body: Sequence[str], impression: str, remarks: Sequence[str], is_headed: bool) -> str:
    """A comparison or a recommendation comes last. The findings keep their heading while no impression has a ground."""
    findings = " ".join(filter(None, body))
    if not impression:
        text = " ".join(filter(None, [findings, *remarks]))
        return f"FINDINGS: {text}" if text and is_headed else text
    return joined({Section.FINDINGS: findings, Section.IMPRESSION: " ".join([impression, *remarks])})
