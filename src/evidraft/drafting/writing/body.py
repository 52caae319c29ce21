"""The findings section: a usual report, in which each finding's sentence takes the place of the line it contradicts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from evidraft.drafting.phrasebook.book import END, Outline
from evidraft.drafting.phrasebook.habits import Habits
from evidraft.drafting.writing.lines import Cover, Line
from evidraft.reading.language import anatomy

USUAL_TOPIC = 0.6  # the share of reports from which a topic is covered, whichever outline is followed
COVERAGE = 2.0  # what covering a topic that every report covers is worth, in log probability
FLOW = 0.5  # the weight of how often one line follows the other
FAMILIAR = 2.0  # and of how often the outline's reports word a finding so
SMOOTHING = 3.0


@dataclass(frozen=True)
class Step:
    """A line of an outline. `line` is None where it cannot be written, and only marks a place."""

    line: Line | None
    keywords: frozenset[str] = frozenset()  # that it stated, or that it gives way to
    topics: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Layout:
    steps: Sequence[Step] = ()
    score: float = 0.0  # the log of how likely reports with these findings are to follow it
    spare: Sequence[Line] = ()  # routine lines that may be added
    topics: Mapping[str, float] = field(default_factory=dict)  # that are worth covering
    apart: frozenset[tuple[str, str]] = frozenset()
    outline: Outline | None = None


class Assembler:
    def __init__(self, habits: Habits) -> None:
        self._habits, self._book = habits, habits.book

    def assemble(self, layout: Layout, cover: Cover) -> tuple[list[Line], float] | None:
        """The lines in order, with their score. None where a finding's sentence would have nothing to lean on."""
        stated = frozenset().union(*(line.topics for line in cover))
        slots: list[list[Line]] = [[e.line] if e.line and not stated & e.topics else [] for e in layout.steps]
        waiting: list[Line] = []
        for line in sorted(cover, key=lambda line: line.place or 0):
            at = self._displaced(layout.steps, line)
            (waiting if at is None else slots[at]).append(line)
        lines = [line for slot in slots for line in slot]
        for line in waiting:
            self._insert(lines, line)
        lines = _standing(lines)
        self._complete(lines, layout)
        lines = _standing(_exceptions_last(lines))
        if not all(_has_support(lines, at) for at in range(len(lines))):
            return None
        covered = frozenset().union(*(line.topics for line in lines))
        coverage = COVERAGE * sum(layout.topics.get(topic, 0) for topic in covered)
        familiar = FAMILIAR * sum(self._familiarity(layout.outline, line) for line in cover)
        flow = sum(map(self._flow, [None, *lines], [*lines, None], strict=True))
        return lines, layout.score + sum(line.score for line in cover) + coverage + flow + familiar

    def _familiarity(self, outline: Outline | None, line: Line) -> float:
        """The log of how much likelier the outline's reports are to word its findings so than any report is."""
        if not (outline and line.patterns):
            return 0.0
        pattern, keyword = self._book.patterns[line.patterns[0]], line.findings[0].keyword
        usual = min(1.0, pattern.reports / (1 + self._habits.counts[self._habits.vocabulary.index(keyword)]))
        own = (outline.worded.get(line.patterns[0], 0) + SMOOTHING * usual) / (
            outline.beside.get(keyword, 0) + SMOOTHING
        )
        return math.log(own / usual)

    def _displaced(self, steps: Sequence[Step], line: Line) -> int | None:
        """The outline's line that stated one of its keywords, or the first that gave way to it."""
        keywords = {finding.keyword for finding in line.findings}
        return next((at for at, step in enumerate(steps) if not step.line and keywords & step.keywords), None)

    def _insert(self, lines: list[Line], line: Line) -> None:
        """With its organ, or else by its usual place between two organs. What is urgent or unknown leads."""
        gaps = list(pairwise([None, *lines, None]))
        # No line may come between a sentence and the one that leans on it, unless it is of that organ too.
        free = [at for at, (_, b) in enumerate(gaps) if not (b and b.leans and not b.organs & line.organs)]
        own = [at for at in free if _follows(gaps[at][0], line) or (not line.leans and _follows(gaps[at][1], line))]
        near = [at for at in free if any(_is_near(other, line) for other in gaps[at])]
        between = [at for at in free if not ((after := gaps[at][1]) and _follows(gaps[at][0], after))]
        fitting = own or [at for at in near if at in between] or between or free
        if line.excepts:
            fitting = [at for at in fitting if _has_support([*lines[:at], line], at)] or fitting
        seen = {at: self._count(gaps[at][0], line) + self._count(line, gaps[at][1]) for at in fitting}
        if not own and (line.place is None or any(map(self._habits.is_urgent, line.findings))):
            at = 0
        elif line.excepts and not line.findings:
            at = max((at for at in fitting if (before := gaps[at][0]) and before.findings), default=fitting[-1])
        elif any(seen.values()) and (own or not near):
            at = max(seen, key=seen.__getitem__)
        else:
            target = sum((other.place or 0) < (line.place or 1) for other in lines)
            at = min(fitting, key=lambda gap: abs(gap - target))
        lines.insert(at, line)

    def _complete(self, lines: list[Line], layout: Layout) -> None:
        """Adds routine lines for the wanted topics that nothing speaks of yet."""
        covered, spare = set().union(*(line.topics for line in lines)), list(layout.spare)
        wanted = wanted_topics(layout.steps, layout.topics)

        def gain(line: Line) -> float:
            worth = sum(wanted.get(topic, -0.15) for topic in line.topics)
            is_familiar = any(self._count(other, line) or self._count(line, other) for other in lines)
            reports = self._book.patterns[line.patterns[0]].reports if line.patterns else 1
            return worth + 0.1 * math.log(reports) + 0.2 * is_familiar

        while spare := [line for line in spare if _adds(line, covered, wanted, layout.apart)]:
            best = max(spare, key=gain)
            spare.remove(best)
            self._insert(lines, best)
            if _has_support(lines, lines.index(best)):
                covered |= best.topics
            else:
                lines.remove(best)

    def _count(self, one: Line | None, other: Line | None) -> int:
        """How often the archive has the other after the one. None is the section's start or end."""
        if (one and not one.patterns) or (other and not other.patterns):
            return 0
        following = self._book.patterns[one.patterns[-1]].followed_by if one else self._book.openers
        return following.get(other.patterns[0] if other else END, 0)

    def _flow(self, one: Line | None, other: Line | None) -> float:
        """How much likelier the other is after the one than after any line, as a log."""
        if (one and not one.patterns) or (other and not other.patterns):
            return 0.0
        patterns, reports = self._book.patterns, max(1, self._book.reports)
        before = patterns[one.patterns[-1]].reports if one else reports
        after = patterns[other.patterns[0]].reports if other else reports
        return FLOW * math.log(
            (self._count(one, other) + SMOOTHING * after / reports) / (min(before, after) + SMOOTHING) + 0.02
        )


def wanted_topics(steps: Sequence[Step], topics: Mapping[str, float]) -> dict[str, float]:
    """Those for which a routine line is added: the usual ones, and those of the lines that gave way."""
    usual = {topic: share for topic, share in topics.items() if share >= USUAL_TOPIC}
    return usual | {topic: USUAL_TOPIC for step in steps if not step.line for topic in step.topics}


def _adds(line: Line, covered: set[str], wanted: Mapping[str, float], apart: frozenset[tuple[str, str]]) -> bool:
    if line.topics & covered or line.topics.isdisjoint(wanted):
        return False
    return not any((min(a, b), max(a, b)) in apart for a in line.topics for b in covered)


def _follows(before: Line | None, line: Line) -> bool:
    return before is not None and bool(before.organs & line.organs)


def _is_near(other: Line | None, line: Line) -> bool:
    return other is not None and any(other.organs & own and line.organs & own for own in anatomy.SYSTEMS)


def _has_support(lines: Sequence[Line], at: int) -> bool:
    line = lines[at]
    if line.leans and not _follows(lines[at - 1] if at else None, line):
        return False
    if line.text.startswith("Specifically") and lines[at - 1].findings:
        return False
    earlier = [f for other in lines[:at] if other.organs & line.organs for f in other.findings if f.holds]
    # "The remaining parenchyma" needs a finding in one place; "otherwise clear" any.
    return not line.excepts or any(not line.findings or f.site or f.size for f in earlier)


def _standing(lines: Sequence[Line]) -> list[Line]:
    """Without the routine lines that have lost what they leaned on."""
    kept: list[Line] = []
    for line in lines:
        kept.append(line)
        if not line.findings and not _has_support(kept, len(kept) - 1):
            kept.pop()
    return kept


def _exceptions_last(lines: Sequence[Line]) -> list[Line]:
    """ "The lungs are otherwise clear" moves down to follow the last finding in the lungs."""
    moved = list(lines)
    for line in (line for line in lines if line.excepts and not line.findings):
        at = moved.index(line)
        found = [n for n, other in enumerate(moved) if other.findings and not other.leans and _follows(other, line)]
        moved.insert(max([at, *found]), moved.pop(at))
    return moved
