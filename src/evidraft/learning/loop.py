"""The one training loop."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from evidraft.images.views import Views
from evidraft.progress import track
from evidraft.settings import Network

BATCH = 32
FEWEST_STEPS = 300  # a small archive gets more epochs


class Rehearsal(NamedTuple):
    """An update's single pass."""

    rows: Tensor  # with repeats
    rate: float  # as a share of the learning rate from scratch


def optimise(
    module: nn.Module,
    loss: Callable[[Tensor], Tensor],
    lengths: Tensor,
    size: Network,
    label: str,
    rehearsal: Rehearsal | None = None,
) -> None:
    """Minimises `loss(rows)` for one of evidraft's own networks."""
    rows = torch.arange(len(lengths)) if rehearsal is None else rehearsal.rows
    lengths, per_epoch = lengths[rows], math.ceil(len(rows) / BATCH)
    epochs, rate = max(size.epochs, min(math.ceil(FEWEST_STEPS / per_epoch), 4 * size.epochs)), size.learning_rate
    if rehearsal is not None:
        epochs, rate = 1, rate * rehearsal.rate
    descend(module, lambda places: loss(rows[places]), lengths, epochs, rate, label)


def descend(
    module: nn.Module,
    loss: Callable[[Tensor], Tensor],
    lengths: Tensor,
    epochs: int,
    rate: float,
    label: str,
    batch_size: int = BATCH,
) -> None:
    """Minimises `loss(rows)`. Examples of like `lengths` share a batch, so that little of it is padding."""
    per_epoch = math.ceil(len(lengths) / batch_size)
    optimiser = torch.optim.AdamW(module.parameters(), rate, weight_decay=0.05, fused=True)
    steps = epochs * per_epoch
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.1 * steps), 1 - step / steps)
    )
    module.train()
    for _ in track(range(epochs), label):
        batches = (lengths * (1 + 0.3 * torch.rand(len(lengths)))).argsort().tensor_split(per_epoch)
        for batch in torch.randperm(per_epoch).tolist():
            optimiser.zero_grad()
            loss(batches[batch]).backward()
            nn.utils.clip_grad_norm_(module.parameters(), 5.0)
            optimiser.step()
            schedule.step()
    module.eval()


def perturbed(views: Views, noise: float) -> Views:
    """Features with noise added, which is what keeps the networks from learning the training images by heart."""
    seen = views.present.any(1, keepdim=True)
    summary = views.summary + noise * torch.randn_like(views.summary) * seen
    return replace(views, summary=summary, tokens=views.tokens + noise * torch.randn_like(views.tokens))
