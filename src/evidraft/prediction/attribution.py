"""Where in an image the evidence for a keyword comes from."""

from collections.abc import Sequence

import torch
from torch import Tensor

from evidraft.images.encoder import GRID, Features
from evidraft.prediction.network import ABSENT, PRESENT
from evidraft.prediction.predictor import KeywordPredictor


def attribution(predictor: KeywordPredictor, views: Sequence[Features], keyword: int, usual: Tensor) -> Tensor:
    """[views, GRID, GRID] from 0 to 1: how far each cell, as against its `usual` features, raises the keyword's odds.

    It is for a keyword that attends to no patches. Gradient times input: a cell acts as a token of the transformer,
    and through the pooled summary.
    """
    traced = [Features(_traced(view.summary), view.texture, _traced(view.grid)) for view in views]
    unanswered = torch.zeros(1, len(predictor.vocabulary), dtype=torch.long, device=predictor.scale.device)
    log_evidence = predictor.network.log_evidence(predictor.compressor([traced]), unanswered)[0, keyword]
    inputs = [part for view in traced for part in (view.summary, view.grid)]
    slopes = torch.autograd.grad(log_evidence[PRESENT] - log_evidence[ABSENT], inputs)
    grids = torch.stack(inputs[1::2]).detach()  # [views, cells, width]
    pooled = torch.stack(slopes[::2])[:, None, : grids.shape[2]] / grids.shape[1]
    raised = ((grids - usual) * (torch.stack(slopes[1::2]) + pooled)).sum(-1).relu()
    return (raised / raised.max().clamp(min=1e-9)).view(-1, GRID, GRID)


def _traced(part: Tensor) -> Tensor:
    return part.detach().float().requires_grad_()
