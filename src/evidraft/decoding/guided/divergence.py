"""The variant of DMMCS that is weighted by histogram divergence (HD)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from evidraft.decoding.guided.mcs import affirmed_words, mentions_of, tag_key, tag_lists

DIGITS = 3  # of an MCS
UNKNOWN = 0.5  # the HD that leaves α as it is
LEAST = 0.01  # at an HD of zero the model's own score would have no weight at all


def kolmogorov_smirnov(one: Sequence[float], other: Sequence[float]) -> float:
    """The largest gap between two samples' cumulative distributions."""
    steps = [*one, *other]
    below = [np.searchsorted(np.sort(sample), steps, side="right") / len(sample) for sample in (one, other)]
    return float(np.abs(below[0] - below[1]).max())


class HistogramDivergence:
    """Compares each tag's MCS in the training captions with its MCS in the captions that have been written so far."""

    def __init__(self, training: Mapping[str, Sequence[float]], embedding: str) -> None:
        self._training, self._embedding = training, embedding
        self._written: defaultdict[str, list[float]] = defaultdict(list)

    def record(self, captions: Sequence[str], tags: Sequence[Sequence[str]]) -> None:
        for key, mentions in mentions_of(list(map(affirmed_words, captions)), tags, self._embedding):
            self._written[key] += [round(mention.mcs, DIGITS) for mention in mentions]

    def of(self, tags: Sequence[str]) -> float:
        """HD: the mean Kolmogorov-Smirnov statistic of the tags that both kinds of caption have had."""
        known = [key for key in map(tag_key, tags) if key in self._training and key in self._written]
        return fmean([kolmogorov_smirnov(self._training[key], self._written[key]) for key in known] or [UNKNOWN])

    def alphas(self, tags: Sequence[Sequence[str]], alpha: float) -> list[float]:
        """For each prompt, the α that ranks texts as the weights α(1 - HD) and (1 - α)HD do."""
        divergences = (max(self.of(own), LEAST) for own in tag_lists(tags))
        return [alpha * (1 - hd) / (alpha * (1 - hd) + (1 - alpha) * hd) for hd in divergences]
