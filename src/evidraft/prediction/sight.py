"""Sight: each keyword attends to the patches of all of a case's views, so that a small finding is not averaged away."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, gelu, interpolate, linear

from evidraft.device import fastest_precision
from evidraft.images.encoder import Features
from evidraft.images.encoder.patches import Patches

FINE_HEADS = 4
COARSE_WIDTH = 128
DROPOUT = 0.35  # of whole channels
MOST_VIEWS = 4  # at once, unless one case has more: so few stay in the processor's cache


class Attended(NamedTuple):
    odds: Tensor  # [cases, keywords] the log odds, less those of the keyword's prevalence
    weights: list[Tensor]  # for each case [keywords * heads, views * patches]; a row sums to 1


class KeywordAttention(nn.Module):
    """Each keyword has queries of its own, and reads its odds off the patches that they find."""

    def __init__(self, keywords: int, width: int, heads: int) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.randn(keywords, heads, width) / (3 * width) ** 0.5)
        self.value = nn.Parameter(torch.zeros(keywords, heads, width))

    def forward(self, patches: Tensor, counts: Sequence[int], keywords: Tensor) -> Attended:
        """`patches` is [views, patches, width], and `counts` has each case's number of views. None is 0."""
        query = self.query[keywords].flatten(0, 1).to(patches.dtype)
        # Case by case, what is computed stays in the processor's cache.
        cases = [own.flatten(0, 1) for own in patches.split(list(counts))]
        weights = [linear(query, own).softmax(-1) for own in cases]
        found = torch.stack([weight @ own for weight, own in zip(weights, cases, strict=True)])
        value = self.value[keywords]
        return Attended((found.view(-1, *value.shape) * value).sum(-1).mean(-1), weights)


class LensHead(nn.Module):
    """Reads one lens at two scales, which err differently: each patch as it is, and fours of them through a layer."""

    mean: Tensor
    spread: Tensor

    def __init__(self, keywords: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.fine = KeywordAttention(keywords, width, FINE_HEADS)
        self.hidden = nn.Linear(width, COARSE_WIDTH)
        self.coarse = KeywordAttention(keywords, COARSE_WIDTH, 1)

    def standardise_on(self, views: Sequence[Patches]) -> None:
        features = torch.cat([(view.least + view.step * view.levels()).flatten(0, 1) for view in views])
        spread = features.std(0, correction=0)
        self.mean, self.spread = features.mean(0).to(self.mean), (spread + 0.1 * spread.mean() + 1e-6).to(self.mean)

    def forward(self, cases: Sequence[Sequence[Patches]], keywords: Tensor) -> tuple[Attended, Attended]:
        counts, device = [len(views) for views in cases], self.mean.device
        parts = zip(*(view for views in cases for view in views), strict=True)
        stacked = Patches(*(torch.stack(part).to(device) for part in parts))
        kept = nn.functional.dropout(torch.ones_like(stacked.step), DROPOUT, self.training) / self.spread
        precision = fastest_precision(device)
        least, step = (
            own[:, None, None].to(precision) for own in ((stacked.least - self.mean) * kept, stacked.step * kept)
        )
        fine = torch.addcmul(least, stacked.levels().to(precision), step)  # [views, side, side, width]
        fours = avg_pool2d(fine.permute(0, 3, 1, 2), 2, ceil_mode=True).flatten(2).mT
        coarse = gelu(linear(fours, self.hidden.weight.to(precision), self.hidden.bias.to(precision)))
        return self.fine(fine.flatten(1, 2), counts, keywords), self.coarse(coarse, counts, keywords)


class Sight(nn.Module):
    """A head for each lens, and the say that held-out patients have given it."""

    attends: Tensor  # [keywords] whether the heads were taught it
    share: Tensor  # [keywords, lenses] of the log evidence

    def __init__(self, keywords: int, widths: Mapping[str, int]) -> None:
        super().__init__()
        self.lenses = list(widths)
        self.heads = nn.ModuleList(LensHead(keywords, width) for width in widths.values())
        self.register_buffer("attends", torch.zeros(keywords, dtype=torch.bool))
        self.register_buffer("share", torch.zeros(keywords, len(widths)))

    def head(self, lens: str) -> LensHead:
        return cast(LensHead, self.heads[self.lenses.index(lens)])

    def drop(self, lens: str) -> None:
        at = self.lenses.index(lens)
        del self.lenses[at], self.heads[at]
        self.share = torch.cat([self.share[:, :at], self.share[:, at + 1 :]], 1)

    @torch.no_grad()
    def forward(self, cases: Sequence[Sequence[Features]]) -> Tensor:
        """[cases, keywords, lenses] as `Attended.odds`; zero for a case with no view, and for a keyword not taught."""
        odds, keywords = self.share.new_zeros(len(cases), *self.share.shape), self.attends.nonzero().flatten()
        seen = torch.tensor([row for row, views in enumerate(cases) if views and len(keywords)], dtype=torch.long)
        for rows in seen.split(max(1, MOST_VIEWS // max(1, *map(len, cases)))) if len(seen) else ():
            for at, lens in enumerate(self.lenses):
                fine, coarse = self.head(lens)([patches_of(cases[row], lens) for row in rows], keywords)
                odds[rows[:, None], keywords, at] = (fine.odds + coarse.odds) / 2
        return odds

    @torch.no_grad()
    def attention(self, views: Sequence[Features], keyword: int) -> Tensor:
        """[views, side, side] from 0 to 1: the keyword's attention, each lens counting by its share."""
        maps = []
        for lens, share in zip(self.lenses, self.share[keyword], strict=True):
            for _, [weights] in self.head(lens)([patches_of(views, lens)], torch.tensor([keyword])):
                own = weights.float().mean(0).view(len(views), 1, -1)
                maps.append((share * own * own.shape[2]).unflatten(2, (round(own.shape[2] ** 0.5), -1)))
        side = max(own.shape[2] for own in maps)
        mixed = torch.cat([interpolate(own, side, mode="bilinear") for own in maps], 1).sum(1)
        return mixed / mixed.max()


def patches_of(views: Sequence[Features], lens: str) -> list[Patches]:
    return [view.patches[lens] for view in views]
