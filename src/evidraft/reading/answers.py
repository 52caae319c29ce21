"""A reviewer's answers: what is confirmed, with which qualifiers, and what is rejected."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from evidraft.errors import AnswerError
from evidraft.reading import english
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.mentions import stated_keywords
from evidraft.reading.tokens import words_of
from evidraft.reading.vocabulary import Role, Vocabulary

MAX_QUALIFIER_LENGTH = 100
_UNDOING = english.NEGATIONS | english.GONE | english.NORMAL | english.SENTENCE_ENDS | {"non", "negative"}
_given_wordings = lru_cache(maxsize=2)(Lexicon)  # thousands of keywords take a while to index


@dataclass(frozen=True)
class Answers:
    yes: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # keyword -> its qualifiers
    no: frozenset[int] = frozenset()
    unsure: frozenset[int] = frozenset()  # answered with "can't tell": neither asked again nor written

    @classmethod
    def from_text(cls, yes: Iterable[str], no: Iterable[str], vocabulary: Vocabulary) -> "Answers":
        """From keyword names, where a yes may carry qualifiers: "effusion: left, small, possible"."""
        confirmed: dict[int, tuple[str, ...]] = {}
        for answer in yes:
            keyword, qualifiers = _parse(answer, vocabulary)
            if confirmed.get(keyword) and qualifiers and set(confirmed[keyword]) != set(qualifiers):
                raise AnswerError(f"'{vocabulary.names[keyword]}' is confirmed twice, with different qualifiers")
            confirmed[keyword] = qualifiers or confirmed.get(keyword, ())
        answers = cls(confirmed, frozenset(map(vocabulary.index, no)))
        answers._refuse_contradictions(vocabulary)
        return answers

    @classmethod
    def from_truth(cls, truth: Iterable[int], asked: Iterable[int]) -> "Answers":
        """What a reviewer who knows the true keywords answers to these questions."""
        truth, asked = set(truth), set(asked)
        return cls(dict.fromkeys(sorted(asked & truth), ()), frozenset(asked - truth))

    def signs(self, count: int) -> list[int]:
        """For each of `count` keywords: 1 confirmed, -1 rejected, 0 unanswered."""
        return [(keyword in self.yes) - (keyword in self.no) for keyword in range(count)]

    def _refuse_contradictions(self, vocabulary: Vocabulary) -> None:
        names = vocabulary.names
        for keyword, qualifiers in self.yes.items():
            if keyword in self.no:
                raise AnswerError(f"'{names[keyword]}' is both confirmed and rejected")
            if qualifiers and self.no:
                for named in stated_keywords(". ".join(qualifiers), _given_wordings(vocabulary)) & self.no:
                    raise AnswerError(f"'{names[named]}' is rejected, and also in a qualifier of '{names[keyword]}'")
        for group in vocabulary.exclusive_groups:
            rivals = [f"'{names[keyword]}'" for keyword in group if keyword in self.yes]
            if len(rivals) > 1:
                raise AnswerError(f"{english.series(rivals)} exclude each other")


def _parse(answer: str, vocabulary: Vocabulary) -> tuple[int, tuple[str, ...]]:
    cuts = [len(answer), *(colon.start() for colon in reversed(list(re.finditer(":", answer))))]
    cut = next((cut for cut in cuts if vocabulary.get(answer[:cut]) is not None), cuts[-1])  # a name may hold a colon
    keyword = vocabulary.index(answer[:cut].strip())
    parts = re.split(r"(?<!\d),|,(?!\d)", answer[cut + 1 :])  # "1,5 cm" is one size
    qualifiers = tuple(
        dict.fromkeys(" ".join(part.split()).rstrip(".") for part in parts if words_of(part.strip(" .")))
    )
    if qualifiers and vocabulary.roles[keyword] not in (Role.FINDING, Role.ANATOMY):
        raise AnswerError(f"'{vocabulary.names[keyword]}' takes no qualifiers: only findings and sites do")
    for qualifier in qualifiers:
        if len(qualifier) > MAX_QUALIFIER_LENGTH or not _UNDOING.isdisjoint(words_of(qualifier)):
            raise AnswerError(f"'{qualifier[:40]}' is not a qualifier: give a side, site, size, grade or 'possible'")
    return keyword, qualifiers
