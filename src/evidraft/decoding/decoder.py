"""The evidential caption decoder (Eq. 15), which attends to the image and the weighted keywords."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, linear, scaled_dot_product_attention

from evidraft import evidence as logic
from evidraft.images.views import SUMMARY_WIDTH, TOKEN_WIDTH, TOKENS, Views
from evidraft.settings import Network

MAX_WORDS = 256
DROPOUT = 0.1

Attend = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Memory:
    """H of section 4.3, as each block's keys and values."""

    keys: list[Tensor]  # per block, [cases, heads, tokens, width / heads]
    values: list[Tensor]
    mask: Tensor  # [cases, 1, 1, tokens]
    gist: Tensor  # [cases, width] the sum of the weighted keywords

    def of(self, case: int) -> Memory:
        rows = slice(case, case + 1)
        return Memory([k[rows] for k in self.keys], [v[rows] for v in self.values], self.mask[rows], self.gist[rows])


class Block(nn.Module):
    def __init__(self, size: Network) -> None:
        super().__init__()
        self.heads = size.heads
        self.norms = nn.ModuleList(nn.LayerNorm(size.width) for _ in range(3))
        self.own, self.own_out = nn.Linear(size.width, 3 * size.width), nn.Linear(size.width, size.width)
        self.query, self.memory_out = nn.Linear(size.width, size.width), nn.Linear(size.width, size.width)
        self.memory = nn.Linear(size.width, 2 * size.width)
        self.widen, self.narrow = nn.Linear(size.width, 2 * size.width), nn.Linear(2 * size.width, size.width)

    def split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def forward(self, x: Tensor, attend_own: Attend, attend_memory: Attend) -> Tensor:
        """`x` is [..., width]. How to attend is the caller's: to whole texts at once, or from a cache."""
        before_own, before_memory, before_widening = self.norms
        x = x + self.own_out(attend_own(self.own(before_own(x))))
        x = x + self.memory_out(attend_memory(self.query(before_memory(x))))
        return x + dropout(self.narrow(gelu(self.widen(before_widening(x)))), DROPOUT, self.training)

    def attend_causally(self, projected: Tensor) -> Tensor:
        q, k, v = map(self.split, projected.chunk(3, -1))
        return scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)

    def attend_to(self, keys: Tensor, values: Tensor, mask: Tensor, queries: Tensor) -> Tensor:
        """The rows of one case share its memory, so they query it together."""
        q = self.split(queries.view(len(keys), -1, queries.shape[-1]))
        return scaled_dot_product_attention(q, keys, values, mask).transpose(1, 2).reshape(queries.shape)


class Decoder(nn.Module):
    def __init__(self, words: int, keywords: int, size: Network) -> None:
        super().__init__()
        self.evidence_function = size.evidence
        self.word = nn.Parameter(0.1 * torch.randn(words, size.width))
        self.position = nn.Parameter(0.05 * torch.randn(MAX_WORDS + 1, size.width))
        self.keyword = nn.Parameter(0.1 * torch.randn(keywords, size.width))
        self.summary, self.image = nn.Linear(SUMMARY_WIDTH, size.width), nn.Linear(TOKEN_WIDTH, size.width)
        self.image_position = nn.Parameter(0.05 * torch.randn(TOKENS, size.width))
        self.blocks = nn.ModuleList(Block(size) for _ in range(size.blocks))
        self.norm = nn.LayerNorm(size.width)
        self.bias = nn.Parameter(torch.full((words,), 4.0))  # well above the Dirichlet's prior, or learning stalls

    def remember(self, views: Views, weights: Tensor) -> Memory:
        """`weights` is m of Eq. 14, [cases, keywords]. A keyword of weight zero takes no part."""
        weights, which = weights.topk(int((weights > 0).sum(1).max()))
        keywords = self.keyword[which] * weights[..., None]
        image = (self.image(views.tokens) + self.image_position).flatten(1, 2)
        tokens = torch.cat([self.summary(views.summary)[:, None], image, 10 * keywords], 1)  # all of about unit size
        mask = nn.functional.pad(torch.cat([views.token_mask, weights > 0], 1), (1, 0), value=True)
        pairs = [[block.split(part) for part in block.memory(tokens).chunk(2, -1)] for block in self._blocks]
        return Memory([k for k, _ in pairs], [v for _, v in pairs], mask[:, None, None], keywords.sum(1))

    def forward(self, words: Tensor, memory: Memory) -> Tensor:
        """The state after each word, [rows, words, width]. Each case has the same number of adjacent rows."""
        gist = memory.gist.repeat_interleave(len(words) // len(memory.gist), 0)[:, None]
        x = nn.functional.embedding(words, self.word) + self.position[: words.shape[1]] + gist
        x = dropout(x, DROPOUT, self.training)
        for block, keys, values in zip(self._blocks, memory.keys, memory.values, strict=True):
            x = block(x, block.attend_causally, partial(block.attend_to, keys, values, memory.mask))
        return self.norm(x)

    def evidence(self, state: Tensor) -> Tensor:
        """e of Eq. 15: the evidence for each word as the next."""
        return logic.to_evidence(linear(state, self.word, self.bias), self.evidence_function)

    @property
    def _blocks(self) -> list[Block]:
        return [block for block in self.blocks if isinstance(block, Block)]
