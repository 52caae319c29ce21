"""95% intervals: over seeds, and paired over test patients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from evidraft.experiments.scoring import Outlook

RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float | None = None
    high: float | None = None


def over_seeds(values: Sequence[float]) -> Estimate:
    """Student's interval, which one seed does not give."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean)
    half = float(stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / len(values) ** 0.5)
    return Estimate(mean, mean - half, mean + half)


def over_resamples(values: np.ndarray) -> Estimate:
    """The percentile interval. The first value is that of the test set as it is."""
    low, high = np.quantile(values[1:], [0.025, 0.975]).tolist()
    return Estimate(float(values[0]), low, high)


def ratio(part: np.ndarray, whole: np.ndarray) -> Estimate | None:
    """A share of a gain means nothing where there is no gain, and has no bounds where there may be none."""
    if whole[0] <= 0:
        return None
    if np.quantile(whole[1:], 0.025) <= 0:
        return Estimate(float(part[0] / whole[0]))
    gains = whole > 0
    return over_resamples(part[gains] / whole[gains])


def patient_counts(test_sets: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """For each test set, [1 + RESAMPLES, cases]: how often each case's patient is drawn; in the first row, once.

    A patient who is in the test sets of two seeds is drawn for both at once.
    """
    patients, places = np.unique(np.concatenate(test_sets), return_inverse=True)
    drawn = np.random.default_rng(0).multinomial(len(patients), [1 / len(patients)] * len(patients), RESAMPLES)
    counts = np.vstack([np.ones(len(patients)), drawn])
    return np.split(counts[:, places], np.cumsum([len(own) for own in test_sets])[:-1], axis=1)


def weighted_f1(seen: Outlook, counts: np.ndarray) -> np.ndarray:
    hits, uses = (seen.predicted & seen.truth).sum(1), seen.predicted.sum(1) + seen.truth.sum(1)
    return 2 * (counts @ hits) / (counts @ uses).clip(min=1)


def weighted_map(seen: Outlook, counts: np.ndarray) -> np.ndarray:
    """For each row of counts, what scikit-learn gives with them as sample weights; all rows at once."""
    total, keywords = np.zeros(len(counts)), np.zeros(len(counts))
    for chance, holds in zip(seen.probability.T, seen.truth.T, strict=True):
        as_likely = chance[:, None] >= chance[holds]  # [cases, true cases]
        precision = (counts[:, holds] @ as_likely[holds]) / (counts @ as_likely).clip(min=1)
        drawn = counts[:, holds].sum(1)
        total += (counts[:, holds] * precision).sum(1) / drawn.clip(min=1)
        keywords += drawn > 0
    return total / keywords.clip(min=1)
