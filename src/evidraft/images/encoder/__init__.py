"""A pretrained image network, as it turns pictures into features."""

import math
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from evidraft.device import fastest_precision, image_device, is_attention_slow, tuned_for_inference
from evidraft.images.encoder.identity import EncoderId
from evidraft.images.encoder.layout import OPEN_CLIP
from evidraft.images.encoder.patches import Patches
from evidraft.images.encoder.towers import OpenClipTower, TransformersTower, refusing
from evidraft.parallel import batches

__all__ = ["GRID", "Encoder", "EncoderId", "Features", "patch_map", "resized", "standardised"]

GRID = 4  # patches are averaged down to GRID x GRID image tokens
BATCH = 8
MOST_PIXELS = BATCH * 518**2  # in a batch: every layer's output is held, 0.5 GB an image with MedGemma's 896 px
_LOADING = threading.Lock()  # several threads resize, and loading changes torch's default type for all of them


class Features(NamedTuple):
    """What the encoder makes of one view."""

    summary: Tensor  # [width] the last layer, pooled
    texture: Tensor  # [width] two middle layers, pooled; these tell kinds of image apart far better than the last
    grid: Tensor  # [GRID * GRID, width]
    patches: Mapping[str, Patches] = MappingProxyType({})  # by the key of each lens


class Encoder:
    """Loads its weights on first use, so that work on cached features never pays for them."""

    def __init__(self, identity: EncoderId) -> None:
        self.identity = identity
        self._device = image_device()
        self._precision = fastest_precision(self._device)

    def resize(self, picture: Image.Image) -> Tensor:
        with _LOADING:
            tower = self._tower
        return resized(picture, self.identity.side or tower.side)

    @torch.no_grad()
    def encode(self, pictures: Sequence[Tensor]) -> list[Features]:
        size = min(BATCH, MOST_PIXELS // pictures[0].shape[1] ** 2) or 1
        return [view for batch in batches(pictures, size) for view in self._encode(torch.stack(list(batch)))]

    def _encode(self, batch: Tensor) -> list[Features]:
        tower = self._tower
        with refusing(self.identity.name):  # some towers need more than pixels
            layers, last, pooled = tower(standardised(batch.to(self._device), tower).to(self._precision))
        last = patch_map(last).cpu()
        texture = [patch_map(layers[(len(layers) - 1) * quarters // 4]).mean((2, 3)) for quarters in (2, 3)]
        summary = [last.mean((2, 3))]
        if pooled is not None:
            summary.append(pooled.flatten(1).float().cpu())
        grid = adaptive_avg_pool2d(last, GRID).flatten(2).mT
        cases = zip(torch.cat(summary, 1), torch.cat(texture, 1), grid, last.permute(0, 2, 3, 1), strict=True)
        return [self._features(*own) for own in cases]

    def _features(self, summary: Tensor, texture: Tensor, grid: Tensor, last: Tensor) -> Features:
        patches = {self.identity.key: Patches.from_map(last)} if self.identity.side else {}
        summary, texture, grid = (part.to("cpu", torch.bfloat16).contiguous() for part in (summary, texture, grid))
        return Features(summary, texture, grid, patches)

    @cached_property
    def _tower(self) -> OpenClipTower | TransformersTower:
        checkpoint = self.identity.checkpoint()
        kind = OpenClipTower if checkpoint.part == OPEN_CLIP else TransformersTower
        with refusing(self.identity.name):
            tower = kind(checkpoint, self._precision)
        if self.identity.side and isinstance(tower, TransformersTower) and is_attention_slow(self._device):
            tower.attend_head_by_head()
        tuned_for_inference(tower.to(self._device))
        return tower


def resized(picture: Image.Image, side: int) -> Tensor:
    """[3, side, side] bytes. The whole picture is kept: the usual centre crop would cut off lung bases."""
    small = picture.resize((side, side), Image.Resampling.BICUBIC).convert("RGB")
    return torch.from_numpy(np.array(small)).permute(2, 0, 1)


def standardised(pictures: Tensor, tower: OpenClipTower | TransformersTower) -> Tensor:
    mean, std = (255 * torch.tensor(own, device=pictures.device).view(-1, 1, 1) for own in (tower.mean, tower.std))
    return ((pictures - mean) / std).contiguous(memory_format=torch.channels_last)


def patch_map(layer: Tensor) -> Tensor:
    """[batch, width, side, side], from a convolutional map or from tokens that start with class and register tokens."""
    if layer.ndim == 4:
        return layer.float()
    side = math.isqrt(layer.shape[1])
    return layer[:, -side * side :].float().mT.unflatten(2, (side, side))
