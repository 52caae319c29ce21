"""From signed reports to a phrasebook."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations, pairwise
from statistics import fmean

from evidraft.drafting.phrasebook.book import (
    CLIPPED,
    END,
    Meaning,
    Number,
    Outline,
    Pattern,
    Phrasebook,
    Topic,
    Usage,
    Usual,
)
from evidraft.drafting.phrasebook.routine import has_particulars, topics_of
from evidraft.drafting.phrasebook.slots import Cut, clips, cut_out, with_slots
from evidraft.drafting.phrasebook.usages import Use, implied_words, learn_places, learn_showing, learn_usages, uses_in
from evidraft.findings import Finding, Status
from evidraft.reading.corpus import TaggedText, count_patients
from evidraft.reading.language import english
from evidraft.reading.lexicon import key_for
from evidraft.reading.parsing.sentence import Sentence, described
from evidraft.reading.parsing.tagging import Kind
from evidraft.reading.reader import Reader
from evidraft.reading.sections import Section
from evidraft.reading.vocabulary import Role
from evidraft.settings import MIN_PATIENTS

MOST_REPORTS = 20_000  # an even sample of more gives the same book
MOST_OUTLINES, MOST_LINES = 60, 300  # of a kind of study
ROUTINE = 0.3  # of the reports with no finding hold a sentence that is routine, whatever its words
WHOLE = 0.6  # of a report's sentences must be patterns, for them to be an outline
ALIKE = 0.3  # of the patterns in a report or an outline are in both, where the report follows it
TRUE = 0.7  # of a sentence's reports must have the keywords that it is read to state
ONE_KIND = 0.8  # of the reports are of one kind, where its usual report will do for a study of unknown kind
# They tie a sentence to its report, or grade a finding in a way that no attribute records.
_UNFIT = english.word_set(
    """significant very somewhat relatively still now more less most associated underlying overlying overall only
    particularly predominantly mostly primarily mainly especially some i we lateral frontal"""
)

Key = tuple[Section, str, tuple[str, ...]]  # a skeleton in lower case, and the keywords that it states


@dataclass
class _Seen:
    """All the uses of one sentence."""

    uses: list[Use] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)
    is_sequel: bool = False


def learn_phrasebook(reports: Sequence[TaggedText], reader: Reader) -> Phrasebook:
    reports = reports[:: len(reports) // MOST_REPORTS + 1]
    archive = [uses for report in reports if (uses := uses_in(report, reader))]
    usages = learn_usages(archive, reader)
    cutter, seen = _Cutter(archive, reader, usages), defaultdict[Key, _Seen](_Seen)
    keys: list[list[Key | None]] = []
    for uses in archive:
        keys.append([])
        for before, use in pairwise([None, *uses]):
            assert use
            found = cutter.cut(use, before)
            keys[-1].append(found and found[0])
            if found:
                own = seen[found[0]]
                own.uses.append(use)
                own.cuts.append(found[1])
                own.is_sequel = use.statement.is_sequel
            for key, cut, clipped in cutter.clips(use):
                if not found or key != found[0]:
                    seen[key].uses.append(clipped)
                    seen[key].cuts.append(replace(cut, filling=CLIPPED))
    kept = {key: own for key, own in seen.items() if _is_fit(key, own, reader)}
    numbers = {key: at for at, key in enumerate(sorted(kept, key=lambda key: (-len(kept[key].uses), key)))}
    runs = [[numbers.get(key) if key else None for key in own] for own in keys]
    following = _following(archive, runs)
    nouns = _number_of_nouns(seen.values())
    patterns = tuple(_pattern(key, kept[key], following[at], nouns, reader) for key, at in numbers.items())
    covered = [frozenset().union(*map(cutter.topics, (use.sentence for use in _body(uses)))) for uses in archive]
    topics = _topics(archive, covered, reader)
    book = Phrasebook(len(archive), reader.lexicon.learned, patterns, following[None], usages, topics)
    usuals = _usuals(archive, runs, covered, book, reader)
    return replace(book, usuals=usuals, places=learn_places(archive), showing=learn_showing(archive, reader))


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


class _Cutter:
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


def _body(uses: Sequence[Use]) -> list[Use]:
    return [use for use in uses if use.statement.section == Section.FINDINGS]


def _is_fit(key: Key, seen: _Seen, reader: Reader) -> bool:
    keywords = set(map(reader.vocabulary.index, key[2]))
    is_true = fmean(keywords <= use.report.keywords for use in seen.uses) >= TRUE
    return is_true and len({use.report.patient for use in seen.uses}) >= MIN_PATIENTS


def _beside(reports: Iterable[TaggedText], reader: Reader) -> dict[str, int]:
    counts = Counter(keyword for report in reports for keyword in report.keywords)
    return {reader.vocabulary.names[keyword]: count for keyword, count in sorted(counts.items())}


def _following(
    archive: Sequence[Sequence[Use]], runs: Sequence[Sequence[int | None]]
) -> defaultdict[int | None, dict[int, int]]:
    """What comes after each pattern in the findings, and under None what comes first."""
    pairs = Counter[tuple[int | None, int]]()
    for uses, run in zip(archive, runs, strict=True):
        body = [*run[: len(_body(uses))], END]
        pairs.update((None, first) for first in body[:1] if first is not None)
        pairs.update((one, other) for one, other in pairwise(body) if one is not None and other is not None)
    following = defaultdict[int | None, dict[int, int]](dict)
    for (one, other), count in pairs.items():
        following[one] |= {other: count} if count > 1 else {}
    return following


def _number_of_nouns(seen: Iterable[_Seen]) -> dict[tuple[str, str], Number]:
    """By a keyword and its noun as written."""
    uses, counted = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for cut in (cut for own in seen for cut in own.cuts):
        for finding, noun in zip(cut.fixed, cut.nouns, strict=True):
            uses[finding.keyword, noun] += 1
            counted[finding.keyword, noun] += any(cut.skeleton[:at].lower().endswith(" a ") for at, _ in cut.optional)
    numbers = {}
    for keyword, noun in uses:
        one, many = uses[keyword, english.singular(noun)], uses[keyword, english.plural(noun)]
        if english.is_plural(noun):
            numbers[keyword, noun] = Number.ALWAYS_PLURAL if many >= 3 * one and many >= 10 else Number.MANY
        elif noun and (many >= 0.1 * one or counted[keyword, noun] >= 0.1 * one) and noun not in ("change", "disease"):
            numbers[keyword, noun] = Number.ONE
    return numbers


def _pattern(
    key: Key, seen: _Seen, following: dict[int, int], nouns: dict[tuple[str, str], Number], reader: Reader
) -> Pattern:
    forms = Counter(cut.skeleton for cut in seen.cuts)
    skeleton = max(forms, key=lambda form: (not form.isupper(), forms[form]))
    cut, use = next(pair for pair in zip(seen.cuts, seen.uses, strict=True) if pair[0].skeleton == skeleton)
    held = [m for m in use.sentence.mentions if m.finding.holds and reader.vocabulary.roles[m.keyword] == Role.FINDING]
    wordings = [mention.wording.phrase for mention in held] or [""] * len(cut.fixed)
    grades = Counter(item for own in seen.cuts for item in own.grades.items())
    organs = Counter(organ for own in seen.uses for organ in own.organs)
    return Pattern(
        text=with_slots(skeleton, {slot for own in seen.cuts for slot in own.optional}),
        section=key[0],
        meanings=tuple(
            Meaning(finding, wording, nouns.get((finding.keyword, noun), Number.MASS))
            for finding, wording, noun in zip(cut.fixed, wordings, cut.nouns, strict=True)
        ),
        is_sequel=seen.is_sequel,
        organs=tuple(sorted(organ for organ, count in organs.items() if count >= 0.8 * len(seen.uses))),
        reports=len(seen.uses),
        place=round(fmean(own.place for own in seen.uses), 3),
        fillings=dict(Counter(own.filling for own in seen.cuts)),
        grades={name: word for (name, word), _ in reversed(grades.most_common()) if name.endswith("adverb")},
        beside=_beside((own.report for own in seen.uses), reader),
        followed_by=following,
    )


def _topics(archive: Sequence[Sequence[Use]], covered: Sequence[frozenset[str]], reader: Reader) -> dict[str, Topic]:
    reports = defaultdict[str, list[TaggedText]](list)
    for uses, own in zip(archive, covered, strict=True):
        for topic in own:
            reports[topic].append(uses[0].report)
    shared = count_patients((report.patient, topic) for topic in sorted(reports) for report in reports[topic])
    return {topic: Topic(len(reports[topic]), _beside(reports[topic], reader)) for topic in shared}


def avoids(together: int, expected: float) -> bool:
    """Whether two things meet far more rarely than chance would have them."""
    return expected >= 4 and together <= 0.15 * expected


def _usuals(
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
    concluded = sum(0 < len(_body(uses)) < len(uses) for uses in archive)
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
    bodies = [run[: len(_body(uses))] for uses, run in zip(archive, runs, strict=True)]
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
        beside = _beside((archive[number][0].report for number in members[run]), reader)
        outlines.append(Outline(run, len(members[run]), beside, worded, tuple(closing)[:3]))
    return tuple(outlines)
