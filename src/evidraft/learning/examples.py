"""A case as training and evaluation see it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from evidraft.images.encoder import Features
from evidraft.reading.mining.corpus import TaggedText

PATIENT_DAMPING = 0.7  # ten images of one patient teach far less than one image each of ten
MOST_VIEWS = 4096  # more do not change the features' principal components
IMPLYING_PATIENTS = 30  # with no exception among so many, the next will agree 97 times in 100
BY_CHANCE = 1e-4


@dataclass(frozen=True)
class Unchosen:
    """A draft that was offered beside the one that was signed."""

    text: str
    uncertainty: tuple[float, ...]  # of each word, as it was offered


@dataclass(frozen=True)
class Example:
    patient: str
    views: Sequence[Features]
    keywords: frozenset[int]
    caption: str | None
    unknown: frozenset[int] = frozenset()  # keywords that nobody has labelled; the model's guess may stand in
    undecided: frozenset[int] = frozenset()  # keywords on which the reviewer could not tell; nothing stands in
    drafted: frozenset[str] = frozenset()  # the caption's sentences that a model wrote
    is_vouched: bool = True  # it was imported, or a person wrote its text
    signed: float = 0.0  # seconds since 1970
    unchosen: tuple[Unchosen, ...] = ()  # only the paper's study learns from them


def some_views(examples: Sequence[Example]) -> list[Features]:
    """All their views or, of a large archive, an even sample: few enough to hold in memory."""
    places = [(example.views, at) for example in examples for at in range(len(example.views))]
    return [views[at] for views, at in places[:: len(places) // MOST_VIEWS + 1]]


def reports_of(examples: Sequence[Example]) -> list[TaggedText]:
    return [TaggedText(e.patient, e.caption, e.keywords, e.drafted) for e in examples if e.caption]


def labels_of(examples: Sequence[Example], keywords: int) -> Tensor:
    """[examples, keywords] booleans."""
    return mask_of([example.keywords for example in examples], keywords)


def known_of(examples: Sequence[Example], keywords: int) -> Tensor:
    """[examples, keywords] booleans: where `labels_of` is a label, and not merely the lack of one."""
    return ~mask_of([example.unknown | example.undecided for example in examples], keywords)


def mask_of(members: Sequence[frozenset[int]], keywords: int) -> Tensor:
    mask = torch.zeros(len(members), keywords, dtype=torch.bool)
    for row, own in enumerate(members):
        mask[row, list(own)] = True
    return mask


def weights_of(examples: Sequence[Example]) -> Tensor:
    """Each example's share of the loss; their mean is one."""
    cases = Counter(example.patient for example in examples)
    weights = torch.tensor([cases[example.patient] ** -PATIENT_DAMPING for example in examples])
    return weights / weights.mean()


def prevalence_of(labels: Tensor, trust: Tensor, weights: Tensor) -> Tensor:
    holding, missing = weights.new_zeros(2, labels.shape[1])
    for own_labels, own_trust, own in zip(*(part.split(4096) for part in (labels, trust, weights)), strict=True):
        holding += own @ (own_labels * own_trust.float())
        missing += own @ (1 - own_trust.float())
    return (holding + 0.5) / (len(labels) + 1 - missing)


def implications_of(examples: Sequence[Example]) -> list[tuple[int, int]]:
    """Pairs of which the first keyword never came without the second, and too often for that to be chance."""
    companions, patients = dict[int, frozenset[int]](), defaultdict[int, set[str]](set)
    for example in examples:
        for keyword in example.keywords:
            companions[keyword] = companions.get(keyword, example.keywords) & example.keywords
            patients[keyword].add(example.patient)
    everyone = len({example.patient for example in examples})
    return [
        (first, second)
        for first, own in sorted(companions.items())
        for second in sorted(own - {first})
        if len(patients[first]) >= IMPLYING_PATIENTS
        and (len(patients[second]) / everyone) ** len(patients[first]) < BY_CHANCE
    ]
