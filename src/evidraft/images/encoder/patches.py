"""A view's features patch by patch, at four bits a number."""

from typing import NamedTuple

import torch
from torch import Tensor

LEVELS = 16


class Patches(NamedTuple):
    """Each channel is rounded within its own range in this view, which moves it by about a tenth of its spread."""

    codes: Tensor  # [side, side, width / 2] bytes: the first half of the channels above the second
    least: Tensor  # [width]
    step: Tensor  # [width]

    @classmethod
    def from_map(cls, features: Tensor) -> Patches:
        """`features` is [side, side, width]. An odd width gets one more channel, of zeros."""
        features = torch.nn.functional.pad(features, (0, features.shape[2] % 2))
        least, most = features.flatten(0, 1).aminmax(dim=0)
        step = (most - least) / (LEVELS - 1)
        high, low = ((features - least) / step.clamp(min=1e-12)).round().byte().chunk(2, -1)
        return cls((high * LEVELS + low).contiguous(), least, step)

    def levels(self) -> Tensor:
        """[..., side, side, width] from 0 to 15. The features are `least + step * levels`."""
        return torch.cat([self.codes >> 4, self.codes & (LEVELS - 1)], -1)
