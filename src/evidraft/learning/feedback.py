"""A reviewer's feedback as supervision, with the model's own guesses where there is none (Eq. 16)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from evidraft import evidence as logic
from evidraft.drafting.model import Model, Query
from evidraft.drafting.results import Draft
from evidraft.learning.examples import Example, known_of, labels_of, mask_of
from evidraft.parallel import batches
from evidraft.prediction.predictor import Opinions
from evidraft.reading.answers import Answers
from evidraft.reading.reader import Reader

Doubt = Callable[[Model, Sequence[Query], Opinions], Tensor]  # unc of Eq. 16, [cases, keywords] from 0 to 1


class Targets(NamedTuple):
    """ỹ of Eq. 16, as a class and its weight, each [cases, keywords]."""

    labels: Tensor
    weights: Tensor


def query_score(model: Model, queries: Sequence[Query], opinions: Opinions) -> Tensor:
    """The product's doubt: KQF (Eq. 13)."""
    return opinions.query_score


def feedback_targets(labels: Tensor, has_feedback: Tensor, guess: Tensor, uncertainty: Tensor, share: float) -> Targets:
    """ỹ (Eq. 16): feedback with weight 1, and otherwise the guess with weight 1 - unc. The paper's `share` is 1."""
    return Targets(torch.where(has_feedback, labels, guess), torch.where(has_feedback, 1.0, share * (1 - uncertainty)))


def guessed_targets(model: Model, examples: Sequence[Example], share: float, doubt: Doubt = query_score) -> Targets:
    """The examples' labels and, for the keywords that have none, what the model makes of them when told the labels."""
    count, device = len(model.vocabulary), model.device
    labels, known = labels_of(examples, count).to(device), known_of(examples, count).to(device)
    weights = known.half()  # a large archive has hundreds of millions
    for batch in batches([row for row, example in enumerate(examples) if example.unknown], 128):
        rows, queries = list(batch), [_told(model, examples[row]) for row in batch]
        _, opinions = model.consider(queries)
        undecided = mask_of([examples[row].undecided for row in rows], count).to(device)
        uncertainty = doubt(model, queries, opinions).masked_fill(undecided, 1.0)
        own = feedback_targets(labels[rows], known[rows], opinions.predicted, uncertainty, share)
        labels[rows], weights[rows] = own.labels, own.weights.half()
    return Targets(labels, weights)


def unchosen_drafts(examples: Sequence[Example], reader: Reader, share: float) -> list[tuple[Example, list[float]]]:
    """The drafts that were not picked, each word weighted as in Eq. 16. One that the report proved wrong is dropped."""
    weighted = []
    for example in examples if share else ():
        for draft in example.unchosen:
            if draft.uncertainty and reader.stated(draft.text) <= example.keywords:
                weights = [share * (1 - uncertainty) for uncertainty in draft.uncertainty]
                weighted.append((replace(example, caption=draft.text), [*weights, weights[-1]]))  # and its end
    return weighted


def word_uncertainty(model: Model, draft: Draft) -> list[float]:
    """unc of Eq. 16 for each word: Eq. 13's blend of vacuity and dissonance."""
    figures = model.predictor.accuracy.new_tensor([[w.vacuity, w.dissonance] for w in draft.words]).view(-1, 2)
    blend = logic.keyword_query_score(figures[:, 0], figures[:, 1], float(model.predictor.accuracy))
    return blend.double().round(decimals=3).tolist()


def _told(model: Model, example: Example) -> Query:
    known = set(range(len(model.vocabulary))) - example.unknown - example.undecided
    return Query("", example.views if model.description.encoder else (), Answers.from_truth(example.keywords, known))
