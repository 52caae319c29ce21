"""The ways to measure doubt that section 5.4 compares, and the questions that each of them asks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from evidraft.drafting.model import Model, Query
from evidraft.experiments.plan import Strategy
from evidraft.learning.feedback import Doubt, query_score
from evidraft.prediction.bayes_by_backprop import NoisyWeight
from evidraft.prediction.network import KeywordNetwork
from evidraft.prediction.predictor import Opinions
from evidraft.settings import QUESTIONS, Settings

DRAWS = 10


def vacuity(model: Model, queries: Sequence[Query], opinions: Opinions) -> Tensor:
    """Vanilla evidential learning (Sensoy et al., 2018) knows no dissonance."""
    return opinions.vacuity


def spread(noise: type[nn.Module], model: Model, queries: Sequence[Query], opinions: Opinions) -> Tensor:
    """Twice the standard deviation of the probability, with these layers in training mode. It is at most 1."""
    look = model.look(queries)
    layers = nn.ModuleList(layer for layer in model.predictor.modules() if isinstance(layer, noise)).train()
    draws = torch.stack([model.consider(queries, look)[1].probability for _ in range(DRAWS)])
    layers.eval()
    return 2 * draws.std(0, correction=0)


_DOUBTS: dict[Strategy, Doubt] = {
    Strategy.VANILLA: vacuity,
    Strategy.DROPOUT: partial(
        spread, KeywordNetwork
    ),  # whole, since in evaluation mode a transformer skips its dropout
    Strategy.BAYES: partial(spread, NoisyWeight),
}


def doubt_of(strategy: Strategy) -> Doubt:
    """`random` weighs its guesses as the product does, so that the two differ in their questions alone."""
    return _DOUBTS.get(strategy, query_score)


def settings_for(strategy: Strategy, settings: Settings) -> Settings:
    """Only Bayes by Backprop needs a network of its own."""
    if strategy != Strategy.BAYES:
        return settings
    return replace(settings, keyword_network=replace(settings.keyword_network, noisy_weights=True))


def ask(strategy: Strategy, model: Model, queries: Sequence[Query], most: int | None) -> list[list[int]]:
    """Each case's questions, best first. Chance comes from torch's generator.

    With no `most`, every strategy asks as many as a workspace would, and the evidential one asks the very same.
    """
    _, opinions = model.consider(queries)
    worthwhile = model.predictor.worthwhile(opinions)
    if most is None and strategy == Strategy.EVIDENTIAL:
        return worthwhile
    if strategy == Strategy.RANDOM:
        unanswered = (row.nonzero().flatten() for row in ~opinions.settled.cpu())
        ranked = [own[torch.randperm(len(own))].tolist() for own in unanswered]
    else:
        doubted = replace(opinions, query_score=doubt_of(strategy)(model, queries, opinions))
        ranked = model.predictor.questions(doubted, most or QUESTIONS)
    return [own[: most or len(paying)] for own, paying in zip(ranked, worthwhile, strict=True)]
