"""From signed reports to a phrasebook."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import fmean

from evidraft.drafting.phrasebook.book import (
    CLIPPED,
    END,
    Meaning,
    Number,
    Pattern,
    Phrasebook,
    Usage,
)
from evidraft.drafting.phrasebook.cuts import Cut, with_slots
from evidraft.drafting.phrasebook.reuse import Cutter, Key
from evidraft.drafting.phrasebook.usages import Use, count_traits, learn_places, learn_showing, learn_usages, uses_in
from evidraft.drafting.phrasebook.usuals import body_of, keywords_beside, learn_topics, learn_usuals
from evidraft.reading.language import english
from evidraft.reading.mining.corpus import TaggedText, even_sample
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Role
from evidraft.settings import MIN_PATIENTS

TRUE = 0.7  # of a sentence's reports must have the keywords that a learned wording in it is read to state


@dataclass
class _Seen:
    """All the uses of one sentence."""

    uses: list[Use] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)
    is_sequel: bool = False


def learn_phrasebook(reports: Sequence[TaggedText], reader: Reader) -> Phrasebook:
    archive = [uses for report in even_sample(reports) if (uses := uses_in(report, reader))]
    usages = learn_usages(archive, reader)
    cutter, seen = Cutter(archive, reader, usages), defaultdict[Key, _Seen](_Seen)
    keys: list[list[Key | None]] = []
    for uses in archive:
        keys.append([])
        for before, use in pairwise([None, *uses]):
            assert use
            found = cutter.cut(use, before)
            keys[-1].append(found and found[0])
            if use.is_drafted:
                continue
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
    patterns = tuple(_pattern(key, kept[key], following[at], nouns, usages, reader) for key, at in numbers.items())
    covered = [
        frozenset().union(*(cutter.topics(use.sentence) for use in _attested(uses, run)))
        for uses, run in zip(archive, runs, strict=True)
    ]
    topics = learn_topics(archive, covered, reader)
    book = Phrasebook(len(archive), reader.lexicon.learned, patterns, following[None], usages, topics)
    usuals = learn_usuals(archive, runs, covered, book, reader)
    return replace(book, usuals=usuals, places=learn_places(archive), showing=learn_showing(archive, reader))


def _attested(uses: Sequence[Use], run: Sequence[int | None]) -> list[Use]:
    """A report's findings, without the notes that a model wrote where the archive had no sentence."""
    return [use for use, number in zip(body_of(uses), run, strict=False) if number is not None or not use.is_drafted]


def _is_fit(key: Key, seen: _Seen, reader: Reader) -> bool:
    keywords = set(map(reader.vocabulary.index, key[2]))
    is_named = not any(mention.wording.learned for mention in seen.uses[0].sentence.mentions)
    is_true = is_named or fmean(keywords <= use.report.keywords for use in seen.uses) >= TRUE
    return is_true and len({use.report.patient for use in seen.uses}) >= MIN_PATIENTS


def _following(
    archive: Sequence[Sequence[Use]], runs: Sequence[Sequence[int | None]]
) -> defaultdict[int | None, dict[int, int]]:
    """What comes after each pattern in the findings, and under None what comes first."""
    pairs = Counter[tuple[int | None, int]]()
    for uses, run in zip(archive, runs, strict=True):
        body = [*run[: len(body_of(uses))], END]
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
    key: Key,
    seen: _Seen,
    following: dict[int, int],
    nouns: dict[tuple[str, str], Number],
    usages: dict[str, Usage],
    reader: Reader,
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
        traits=count_traits(([own] for own in seen.uses), usages),
        grades={name: word for (name, word), _ in reversed(grades.most_common()) if name.endswith("adverb")},
        beside=keywords_beside((own.report for own in seen.uses), reader),
        followed_by=following,
    )
