"""Signed reports as material to learn wording from, and the rule that keeps one patient's words from another."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from evidraft.reading.language.tokens import words_of
from evidraft.settings import MIN_PATIENTS

MOST_REPORTS = 20_000  # that are held in their parsed form
_PLACEHOLDER = re.compile(
    r"\W*(n/?a|none|null|nan|tbd|todo|test|x+|(no )?(caption|description|report)( available)?"
    r"|see (above|below|\w+ image)|(figure|fig|image|slide)\W*\d*\w?"
    r"|(replace|insert|enter|type|add)( \w+){0,3} (description|caption|text)\b.*)\W*",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class TaggedText:
    patient: str
    text: str
    keywords: frozenset[int] = frozenset()
    drafted: frozenset[str] = frozenset()  # its sentences that a model wrote, which are no evidence for their wording


def is_placeholder_caption(text: str) -> bool:
    """A caption that someone typed to get past a form: "1", "replace this description"."""
    return not re.search(r"[^\W\d_]{2}", text) or bool(_PLACEHOLDER.fullmatch(text))


def even_sample(reports: Sequence[TaggedText]) -> Sequence[TaggedText]:
    """All of them or, of a large archive, few enough to bound the time and memory of learning its wording."""
    return reports[:: len(reports) // MOST_REPORTS + 1]


def count_patients[T: Hashable](uses: Iterable[tuple[str, T]], at_least: int = MIN_PATIENTS) -> dict[T, int]:
    """From (patient, thing) pairs, the things that enough patients share, with their number, commonest first."""
    patients: defaultdict[T, set[str]] = defaultdict(set)
    for patient, thing in uses:
        patients[thing].add(patient)
    return _commonest(((thing, len(users)) for thing, users in patients.items()), at_least)


def shared_words(reports: Iterable[TaggedText]) -> dict[str, int]:
    """`count_patients` of their words, a patient at a time: every word's patients would far outweigh the texts."""
    texts, counts = defaultdict[str, list[str]](list), Counter[str]()
    for report in reports:
        texts[report.patient].append(report.text)
        for word in words_of(report.text):
            counts.setdefault(word, 0)  # of words that are equally common, the first to occur leads
    for own in texts.values():
        counts.update({word for text in own for word in words_of(text)})
    return _commonest(counts.items(), MIN_PATIENTS)


def _commonest[T: Hashable](counts: Iterable[tuple[T, int]], at_least: int) -> dict[T, int]:
    return dict(sorted((count for count in counts if count[1] >= at_least), key=lambda count: -count[1]))
