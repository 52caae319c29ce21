"""The decoder as a search sees it: one word at a time, with a key-value cache."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from evidraft import evidence as logic
from evidraft.decoding.decoder import Decoder, Memory
from evidraft.quiet import silenced


class DecoderSteps:
    """A key and its value are written once and never moved: each row lists the lines of the cache that it attends to.

    So texts that begin alike share their lines, and reordering copies only those lists. On 32 cases a dense
    cache takes a quarter longer.
    """

    def __init__(self, decoder: Decoder, memory: Memory, most_rows: int, most_words: int) -> None:
        cases, self._heads, tokens, head_width = memory.keys[0].shape
        self._decoder, self._gist, self._used = decoder, memory.gist, 0
        cache = memory.gist.new_empty(len(memory.keys), 2, most_rows * most_words * self._heads, head_width)
        self._cache = [(keys, values) for keys, values in cache]
        self._memory = [(k.flatten(0, 2), v.flatten(0, 2)) for k, v in zip(memory.keys, memory.values, strict=True)]
        self._own_lines = torch.empty(cases, self._heads, 0, dtype=torch.long, device=cache.device)
        self._memory_lines = torch.arange(cases * self._heads * tokens, device=cache.device).view(cases, -1, tokens)
        self._hidden = torch.where(memory.mask[:, 0], 0.0, -torch.inf).repeat(1, self._heads, 1)

    def step(self, words: Tensor) -> Tensor:
        decoder, rows = self._decoder, words.shape[0]
        x = decoder.word.index_select(0, words) + decoder.position[self._own_lines.shape[2]] + self._gist
        new = slice(self._used, self._used + rows * self._heads)
        lines = torch.arange(new.start, new.stop, device=words.device).view(rows, -1, 1)
        self._own_lines, self._used = torch.cat([self._own_lines, lines], 2), new.stop
        own = _pattern(self._own_lines, x.new_zeros(self._own_lines.shape), new.stop)
        remembered = _pattern(self._memory_lines, self._hidden, self._memory[0][0].shape[0])
        for block, cache, memory in zip(decoder.blocks, self._cache, self._memory, strict=True):
            x = block(x, partial(_attend_own, own, new, *cache), partial(_attend, remembered, *memory))
        return logic.probability(decoder.evidence(decoder.norm(x))).log_()

    def reorder(self, rows: Tensor) -> None:
        self._own_lines, self._memory_lines, self._hidden, self._gist = (
            held.index_select(0, rows) for held in (self._own_lines, self._memory_lines, self._hidden, self._gist)
        )


def _pattern(lines: Tensor, bias: Tensor, all_lines: int) -> Tensor:
    """The sparse matrix [rows * heads, all lines] that holds `bias` at `lines`, both [rows, heads, lines each]."""
    starts = torch.arange(0, lines.numel() + 1, lines.shape[2], device=lines.device)
    size = (starts.shape[0] - 1, all_lines)
    with silenced("Sparse CSR tensor support is in beta"):
        return torch.sparse_csr_tensor(starts, lines.view(-1), bias.view(-1), size, check_invariants=False)


def _attend_own(pattern: Tensor, new: slice, keys: Tensor, values: Tensor, projected: Tensor) -> Tensor:
    queries, *fresh = projected.chunk(3, 1)
    for held, own in zip((keys, values), fresh, strict=True):
        held[new].view_as(own).copy_(own)
    return _attend(pattern, keys[: new.stop], values, queries)


def _attend(pattern: Tensor, keys: Tensor, values: Tensor, queries: Tensor) -> Tensor:
    """Scaled dot-product attention of [rows, width] queries, each to its own lines of [lines, width / heads]."""
    count, head_width = pattern.shape[0], keys.shape[1]
    scores = torch.sparse.sampled_addmm(pattern, queries.reshape(count, -1), keys.T, alpha=head_width**-0.5)
    weights = scores.values().view(count, -1).softmax(1).view(-1)
    lines, starts = pattern.col_indices(), pattern.crow_indices()
    return embedding_bag(
        lines, values, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
    ).view_as(queries)
