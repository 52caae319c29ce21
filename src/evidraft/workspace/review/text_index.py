"""Finding the texts that hold some words, whole or in part, without reading them all."""

from array import array
from collections import defaultdict

import numpy as np

BLOCK = 256  # terms


class TextIndex:
    """An inverted index. A word without spaces is part of a text just where it is part of one of the text's terms.

    On common words SQLite's FTS5, with trigrams, takes 30 times as long.
    """

    def __init__(self) -> None:
        self._count = 0
        self._texts_with: dict[str, array[int]] = {}
        # A search's first keystroke would otherwise gather nearly every term.
        self._texts_with_character = defaultdict[str, "array[int]"](lambda: array("i"))
        self._blocks = [""]  # the terms, joined: one search rules out a whole block

    def add(self, text: str) -> int:
        """Gives the text's number. They count up from 0."""
        number, texts_with, text = self._count, self._texts_with, text.casefold()
        for character in set(text):
            self._texts_with_character[character].append(number)
        for term in set(text.split()):
            try:
                texts_with[term].append(number)
            except KeyError:
                texts_with[term] = array("i", [number])
                self._blocks[-1] += f" {term}"
                if len(texts_with) % BLOCK == 0:
                    self._blocks.append("")
        self._count += 1
        return number

    def matches(self, words: str) -> np.ndarray:
        """For each text, whether every word occurs in it, whatever the case."""
        matching = np.ones(self._count, bool)
        for word in set(words.casefold().split()):
            holding = np.zeros(self._count, bool)
            holding[np.frombuffer(b"".join(self._texts_holding(word)), np.intc)] = True
            matching &= holding
        return matching

    def _texts_holding(self, word: str) -> list[array[int]]:
        if len(word) == 1:
            return [self._texts_with_character.get(word, array("i"))]
        blocks = (block for block in self._blocks if word in block)
        return [self._texts_with[term] for block in blocks for term in block.split() if word in term]
