"""The frozen pretrained encoder that turns pictures into features."""

import math
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from evidraft.device import best_device, fastest_precision, tuned_for_inference
from evidraft.images.encoder.identity import EncoderId
from evidraft.images.encoder.layout import OPEN_CLIP
from evidraft.images.encoder.towers import OpenClipTower, TransformersTower, refusing

__all__ = ["GRID", "Encoder", "EncoderId", "Features"]

GRID = 4  # patches are averaged down to GRID x GRID image tokens
BATCH = 8
MOST_PIXELS = BATCH * 518**2  # in a batch: every layer's output is held, 0.5 GB an image with MedGemma's 896 px


class Features(NamedTuple):
    """What the encoder makes of one view."""

    summary: Tensor  # [width] the last layer, pooled
    texture: Tensor  # [width] two middle layers, pooled; these tell kinds of image apart far better than the last
    grid: Tensor  # [GRID * GRID, width]


class Encoder:
    """Loads its weights on first use, so that work on cached features never pays for them."""

    def __init__(self, identity: EncoderId) -> None:
        self.identity = identity
        self._device = best_device()
        self._precision = fastest_precision(self._device)
        self._lock = threading.Lock()  # several threads resize, and the first of them loads

    def resize(self, picture: Image.Image) -> Tensor:
        """[3, side, side] bytes. The whole picture is kept: the usual centre crop would cut off lung bases."""
        with self._lock:
            side = self._tower.side
        small = picture.resize((side, side), Image.Resampling.BICUBIC).convert("RGB")
        return torch.from_numpy(np.array(small)).permute(2, 0, 1)

    @torch.no_grad()
    def encode(self, resized: Sequence[Tensor]) -> list[Features]:
        size = min(BATCH, MOST_PIXELS // self._tower.side**2) or 1
        return [view for batch in torch.stack(list(resized)).split(size) for view in self._encode(batch)]

    def _encode(self, batch: Tensor) -> list[Features]:
        tower = self._tower
        mean, std = (torch.tensor(own).view(-1, 1, 1) for own in (tower.mean, tower.std))
        with refusing(self.identity.name):  # some towers need more than pixels
            layers, last, pooled = tower(((batch / 255 - mean) / std).to(self._device, self._precision))
        last = _patches(last)
        texture = [_patches(layers[(len(layers) - 1) * quarters // 4]).mean((2, 3)) for quarters in (2, 3)]
        summary = [last.mean((2, 3))]
        if pooled is not None:
            summary.append(pooled.flatten(1).float())
        grid = adaptive_avg_pool2d(last, GRID).flatten(2).mT
        parts = (part.to("cpu", torch.bfloat16) for part in (torch.cat(summary, 1), torch.cat(texture, 1), grid))
        return [
            Features(*(part.clone(memory_format=torch.contiguous_format) for part in view))
            for view in zip(*parts, strict=True)
        ]

    @cached_property
    def _tower(self) -> OpenClipTower | TransformersTower:
        checkpoint = self.identity.checkpoint()
        kind = OpenClipTower if checkpoint.part == OPEN_CLIP else TransformersTower
        with refusing(self.identity.name):
            tower = kind(checkpoint, self._precision)
        tuned_for_inference(tower.to(self._device))
        return tower


def _patches(layer: Tensor) -> Tensor:
    """[batch, width, side, side], from a convolutional map or from tokens that start with class and register tokens."""
    if layer.ndim == 4:
        return layer.float()
    side = math.isqrt(layer.shape[1])
    return layer[:, -side * side :].float().mT.unflatten(2, (side, side))
