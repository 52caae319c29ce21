"""How well a text agrees with what the decoder would write (minimum Bayes risk over its samples)."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from evidraft.reading.tokens import Words, words_of

ORDERS = {1: 1, 2: 2, 3: 4, 4: 8}  # with their weights: each order matches about half as often as the last
RECALL_WEIGHT = 2.0  # β² of the F-measure


class Consensus:
    """The expected F-measure of a text's n-grams against the samples, built up one sentence at a time."""

    def __init__(self, samples: Sequence[Sequence[str]]) -> None:
        # (n-gram, k) -> the number of samples that hold it at least k times
        self._support = Counter(
            (gram, k)
            for sample in samples
            for gram, count in _grams(tuple(sample)).items()
            for k in range(1, count + 1)
        )
        self._usual_length = sum(map(len, samples)) / max(len(samples), 1)
        self.clear()

    def clear(self) -> None:
        self._written: Counter[Words] = Counter()
        self._matched = self._length = 0

    def gain(self, sentence: str) -> float:
        """How much the measure would rise with this sentence added."""
        length, grams = _sentence_grams(sentence)
        return self._measure(self._matched + self._matches(grams), self._length + length) - self._measure(
            self._matched, self._length
        )

    def add(self, sentence: str) -> None:
        length, grams = _sentence_grams(sentence)
        self._matched += self._matches(grams)
        self._length += length
        self._written.update(grams)

    def _matches(self, grams: Counter[Words]) -> int:
        support, written = self._support.get, self._written.get
        return sum(
            ORDERS[len(gram)] * support((gram, written(gram, 0) + k + 1), 0)
            for gram, count in grams.items()
            for k in range(count)
        )

    def _measure(self, matched: int, length: int) -> float:
        return matched / (length + RECALL_WEIGHT * self._usual_length + 1)


def _grams(words: Words) -> Counter[Words]:
    """Commas aside. A text follows a full stop, wherever it stands, so its first n-grams start with one."""
    words = (".", *(word for word in words if word != ","))
    return Counter(words[start : start + n] for n in ORDERS for start in range(n == 1, len(words) - n + 1))


@lru_cache(maxsize=20_000)
def _sentence_grams(sentence: str) -> tuple[int, Counter[Words]]:
    words = words_of(sentence)
    return len(words), _grams(words)
