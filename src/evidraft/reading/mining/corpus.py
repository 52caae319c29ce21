"""Signed reports as material to learn wording from, and the rule that keeps one patient's words from another."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from evidraft.settings import MIN_PATIENTS

T = TypeVar("T", bound=Hashable)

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


def count_patients(uses: Iterable[tuple[str, T]], at_least: int = MIN_PATIENTS) -> dict[T, int]:
    """From (patient, thing) pairs, the things that enough patients share, with their number, commonest first."""
    patients: defaultdict[T, set[str]] = defaultdict(set)
    for patient, thing in uses:
        patients[thing].add(patient)
    counts = [(thing, len(users)) for thing, users in patients.items() if len(users) >= at_least]
    return dict(sorted(counts, key=lambda count: -count[1]))
