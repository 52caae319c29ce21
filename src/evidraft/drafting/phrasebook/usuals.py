"""Each kind of study's usual report: the topics that it covers, and the runs of sentences that it follows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations

from evidraft.drafting.phrasebook.book import (
    Outline,
    Phrasebook,
    Topic,
    Usual,
)
from evidraft.drafting.phrasebook.usages import Use, count_traits
from evidraft.reading.mining.corpus import TaggedText, count_patients
from evidraft.reading.reader import Reader
from evidraft.reading.sections import Section
from evidraft.reading.vocabulary import Role
from evidraft.settings import MIN_PATIENTS

MOST_OUTLINES, MOST_LINES = 60, 300  # of a kind of study
WHOLE = 0.6  # of a report's sentences must be patterns, for them to be an outline
ALIKE = 0.3  # of the patterns in a report or an outline are in both, where the report follows it
ONE_KIND = 0.8  # of the reports are of one kind, where its usual report will do for a study of unknown kind


def learn_topics(
    archive: Sequence[Sequence[Use]], covered: Sequence[frozenset[str]], reader: Reader
) -> dict[str, Topic]:
    reports = defaultdict[str, list[TaggedText]](list)
    for uses, own in zip(archive, covered, strict=True):
        for topic in own:
            reports[topic].append(uses[0].report)
    shared = count_patients((report.patient, topic) for topic in sorted(reports) for report in reports[topic])
    return {topic: Topic(len(reports[topic]), keywords_beside(reports[topic], reader)) for topic in shared}


def learn_usuals(
    archive: Sequence[Sequence[Use]],
    runs: Sequence[Sequence[int | None]],
    covered: Sequence[frozenset[str]],
    book: Phrasebook,
    reader: Reader,
) -> tuple[Usual, ...]:
    names, roles = reader.vocabulary.names, reader.vocabulary.roles
    members = defaultdict[tuple[str, ...], list[int]](list)
    for number, uses in enumerate(archive):
        kind = (names[k] for k in sorted(uses[0].report.keywords) if roles[k] in (Role.MODALITY, Role.REGION))
        members[tuple(kind)].append(number)
    largest = max(members.values(), key=len, default=[])
    if len(largest) >= ONE_KIND * len(archive):
        members[()] = largest
    return tuple(
        _usual(kind, [archive[n] for n in own], [runs[n] for n in own], [covered[n] for n in own], book, reader)
        for kind, own in members.items()
        if len({archive[n][0].report.patient for n in own}) >= MIN_PATIENTS
    )


def avoids(together: int, expected: float) -> bool:
    """Whether two things meet far more rarely than chance would have them."""
    return expected >= 4 and together <= 0.15 * expected


def body_of(uses: Sequence[Use]) -> list[Use]:
    return [use for use in uses if use.statement.section == Section.FINDINGS]


def keywords_beside(reports: Iterable[TaggedText], reader: Reader) -> dict[str, int]:
    counts = Counter(keyword for report in reports for keyword in report.keywords)
    return {reader.vocabulary.names[keyword]: count for keyword, count in sorted(counts.items())}


def _usual(
    kind: tuple[str, ...],
    archive: Sequence[Sequence[Use]],
    runs: Sequence[Sequence[int | None]],
    covered: Sequence[frozenset[str]],
    book: Phrasebook,
    reader: Reader,
) -> Usual:
    reports = [uses[0].report for uses in archive]
    lines = count_patients((r.patient, n) for r, run in zip(reports, runs, strict=True) for n in run if n is not None)
    counts, shares = Counter(topic for own in covered for topic in own if topic in book.topics), {}
    for name, _ in sorted(counts.most_common(MOST_OUTLINES)):
        topic = book.topics[name]
        expected = {keyword: topic.reports * usage.reports / book.reports for keyword, usage in book.usages.items()}
        displacing = {reader.vocabulary.index(k) for k in expected if avoids(topic.beside.get(k, 0), expected[k])}
        free = [
            name in own for report, own in zip(reports, covered, strict=True) if displacing.isdisjoint(report.keywords)
        ]
        shares[name] = round(sum(free) / (len(free) + 2), 3)
    together = Counter(pair for own in covered for pair in combinations(sorted(own.intersection(shares)), 2))
    apart = (p for p in combinations(shares, 2) if avoids(together[p], counts[p[0]] * counts[p[1]] / len(archive)))
    concluded = sum(0 < len(body_of(uses)) < len(uses) for uses in archive)
    routine = tuple(number for number in lines if not book.patterns[number].meanings)[:MOST_LINES]
    return Usual(
        kind,
        len(archive),
        _outlines(archive, runs, book, reader),
        routine,
        shares,
        tuple(apart),
        2 * concluded >= len(archive),
    )


def _outlines(
    archive: Sequence[Sequence[Use]], runs: Sequence[Sequence[int | None]], book: Phrasebook, reader: Reader
) -> tuple[Outline, ...]:
    bodies = [run[: len(body_of(uses))] for uses, run in zip(archive, runs, strict=True)]
    known = [tuple(dict.fromkeys(number for number in body if number is not None)) for body in bodies]
    whole = (
        (uses[0].report.patient, run)
        for uses, run, body in zip(archive, known, bodies, strict=True)
        if run and len(run) >= WHOLE * len(body)
    )
    shared = {run: frozenset(run) for run in list(count_patients(whole))[:MOST_OUTLINES]}

    @cache
    def nearest(run: tuple[int, ...]) -> tuple[int, ...]:
        likeness = {other: len(own.intersection(run)) / len(own.union(run)) for other, own in shared.items()}
        return (
            run
            if run in shared
            else max((o for o in shared if likeness[o] >= ALIKE), key=likeness.__getitem__, default=())
        )

    members = defaultdict[tuple[int, ...], list[int]](list)
    for number, run in enumerate(known):
        members[nearest(run)].append(number)
    outlines = []
    for run in shared:
        used = Counter(n for number in members[run] for n in set(runs[number]) if n is not None).most_common()
        worded = {n: count for n, count in used if book.patterns[n].meanings and count > 1}
        closing = (
            n for n, _ in used if not book.patterns[n].meanings and book.patterns[n].section == Section.IMPRESSION
        )
        beside = keywords_beside((archive[number][0].report for number in members[run]), reader)
        traits = count_traits((body_of(archive[number]) for number in members[run]), book.usages)
        outlines.append(Outline(run, len(members[run]), beside, worded, tuple(closing)[:3], traits))
    return tuple(outlines)
