"""The one training loop."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from evidraft.images.views import Views
from evidraft.progress import track

BATCH = 32
FEWEST_STEPS = 300  # a small archive gets more epochs


class Rehearsal(NamedTuple):
    """An update's single pass."""

    rows: Tensor  # with repeats
    rate: float  # as a share of the learning rate from scratch


class Bookmark(NamedTuple):
    """How far a long run has come. Resumed from there, it ends with the weights of an uninterrupted one."""

    state: Mapping[str, Tensor]  # empty at the start
    keep: Callable[[dict[str, Tensor]], object]  # is given the state after each epoch


def optimise(
    module: nn.Module,
    loss: Callable[[Tensor], Tensor],
    lengths: Tensor,
    epochs: int,
    rate: float,
    label: str,
    rehearsal: Rehearsal | None = None,
) -> None:
    """Minimises `loss(rows)` for one of evidraft's own networks."""
    rows = torch.arange(len(lengths)) if rehearsal is None else rehearsal.rows
    lengths, per_epoch = lengths[rows], math.ceil(len(rows) / BATCH)
    epochs = max(epochs, min(math.ceil(FEWEST_STEPS / per_epoch), 4 * epochs))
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
    bookmark: Bookmark | None = None,
) -> None:
    """Minimises `loss(rows)`. Examples of like `lengths` share a batch, so that little of it is padding."""
    per_epoch = math.ceil(len(lengths) / batch_size)
    optimiser = torch.optim.AdamW(module.parameters(), rate, weight_decay=0.05, fused=True)
    done, steps = _resumed(module, optimiser, bookmark.state) if bookmark and bookmark.state else 0, epochs * per_epoch
    module.train()
    for step in track(range(done * per_epoch, steps), label):
        if not step % per_epoch:
            batches = (lengths * (1 + 0.3 * torch.rand(len(lengths)))).argsort().tensor_split(per_epoch)
            order = torch.randperm(per_epoch).tolist()
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / (0.1 * steps), 1 - step / steps)
        optimiser.zero_grad()
        loss(batches[order[step % per_epoch]]).backward()
        nn.utils.clip_grad_norm_(module.parameters(), 5.0)
        optimiser.step()
        if bookmark and not (step + 1) % per_epoch:
            bookmark.keep(_state(module, optimiser, (step + 1) // per_epoch))
    module.eval()


def _state(module: nn.Module, optimiser: torch.optim.Optimizer, epochs: int) -> dict[str, Tensor]:
    state = {"epochs": torch.tensor(epochs), "chance": torch.get_rng_state(), **module.state_dict(prefix="module.")}
    for name, weight in module.named_parameters():
        state |= {f"{kind} {name}": own for kind, own in optimiser.state.get(weight, {}).items()}
    return {name: own.contiguous() for name, own in state.items()}


def _resumed(module: nn.Module, optimiser: torch.optim.Optimizer, state: Mapping[str, Tensor]) -> int:
    module.load_state_dict({name: state[f"module.{name}"] for name in module.state_dict()})
    for name, weight in module.named_parameters():
        if f"step {name}" in state:  # the fused step needs its moments laid out in memory as the weight is
            moments = {k: torch.empty_like(weight).copy_(state[f"{k} {name}"]) for k in ("exp_avg", "exp_avg_sq")}
            optimiser.state[weight] = {"step": state[f"step {name}"].to(weight.device), **moments}
    torch.set_rng_state(state["chance"])
    return int(state["epochs"])


def perturbed(views: Views, noise: float) -> Views:
    """Features with noise added, which is what keeps the networks from learning the training images by heart."""
    seen = views.present.any(1, keepdim=True)
    summary = views.summary + noise * torch.randn_like(views.summary) * seen
    return replace(views, summary=summary, tokens=views.tokens + noise * torch.randn_like(views.tokens))
