"""Measures of keywords and of text. BLEU, ROUGE-L and CIDEr equal pycocoevalcap's on the same tokens."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from sacrebleu import BLEU
from sklearn.metrics import average_precision_score

from evidraft.reading.language.tokens import Words, words_of
from evidraft.reading.reader import Reader
from evidraft.reading.sections import asserting_text
from evidraft.reading.vocabulary import Role

ROUGE_BETA = 1.2
CIDER_SIGMA = 6.0
ORDERS = range(1, 5)


class F1(NamedTuple):
    micro: float
    macro: float  # over the labels that are true or claimed at least once


@dataclass(frozen=True)
class Calibration:
    """The means in each of ten equal bins of probability that holds any."""

    probability: list[float]
    observed: list[float]
    count: list[int]
    error: float  # the expected calibration error


def calibration(probability: np.ndarray, truth: np.ndarray) -> Calibration:
    chance, bins = probability.clip(0, 1), np.linspace(0, 1, 11)
    count, expected, observed = (np.histogram(chance, bins, weights=own)[0] for own in (None, chance, truth * 1.0))
    said, held = ((own[count > 0] / count[count > 0]).tolist() for own in (expected, observed))
    return Calibration(said, held, count[count > 0].tolist(), float(np.abs(expected - observed).sum() / len(chance)))


def micro_f1(predicted: np.ndarray, truth: np.ndarray) -> float:
    return float(2 * (predicted & truth).sum() / max(predicted.sum() + truth.sum(), 1))


def set_f1(claimed: Sequence[Collection[int]], true: Sequence[Collection[int]]) -> F1:
    hits = Counter(label for own, truth in zip(claimed, true, strict=True) for label in own if label in truth)
    uses = Counter(label for own in (*claimed, *true) for label in own)
    if not uses:
        return F1(0.0, 0.0)
    return F1(2 * hits.total() / uses.total(), fmean(2 * hits[label] / count for label, count in uses.items()))


def finding_f1(texts: Sequence[str], true: Sequence[Collection[int]], reader: Reader) -> F1:
    """The findings that the texts assert against the true ones. "No effusion" does not assert an effusion."""
    findings = set(reader.vocabulary.with_role(Role.FINDING))
    return set_f1([reader.stated(text) & findings for text in texts], [findings.intersection(own) for own in true])


def mean_average_precision(probability: np.ndarray, truth: np.ndarray, known: np.ndarray | None = None) -> float:
    """Over the keywords that hold at least once. Each is scored on the cases in which it is `known`."""
    known = np.ones_like(truth, bool) if known is None else known
    columns = [(known[:, k], k) for k in np.flatnonzero((truth & known).any(0))]
    return fmean([average_precision_score(truth[column], probability[column]) for column in columns] or [0])


def metric_tokens(text: str) -> Words:
    """Lower-case words and full stops."""
    return tuple(word for word in words_of(asserting_text(text)) if word[0].isalnum() or word == ".")


def bleu(texts: Sequence[Words], references: Sequence[Words]) -> list[float]:
    """Corpus BLEU-1 to BLEU-4."""
    scorer = BLEU(tokenize="none", smooth_method="none", force=True)
    found = scorer.corpus_score([" ".join(text) for text in texts], [[" ".join(text) for text in references]])
    return [found.bp * math.prod(p / 100 for p in found.precisions[:n]) ** (1 / n) for n in ORDERS]


def rouge_l(texts: Sequence[Words], references: Sequence[Words]) -> float:
    return fmean(
        (1 + ROUGE_BETA**2)
        * _longest_common_subsequence(text, reference)
        / (len(text) + ROUGE_BETA**2 * len(reference) or 1)
        for text, reference in zip(texts, references, strict=True)
    )


def cider(texts: Sequence[Words], references: Sequence[Words]) -> float:
    """CIDEr-D, with document frequencies from the references."""
    documents = Counter(gram for reference in references for n in ORDERS for gram in set(_grams(reference, n)))

    def tf_idf(words: Words, n: int) -> dict[Words, float]:
        return {
            gram: count * math.log(len(references) / max(documents[gram], 1))
            for gram, count in Counter(_grams(words, n)).items()
        }

    def similarity(text: Words, reference: Words, n: int) -> float:
        own, other = tf_idf(text, n), tf_idf(reference, n)
        clipped = sum(min(weight, other[gram]) * other[gram] for gram, weight in own.items() if gram in other)
        gap = len(_grams(text, 2)) - len(_grams(reference, 2))
        return (
            clipped
            / (math.hypot(*own.values()) * math.hypot(*other.values()) or 1)
            * math.exp(-(gap**2) / (2 * CIDER_SIGMA**2))
        )

    return 10 * fmean(
        similarity(text, reference, n) for text, reference in zip(texts, references, strict=True) for n in ORDERS
    )


def _grams(words: Words, n: int) -> list[Words]:
    return [words[start : start + n] for start in range(len(words) - n + 1)]


def _longest_common_subsequence(one: Words, other: Words) -> int:
    """Bit-parallel: each zero of `row` marks a step of the usual table."""
    places: Counter[str] = Counter()
    for at, word in enumerate(one):
        places[word] |= 1 << at
    row = ones = (1 << len(one)) - 1
    for word in other:
        matched = row & places[word]
        row = ((row + matched) | (row - matched)) & ones
    return len(one) - row.bit_count()
