"""The views of a batch of cases, compressed to what the networks see."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from evidraft.images.encoder import GRID, Features

SUMMARY_WIDTH = 512
TOKEN_WIDTH = 64
TOKENS = GRID * GRID
WHITENING = 0.4  # 0 keeps the principal components' sizes, 1 makes them equal


@dataclass(frozen=True)
class Views:
    summary: Tensor  # [cases, SUMMARY_WIDTH] the mean over a case's views; zero for text alone
    tokens: Tensor  # [cases, views, TOKENS, TOKEN_WIDTH]
    present: Tensor  # [cases, views] false for padding
    sight: Tensor | None = None  # [cases, keywords, 2] what attention to the patches adds to the log evidence

    def __len__(self) -> int:
        return len(self.summary)

    def select(self, rows: Tensor | slice) -> Views:
        present = self.present[rows]
        most = int(present.sum(1).max())
        sight = None if self.sight is None else self.sight[rows]
        return Views(self.summary[rows], self.tokens[rows, :most], present[:, :most], sight)

    @property
    def token_mask(self) -> Tensor:
        return self.present.repeat_interleave(TOKENS, dim=1)


class Components(nn.Module):
    """Standardises features and keeps their leading principal components."""

    mean: Tensor
    axes: Tensor

    def __init__(self, width: int, kept: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("axes", torch.zeros(width, kept))

    def fit(self, features: Tensor) -> None:
        self.mean, spread = features.mean(0), features.std(0, correction=0) + 1e-3
        standard = (features - self.mean) / spread
        kept = min(self.axes.shape[1], *standard.shape)
        _, sizes, axes = torch.svd_lowrank(standard, q=kept)
        axes = axes * (sizes + 1e-2 * sizes[0] + 1e-6) ** -WHITENING
        scale = (standard @ axes).square().sum(1).mean().div(self.axes.shape[1]).sqrt().clamp(min=1e-6)
        self.axes[:, :kept] = axes / spread[:, None] / scale

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) @ self.axes


class Compressor(nn.Module):
    """From the encoder's features to Views. It is fitted once and not trained."""

    def __init__(self, summary_width: int, texture_width: int, grid_width: int) -> None:
        super().__init__()
        self.summary = Components(summary_width + texture_width, SUMMARY_WIDTH)
        self.tokens = Components(grid_width, TOKEN_WIDTH)

    def fit(self, views: Sequence[Features]) -> None:
        summary, grid = self._stack(views)
        self.summary.fit(summary)
        self.tokens.fit(grid.flatten(0, 1))

    def forward(self, cases: Sequence[Sequence[Features]]) -> Views:
        counts, device = [len(views) for views in cases], self.summary.mean.device
        if not any(counts):
            shapes = (len(cases), SUMMARY_WIDTH), (len(cases), 0, TOKENS, TOKEN_WIDTH), (len(cases), 0)
            summary, tokens, present = (torch.zeros(shape, device=device) for shape in shapes)
            return Views(summary, tokens, present.bool())
        summary, grid = self._stack([view for views in cases for view in views])
        summary = pad_sequence(list(self.summary(summary).split(counts)), batch_first=True)
        tokens = pad_sequence(list(self.tokens(grid).split(counts)), batch_first=True)
        count = torch.tensor(counts, device=device)[:, None]
        return Views(summary.sum(1) / count.clamp(min=1), tokens, torch.arange(max(counts), device=device) < count)

    def _stack(self, views: Sequence[Features]) -> tuple[Tensor, Tensor]:
        summary, texture, grid = (
            torch.stack(part).to(self.summary.mean) for part in list(zip(*views, strict=True))[:3]
        )
        return torch.cat([summary, texture], 1), grid
