"""DMMCS: a penalty that draws a text towards mentioning its tags as strongly as training captions do.

Kaliosis et al., "A Data-Driven Guided Decoding Mechanism for Diagnostic Captioning" (Findings of ACL 2024).
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from evidraft.decoding.search import likeliest
from evidraft.reading.language import cues, english

UNSEEN_TAG_MMCS = 0.5
# A search sees one word at a time, so "free" stands for "free of": to miss a mention is safer than to count a denial.
NEGATING = cues.OPENING_A_DENIAL
ENDING_NEGATION = english.SENTENCE_ENDS | english.CLAUSE_OPENERS


def max_cosine_similarity(similarity: Tensor) -> Tensor:
    """MCS(t, s), from the similarity [words, tags] of each word of s. A text that is unlike a tag scores zero."""
    return nn.functional.pad(similarity, (0, 0, 0, 1)).amax(0)


def median_max_cosine_similarity(mcs: Sequence[float]) -> float:
    """MMCS(t), from the MCS of each training caption that has the tag."""
    return float(torch.tensor(mcs).quantile(0.5)) if mcs else UNSEEN_TAG_MMCS


def dmmcs_penalty(mcs: Tensor, mmcs: Tensor) -> Tensor:
    """DMMCS_p(T, s): the mean over the tags T, on the last axis, of (MCS - MMCS)². With no tags it is zero."""
    return (mcs - mmcs).square().sum(-1) / max(mmcs.shape[-1], 1)


def dmmcs_cost(penalty: Tensor, model_score: Tensor, alpha: float) -> Tensor:
    """DMMCS(s) = α · DMMCS_p + (1 - α)(1 - D), over 1 - α. D is the model's score in [0, 1] over the last axis."""
    shortfall = model_score.amax(-1, keepdim=True) - model_score
    spread = shortfall.nan_to_num(posinf=0).amax(-1, keepdim=True).clamp_min_(1e-6)
    return shortfall.div_(spread).add_(penalty, alpha=alpha / (1 - alpha))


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

    def fit_mmcs(self, captions: Iterable[Sequence[int]], tags: Sequence[frozenset[int]]) -> None:
        seen: list[list[float]] = [[] for _ in self.mmcs]
        for caption, own in zip(captions, tags, strict=True):
            mcs = self._mcs(caption).tolist()
            for tag in own:
                seen[tag].append(mcs[tag])
        self.mmcs = torch.tensor([median_max_cosine_similarity(mcs) for mcs in seen]).to(self.mmcs)

    def penalty(self, text: Sequence[int], has_tag: Tensor) -> Tensor:
        """DMMCS_p of a whole text."""
        return dmmcs_penalty(self._mcs(text)[has_tag], self.mmcs[has_tag])

    def _mcs(self, text: Sequence[int]) -> Tensor:
        words = torch.tensor(text, dtype=torch.long, device=self.negates.device)
        affirmed, negated = [], False
        for word, negates, ends in zip(
            text, self.negates[words].tolist(), self.ends_negation[words].tolist(), strict=True
        ):
            affirmed += [] if negated else [word]
            negated = negates or (negated and not ends)
        return max_cosine_similarity(self.similarity[affirmed])


class Guide:
    """DMMCS during one search. It carries each row's running MCS, so that a step costs the same at any length.

    What it carries is the gap (MCS - MMCS) / √|T|, whose squares sum to `dmmcs_penalty`.
    """

    def __init__(self, table: TagTable, has_tag: Tensor, alpha: float) -> None:
        """`has_tag` is [cases, tags]."""
        self._alpha, words = alpha, len(table.similarity)
        is_tag, tags = has_tag.T.float().topk(max(1, int(has_tag.sum(1).max())), 0)  # [most tags, cases]
        scale = (is_tag * is_tag.sum(0).clamp_min_(1).rsqrt_())[..., None]
        self._gap = -table.mmcs[tags, None] * scale  # [most tags, rows, 1]: a sum over the first axis is the quickest
        affirmed = torch.addcmul(self._gap, table.similarity.T[tags], scale)
        # Each case has two pages with a line for each word: one for after a negation, and one for elsewhere.
        self._gaps = torch.cat([affirmed, self._gap.expand_as(affirmed)], 2).flatten(1)
        self._page = torch.arange(0, self._gaps.shape[1], 2 * words, device=tags.device)[:, None]  # [rows, 1]
        self._next_page = self._page + words * torch.cat([table.negates, table.negates | ~table.ends_negation])

    def candidates(self, scores: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
        scores, words = likeliest(scores, count)
        self._lines = (self._page + words).view(-1)
        self._tried = self._gaps.index_select(1, self._lines)
        gaps = self._tried.view(-1, *words.shape).clamp_min_(self._gap)
        return scores, words, torch.linalg.vecdot(gaps, gaps, dim=0)

    def cost(self, penalty: Tensor, model_score: Tensor) -> Tensor:
        return dmmcs_cost(penalty, model_score, self._alpha)

    def advance(self, parents: Tensor, chosen: Tensor) -> None:
        self._gap = self._tried.index_select(1, chosen.view(-1)).unsqueeze(2)
        self._page = self._next_page.take(self._lines.take(chosen))
