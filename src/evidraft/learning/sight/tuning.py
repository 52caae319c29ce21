"""Tuning a pretrained image network on the archive's own pictures."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from evidraft.device import fastest_precision, image_device
from evidraft.images.augmenting import augmented
from evidraft.images.encoder import patch_map, standardised
from evidraft.images.encoder.towers import TransformersTower
from evidraft.learning.loop import Bookmark, descend
from evidraft.learning.sight.attending import Objective, some_of

BATCH = 16
RATE = 1.5e-4
GAIN = 5.0  # new weights must move faster than pretrained ones
PEAK = 0.2  # what a channel's strongest patch counts, beside the mean of all
MOST_VIEWS = 4  # of a case in one step
FROZEN_SHARE = 0.015  # of the weights: the first layers find edges in any picture, and would take a third of the time


class _Head(nn.Module):
    """It serves the tuning alone, and pools: attention that is still random teaches the network too little."""

    def __init__(self, keywords: int, width: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(width, affine=False)
        self.weight = nn.Parameter(torch.zeros(width, keywords))

    def forward(self, patches: Tensor, counts: list[int]) -> Tensor:
        """[cases, keywords] from [views, width, side, side]."""
        pooled = torch.stack([own.mean((0, 2, 3)) + PEAK * own.amax((0, 2, 3)) for own in patches.split(counts)])
        return GAIN * self.norm(pooled) @ self.weight


def tune(
    tower: TransformersTower,
    pictures: Tensor,
    cases: Sequence[Sequence[int]],
    objective: Objective,
    epochs: int,
    bookmark: Bookmark,
) -> None:
    """`pictures` is [views, 3, side, side] bytes, and each of the objective's cases names its own."""
    device, weights = image_device(), list(tower.parameters())
    precision, total = fastest_precision(device), sum(weight.numel() for weight in weights)
    for weight, reached in zip(weights, accumulate(weight.numel() for weight in weights), strict=True):
        weight.requires_grad_(reached > FROZEN_SHARE * total)
    norms = (layer for layer in tower.modules() if isinstance(layer, nn.BatchNorm2d))
    frozen = nn.ModuleList(norm for norm in norms if not norm.weight.requires_grad)
    with torch.no_grad():
        width = patch_map(tower(pictures[:1].float()).last).shape[1]
    head = _Head(len(objective.keywords), width)
    both = nn.ModuleList([tower.to(memory_format=torch.channels_last), head]).to(device)

    def loss(rows: Tensor) -> Tensor:
        frozen.eval()
        shown = [some_of(cases[row], MOST_VIEWS) for row in rows]
        pixels = standardised(augmented(pictures[[at for own in shown for at in own]].to(device)), tower)
        with torch.autocast(device.type, torch.bfloat16, enabled=precision == torch.bfloat16):
            patches = patch_map(tower(pixels).last)
        return objective.loss(head(patches, list(map(len, shown))), rows)

    descend(both, loss, torch.ones(len(cases)), epochs, RATE, "Tuning the image network", BATCH, bookmark)
