"""DMMCS: a penalty that draws a text towards mentioning its tags as strongly as training captions do.

Kaliosis et al., "A Data-Driven Guided Decoding Mechanism for Diagnostic Captioning" (Findings of ACL 2024).
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

UNSEEN_TAG_MMCS = 0.5


def max_cosine_similarity(similarity: Tensor) -> Tensor:
    """MCS(t, s), from the similarity [words, tags] of each word of s. A text that is unlike a tag scores zero."""
    return nn.functional.pad(similarity, (0, 0, 0, 1)).amax(0)


def median_max_cosine_similarity(mcs: Sequence[float]) -> float:
    """MMCS(t), from the MCS of each training caption that has the tag."""
    return float(torch.tensor(mcs).quantile(0.5)) if mcs else UNSEEN_TAG_MMCS


def dmmcs_penalty(mcs: Tensor, mmcs: Tensor, is_tag: Tensor) -> Tensor:
    """DMMCS_p(T, s): the mean over the tags T, on the last axis, of (MCS - MMCS)². With no tags it is zero."""
    return ((mcs - mmcs).square() * is_tag).sum(-1) / is_tag.sum(-1).clamp(min=1)


def dmmcs_cost(penalty: Tensor, model_score: Tensor, alpha: float) -> Tensor:
    """DMMCS(s) = α · DMMCS_p + (1 - α)(1 - D), with D the model's score brought to [0, 1] over the last axis."""
    return alpha * penalty + (1 - alpha) * (model_score.amax(-1, keepdim=True) - model_score) / score_range(model_score)


def score_range(model_score: Tensor) -> Tensor:
    """From the worst possible candidate to the best."""
    best = model_score.amax(-1, keepdim=True)
    worst = torch.where(model_score.isinf(), best, model_score).amin(-1, keepdim=True)
    return (best - worst).clamp(min=1e-6)


class TagTable(nn.Module):
    """What DMMCS knows of a vocabulary of words and a set of tags."""

    similarity: Tensor  # [words, tags] cosine
    mmcs: Tensor  # [tags]
    negates: Tensor  # [words] after such a word, mentions do not count
    ends_negation: Tensor  # [words]
    alpha: Tensor  # []

    def __init__(self, words: int, tags: int) -> None:
        super().__init__()
        self.register_buffer("similarity", torch.zeros(words, tags))
        self.register_buffer("mmcs", torch.full((tags,), UNSEEN_TAG_MMCS))
        self.register_buffer("negates", torch.zeros(words, dtype=torch.bool))
        self.register_buffer("ends_negation", torch.zeros(words, dtype=torch.bool))
        self.register_buffer("alpha", torch.tensor(0.15))

    def fit_mmcs(self, captions: Sequence[Sequence[int]], tags: Sequence[frozenset[int]]) -> None:
        negates, ends = self.negates.tolist(), self.ends_negation.tolist()
        seen: list[list[float]] = [[] for _ in self.mmcs]
        for caption, own in zip(captions, tags, strict=True):
            affirmed, negated = [], False
            for word in caption:
                affirmed += [] if negated else [word]
                negated = negates[word] or (negated and not ends[word])
            mcs = max_cosine_similarity(self.similarity[affirmed]).tolist()
            for tag in own:
                seen[tag].append(mcs[tag])
        self.mmcs = torch.tensor([median_max_cosine_similarity(mcs) for mcs in seen]).to(self.mmcs)


class Guide:
    """DMMCS during one search. It carries each row's running MCS, so that a step costs the same at any length."""

    def __init__(self, table: TagTable, has_tag: Tensor, width: int, alpha: float) -> None:
        """`has_tag` is [cases, tags]; each case has `width` rows."""
        self.alpha, self._table = alpha, table
        is_tag, tags = has_tag.float().topk(max(1, int(has_tag.sum(1).max())))  # [cases, most tags]
        self._similarity = table.similarity.T[tags].mT.contiguous()  # [cases, words, most tags]
        self._mmcs, self._is_tag = table.mmcs[tags][:, None, None], is_tag[:, None, None]
        self._case = torch.arange(len(tags), device=tags.device)[:, None]
        self._mcs = table.mmcs.new_zeros(len(tags), width, tags.shape[1])
        self._negated = has_tag.new_zeros(len(tags), width)

    def penalty(self, candidates: Tensor) -> Tensor:
        """The penalty of each row's text with each candidate word [cases, width, candidates] added."""
        similarity = self._similarity[self._case[..., None], candidates] * ~self._negated[..., None, None]
        return dmmcs_penalty(torch.maximum(self._mcs[:, :, None], similarity), self._mmcs, self._is_tag)

    def advance(self, parents: Tensor, words: Tensor) -> None:
        """Row i of each case is now its row `parents[i]` and then `words[i]`; both are [cases, width]."""
        negated = self._negated[self._case, parents]
        similarity = self._similarity[self._case, words] * ~negated[..., None]
        self._mcs = torch.maximum(self._mcs[self._case, parents], similarity)
        self._negated = self._table.negates[words] | (negated & ~self._table.ends_negation[words])
