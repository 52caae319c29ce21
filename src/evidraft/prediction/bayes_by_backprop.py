"""Gaussian noise on weights, with a learned spread: Bayes by Backprop (Blundell et al., ICML 2015)."""

import math
from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

FIRST_SPREAD = 0.3  # as a share of the prior's


class NoisyWeight(nn.Module):
    """A draw from the posterior in training mode, and else its mean. The prior is N(0, 1 / inputs)."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.prior = layer.in_features**-0.5
        self.log_spread = nn.Parameter(torch.full_like(layer.weight, math.log(FIRST_SPREAD)))  # over the prior's

    def forward(self, mean: Tensor) -> Tensor:
        return mean + self.prior * self.log_spread.exp() * torch.randn_like(mean) if self.training else mean

    def divergence(self, mean: Tensor) -> Tensor:
        """KL[posterior || prior]."""
        return (((2 * self.log_spread).exp() + (mean / self.prior).square() - 1) / 2 - self.log_spread).sum()


def make_noisy(layers: Iterable[nn.Linear]) -> None:
    for layer in layers:
        parametrize.register_parametrization(layer, "weight", NoisyWeight(layer))


def divergence(network: nn.Module) -> Tensor | float:
    """What the network's noisy weights add to the loss of the whole training set. With none it is zero."""
    noisy = (own for own in network.modules() if isinstance(own, parametrize.ParametrizationList))
    return sum(cast(NoisyWeight, own[0]).divergence(own.original) for own in noisy)
