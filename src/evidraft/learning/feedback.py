"""A reviewer's feedback as supervision, with the model's own guesses where there is none (Eq. 16)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from evidraft.drafting.model import Model, Query
from evidraft.keywords.answers import Answers
from evidraft.keywords.lexicon import Lexicon
from evidraft.keywords.mentions import read, stated_keywords
from evidraft.keywords.vocabulary import Role
from evidraft.learning.examples import Example, known_of, labels_of, mask_of
from evidraft.progress import batches

REPORTED_ROLES = (Role.FINDING, Role.ANATOMY, Role.SIDE)  # a signed report names these if they hold


class Targets(NamedTuple):
    """ỹ of Eq. 16, as a class and its weight, each [cases, keywords]."""

    labels: Tensor
    weights: Tensor


@dataclass(frozen=True)
class Labels:
    holds: frozenset[int]
    unknown: frozenset[int]
    undecided: frozenset[int]


def feedback_targets(labels: Tensor, has_feedback: Tensor, guess: Tensor, uncertainty: Tensor, share: float) -> Targets:
    """ỹ (Eq. 16): feedback with weight 1, and otherwise the guess with weight 1 - unc. The paper's `share` is 1."""
    return Targets(torch.where(has_feedback, labels, guess), torch.where(has_feedback, 1.0, share * (1 - uncertainty)))


def labels_from(answers: Answers, unsure: frozenset[int], text: str | None, lexicon: Lexicon) -> Labels:
    """What answers and a signed text say together. Where they contradict each other, neither counts."""
    vocabulary = lexicon.vocabulary
    mentions = [mention for sentence in read(text or "", lexicon) for mention in sentence.mentions]
    stated = {mention.keyword for mention in mentions if mention.affirmed}
    yes, no = {*answers.yes, *stated}, {*answers.no, *({mention.keyword for mention in mentions} - stated)}
    undecided = (yes & no) | unsure
    holds = yes - undecided
    no |= {rival for group in vocabulary.exclusive_groups if holds.intersection(group) for rival in group}
    if text:
        no.update(vocabulary.with_role(*REPORTED_ROLES))
    unknown = set(range(len(vocabulary))) - holds - no - undecided
    return Labels(frozenset(holds), frozenset(unknown), frozenset(undecided))


class Guesses:
    """What a model, told each example's labels, makes of the keywords that have none."""

    def __init__(self, model: Model, examples: Sequence[Example]) -> None:
        count, device = len(model.vocabulary), model.device
        self._labels, self._known = labels_of(examples, count).to(device), known_of(examples, count).to(device)
        self._guess, self._uncertainty = torch.zeros_like(self._labels), torch.ones_like(self._labels).float()
        for rows in batches([row for row, example in enumerate(examples) if example.unknown], 128):
            _, opinions = model.consider([_told(model, examples[row]) for row in rows])
            self._guess[list(rows)], self._uncertainty[list(rows)] = opinions.predicted, opinions.query_score
        self._uncertainty[mask_of([example.undecided for example in examples], count).to(device)] = 1.0

    def targets(self, share: float) -> Targets:
        return feedback_targets(self._labels, self._known, self._guess, self._uncertainty, share)


def unchosen_drafts(examples: Sequence[Example], lexicon: Lexicon, share: float) -> list[tuple[Example, list[float]]]:
    """The drafts that were not picked, each word weighted as in Eq. 16. One that the report proved wrong is dropped."""
    weighted = []
    for example in examples if share else ():
        for draft in example.unchosen:
            if draft.uncertainty and stated_keywords(draft.text, lexicon) <= example.keywords:
                weights = [share * (1 - uncertainty) for uncertainty in draft.uncertainty]
                weighted.append((replace(example, caption=draft.text), [*weights, weights[-1]]))  # and its end
    return weighted


def _told(model: Model, example: Example) -> Query:
    known = set(range(len(model.vocabulary))) - example.unknown - example.undecided
    return Query("", example.views if model.description.encoder else (), Answers.from_truth(example.keywords, known))
