"""Pictures as they might have been taken another time. None is mirrored: a left finding must stay left."""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

MOST_TURN = math.radians(12)
MOST_ZOOM = 0.1
MOST_SHIFT = 0.08  # of half the side
MOST_TONE = 0.2  # of brightness, and of contrast


def augmented(pictures: Tensor) -> Tensor:
    """[pictures, 3, side, side] from 0 to 255, each a little turned, zoomed, shifted and toned."""
    turn, zoom, across, down, brightness, contrast = (2 * torch.rand(6, len(pictures)) - 1).to(pictures.device)
    scale = 1 + MOST_ZOOM * zoom
    cos, sin = scale * (MOST_TURN * turn).cos(), scale * (MOST_TURN * turn).sin()
    motion = torch.stack([cos, -sin, MOST_SHIFT * across, sin, cos, MOST_SHIFT * down], 1).view(-1, 2, 3)
    mean = pictures.float().mean((1, 2, 3), keepdim=True)
    brightness, contrast = (1 + MOST_TONE * own.view(-1, 1, 1, 1) for own in (brightness, contrast))
    toned = torch.addcmul(brightness * (1 - contrast) * mean, pictures, brightness * contrast).clamp_(0, 255)
    return grid_sample(toned, affine_grid(motion, list(pictures.shape), align_corners=False), align_corners=False)
