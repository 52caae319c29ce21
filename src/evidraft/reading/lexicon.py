"""The wordings of each keyword, and where they occur in a run of words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from evidraft.reading import english
from evidraft.reading.tokens import Words, words_of
from evidraft.reading.vocabulary import Role, Vocabulary


@dataclass(frozen=True)
class Wording:
    """A phrase that states a keyword. A narrower one says more than the keyword does, so it is read, never written."""

    keyword: int
    words: Words
    narrower: bool = False


class Match(NamedTuple):
    wording: Wording
    start: int
    end: int


def natural_name(name: str) -> str:
    """An index heading in the order of speech: "Hernia, Hiatal" is "Hiatal Hernia"."""
    return " ".join(reversed(name.replace("_", " ").split(", ")))


@dataclass
class _Node:
    following: dict[str, "_Node"] = field(default_factory=dict)
    wording: Wording | None = None


class Lexicon:
    def __init__(self, vocabulary: Vocabulary, learned: Iterable[Wording] = ()) -> None:
        self.vocabulary = vocabulary
        self.learned = tuple(learned)
        # "normal" is said of single organs in any report, so that tag has no wording.
        worded = [(i, keyword) for i, keyword in enumerate(vocabulary) if vocabulary.roles[i] != Role.NORMAL]
        stated = [
            *(Wording(i, words_of(natural_name(keyword.name))) for i, keyword in worded),
            *(Wording(i, words_of(term)) for i, keyword in worded for term in (keyword.name, *keyword.synonyms)),
            *(Wording(i, words_of(term), narrower=True) for i, keyword in worded for term in keyword.implied_by),
            *(Wording(i, ("bilaterally",)) for i, keyword in worded if words_of(keyword.name) == ("bilateral",)),
            *self.learned,
        ]
        stated = [wording for wording in stated if wording.words]
        self.wordings: list[Wording] = []
        self._root = _Node()
        for wording in (*stated, *map(_in_other_number, stated)):  # of two claims to a phrase, the earlier wins
            self._add(wording)

    def find(self, words: Sequence[str]) -> list[Match]:
        """The longest matches, from left to right."""
        matches, start = [], 0
        while start < len(words):
            match = self._longest(words, start)
            if match:
                matches.append(match)
            start = match.end if match else start + 1
        return matches

    def _add(self, wording: Wording) -> None:
        node = self._root
        for word in wording.words:
            node = node.following.setdefault(word, _Node())
        if node.wording is None:
            node.wording = wording
            self.wordings.append(wording)

    def _longest(self, words: Sequence[str], start: int) -> Match | None:
        node, best = self._root, None
        for at in range(start, len(words)):
            if words[at] in node.following:
                node = node.following[words[at]]
                best = Match(node.wording, start, at + 1) if node.wording else best
            elif at == start or not _may_interrupt(words[at]):
                break
        return best


def _may_interrupt(word: str) -> bool:
    """ "The heart is mildly enlarged" and "the heart is not enlarged" both hold "heart is enlarged"."""
    return word == "not" or (word.endswith("ly") and word in english.GRADES | english.HEDGES) or word == "again"


def _in_other_number(wording: Wording) -> Wording:
    *modifiers, head = wording.words
    if len(head) < 3 or english.is_adjective(head):
        return wording
    return replace(
        wording, words=(*modifiers, english.singular(head) if english.is_plural(head) else english.plural(head))
    )
