"""How much say each lens gets, and whether it pays at all, by the held-out patients."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor

from evidraft import evidence as logic
from evidraft.learning import metrics
from evidraft.learning.calibration import enough_of, is_telling
from evidraft.learning.examples import Example, known_of, labels_of
from evidraft.prediction.network import PRESENT
from evidraft.prediction.predictor import KeywordPredictor
from evidraft.reading.vocabulary import Role

MOST_SHARE = 0.8  # of all lenses together: the keyword network errs differently, which helps the rare keywords most
SHARES = [tenths / 10 for tenths in range(10)]
SCALES = (0.8, 1.0, 1.25)  # calibration comes later, and a mixture must not be chosen for being bold or modest
CAUTION = 10.0  # how hard the shares are drawn towards equal ones
LEAST_GAIN = 0.005  # of the log loss
CHANCE_GAIN = 2.0  # in nats over all held-out cases, which a useless lens may reach


@dataclass(frozen=True)
class Payoff:
    """What a lens does for the keywords that attend, beside the lenses that had not been dropped before it."""

    pays: bool
    map_without: float
    map_with: float


@dataclass(frozen=True)
class _Mixture:
    share: Tensor  # [keywords that attend, lenses]
    loss: float
    map: float


def mix(predictor: KeywordPredictor, held_out: Sequence[Example], optional: Collection[str] = ()) -> dict[str, Payoff]:
    """Sets the shares, one for each role. Of the `optional` lenses, those that do not pay are dropped."""
    sight = predictor.sight
    held_out = enough_of([example for example in held_out if example.views], len(predictor.vocabulary))
    if not (sight.lenses and sight.attends.any() and is_telling(held_out)):
        sight.share = sight.attends[:, None].expand_as(sight.share) / (1 + len(sight.lenses))
        for lens in optional:
            sight.drop(lens)
        return {}
    trial, kept, payoffs = _HeldOut(predictor, held_out), list(sight.lenses), {}
    best = trial.best(kept)
    for lens in optional:
        without = trial.best([own for own in kept if own != lens])
        pays = without.loss - best.loss > max(LEAST_GAIN * without.loss, CHANCE_GAIN)
        payoffs[lens] = Payoff(pays, without.map, best.map)
        if not pays:
            best, kept = without, [own for own in kept if own != lens]
    sight.share.zero_()[sight.attends] = best.share
    for lens in set(optional) - set(kept):
        sight.drop(lens)
    return payoffs


class _HeldOut:
    def __init__(self, predictor: KeywordPredictor, examples: Sequence[Example]) -> None:
        cases, count, attends = [e.views for e in examples], len(predictor.vocabulary), predictor.sight.attends
        plain, leans = predictor.leanings(predictor.compressor(cases), cases)
        self._plain, self._leans = plain[:, attends], leans[:, attends]
        self._truth, self._known = (
            own(examples, count).to(attends.device)[:, attends] for own in (labels_of, known_of)
        )
        self._roles = [predictor.vocabulary.roles[keyword] for keyword in attends.nonzero().flatten().tolist()]
        self._lenses = list(predictor.sight.lenses)

    def best(self, lenses: Collection[str]) -> _Mixture:
        choices = product(*(SHARES if lens in lenses else [0.0] for lens in self._lenses))
        grid = self._plain.new_tensor([shares for shares in choices if round(sum(shares), 1) <= MOST_SHARE])
        losses = torch.stack([self._losses(shares) for shares in grid])  # [grid, scales, keywords]
        caution = CAUTION * (grid - 1 / (1 + len(lenses))).square().sum(1)
        share, loss = grid.new_zeros(len(self._roles), len(self._lenses)), 0.0
        for role in Role:
            columns = [at for at, own in enumerate(self._roles) if own == role]
            own = losses[..., columns].sum(2).amin(1)
            share[columns], loss = grid[(own + caution).argmin()], loss + float(own[(own + caution).argmin()])
        probability = logic.probability(logic.to_evidence(self._mixed(share)))[..., PRESENT]
        arrays = (own.cpu().numpy() for own in (probability, self._truth, self._known))
        return _Mixture(share, loss, metrics.mean_average_precision(*arrays))

    def _mixed(self, share: Tensor) -> Tensor:
        return self._plain + (share[..., None] * self._leans).sum(2)

    def _losses(self, share: Tensor) -> Tensor:
        mixed, truth = self._mixed(share), self._truth.long()
        losses = (logic.negative_log_likelihood(logic.to_evidence(scale * mixed), truth) for scale in SCALES)
        return torch.stack([(own * self._known).sum(0) for own in losses])
