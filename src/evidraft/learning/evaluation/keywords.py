"""A model's keywords against the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from evidraft.learning import metrics


@dataclass(frozen=True)
class KeywordFigures:
    map: float
    f1: float
    f1_after_answers: float


@dataclass(frozen=True)
class KeywordScore:
    """With no answers. A figure that the cases cannot give is None."""

    keyword: str
    labelled: int  # cases in which it is known to hold or not to
    holds: int
    found: int
    missed: int
    false_alarms: int
    precision: float | None
    recall: float | None
    auroc: float | None


@dataclass(frozen=True)
class Predictions:
    """Arrays of [cases, keywords], but for `unfamiliar`."""

    truth: np.ndarray
    scored: np.ndarray  # the case has an image, and the keyword a label
    probability: np.ndarray
    predicted: np.ndarray
    answered: np.ndarray  # confirmed or predicted, once the questions are answered
    unfamiliar: np.ndarray  # [cases]

    def figures(self) -> KeywordFigures:
        f1, after = (
            metrics.micro_f1(own[self.scored], self.truth[self.scored]) for own in (self.predicted, self.answered)
        )
        return KeywordFigures(metrics.mean_average_precision(self.probability, self.truth, self.scored), f1, after)

    def calibration(self) -> metrics.Calibration:
        return metrics.calibration(self.probability[self.scored], self.truth[self.scored])

    def by_keyword(self, names: Sequence[str]) -> list[KeywordScore]:
        """The one with most errors first."""
        scores = [_score(name, *self._column(keyword)) for keyword, name in enumerate(names)]
        return sorted(
            (own for own in scores if own.labelled), key=lambda own: (-own.missed - own.false_alarms, -own.holds)
        )

    def _column(self, keyword: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = self.scored[:, keyword]
        return self.truth[rows, keyword], self.probability[rows, keyword], self.predicted[rows, keyword]


def _score(name: str, truth: np.ndarray, probability: np.ndarray, predicted: np.ndarray) -> KeywordScore:
    holds, claimed, found = (int(own.sum()) for own in (truth, predicted, truth & predicted))
    return KeywordScore(
        *(name, len(truth), holds, found, holds - found, claimed - found),
        precision=found / claimed if claimed else None,
        recall=found / holds if holds else None,
        auroc=float(roc_auc_score(truth, probability)) if 0 < holds < len(truth) else None,
    )
