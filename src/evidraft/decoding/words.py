"""The decoder's vocabulary."""

import re
from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from evidraft.reading.language import english
from evidraft.reading.language.tokens import words_of
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.mining.corpus import TaggedText, shared_words

START, END, UNKNOWN = range(3)
_SPECIAL = ("<start>", "<end>", "<unknown>")
MOST_WORDS = 10_000


def learn_words(reports: Iterable[TaggedText], lexicon: Lexicon) -> tuple[str, ...]:
    """The keywords' words, and those that enough patients share for none to be a name or a history."""
    shared = shared_words(reports)
    of_keywords = (word for wording in lexicon.wordings if not wording.narrower for word in words_of(wording.phrase))
    known = (word for word in list(shared)[:MOST_WORDS] if not english.is_placeholder(word))
    return tuple(dict.fromkeys([*_SPECIAL, *known, *of_keywords]))


class WordList:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self._ids = {word: i for i, word in enumerate(words)}

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.words[i] for i in ids]


def prose(words: Sequence[str], spelling: Mapping[str, str]) -> str:
    """The decoder's own words as a text. `spelling` has those that are not written in lower case."""
    text = re.sub(r" (?=[.,;:?!)/%])|(?<=[(/]) ", "", " ".join(spelling.get(word, word) for word in words))
    return re.sub(r"(^|[.?!] )(\w)", lambda start: start[1] + start[2].upper(), text)


def padded(texts: Sequence[Sequence[int]]) -> Tensor:
    """[texts, longest], filled with END."""
    longest = max(map(len, texts))
    return torch.tensor([[*text, *[END] * (longest - len(text))] for text in texts])
