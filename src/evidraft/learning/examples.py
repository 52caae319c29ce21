"""A case as training and evaluation see it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from evidraft.images.encoder import Features
from evidraft.keywords.archive import Report

PATIENT_DAMPING = 0.7  # ten images of one patient teach far less than one image each of ten


@dataclass(frozen=True)
class Example:
    patient: str
    views: Sequence[Features]
    keywords: frozenset[int]
    caption: str | None


def reports_of(examples: Sequence[Example]) -> list[Report]:
    return [Report(example.patient, example.caption, example.keywords) for example in examples if example.caption]


def labels_of(examples: Sequence[Example], keywords: int) -> Tensor:
    """[examples, keywords] booleans."""
    labels = torch.zeros(len(examples), keywords, dtype=torch.bool)
    for row, example in enumerate(examples):
        labels[row, list(example.keywords)] = True
    return labels


def weights_of(examples: Sequence[Example]) -> Tensor:
    """Each example's share of the loss; their mean is one."""
    cases = Counter(example.patient for example in examples)
    weights = torch.tensor([cases[example.patient] ** -PATIENT_DAMPING for example in examples])
    return weights / weights.mean()
