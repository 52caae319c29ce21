"""How like the training set an image is. Learned vacuity does not notice a foreign image; this distance does."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from evidraft.images.encoder import Features

RIDGE = 0.1
FAMILIAR_SHARE = 0.97  # of held-out images
FEWEST_HELD_OUT = 20
HALF_TRUST = 1.2  # as a multiple of the limit
FADING = 12.0


class Familiarity(nn.Module):
    """Mahalanobis distance in the encoder's middle layers."""

    mean: Tensor
    whitening: Tensor
    limit: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("whitening", torch.zeros(width, width))
        self.register_buffer("limit", torch.zeros(()))

    def fit(self, training: Sequence[Features], held_out: Sequence[Features]) -> None:
        texture = self._stack(training).double()
        mean, spread = texture.mean(0), texture.std(0, correction=0) + 1e-3
        standard = (texture - mean) / spread
        covariance = standard.T @ standard / len(texture) + RIDGE * torch.eye(len(mean), device=mean.device)
        self.mean = mean.float()
        self.whitening = (torch.linalg.inv(torch.linalg.cholesky(covariance)).T / spread[:, None]).float().contiguous()
        if len(held_out) >= FEWEST_HELD_OUT:
            usual = self.distance(held_out)
        else:  # each training image's distance with itself left out (Sherman-Morrison)
            own, count = self.distance(training), len(training)
            usual = own / (1 - (own + 1) / count).clamp(min=1e-6)
        self.limit = usual.quantile(FAMILIAR_SHARE)

    def distance(self, views: Sequence[Features]) -> Tensor:
        return ((self._stack(views) - self.mean) @ self.whitening).square().sum(1)

    def strangeness(self, cases: Sequence[Sequence[Features]]) -> Tensor:
        """Per case, the distance of its strangest view as a multiple of the limit. Above 1 it is unfamiliar."""
        views = [view for case in cases for view in case]
        distances = iter(self.distance(views).tolist() if views else ())
        strangest = torch.tensor([max((next(distances) for _ in case), default=0.0) for case in cases])
        return strangest.to(self.limit) / self.limit.clamp(min=1e-6)

    def _stack(self, views: Sequence[Features]) -> Tensor:
        return torch.stack([view.texture for view in views]).to(self.mean)


def trust_in(strangeness: Tensor) -> Tensor:
    """The share of its belief that an image keeps: all of it, until it nears the limit."""
    return 1 / (1 + (strangeness / HALF_TRUST) ** FADING)
