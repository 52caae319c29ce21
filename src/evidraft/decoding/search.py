"""One batched beam search, over any model that can take a step, under any guidance or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

REPEAT = 4  # beam search never writes the same run of this many words twice


class Steps(Protocol):
    """A model in the middle of writing. It starts with one row for each case."""

    def step(self, words: Tensor) -> Tensor:
        """Takes each row's latest word [rows], and gives the log probability of the next [rows, vocabulary]."""

    def reorder(self, rows: Tensor) -> None:
        """Makes row i continue what was row `rows[i]`. A row may be left out, or go on several times."""


class Guidance(Protocol):
    """What draws texts towards their tags. Its rows are the model's."""

    def candidates(self, scores: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """From [rows, vocabulary] scores: the score, word and penalty of each way to go on, [rows, candidates]."""

    def cost(self, penalty: Tensor, model_score: Tensor) -> Tensor:
        """Ranks the texts along the last axis. Less is better, and an impossible text costs infinity."""

    def advance(self, parents: Tensor, chosen: Tensor) -> None:
        """Row i is now row `parents[i]` and one more word: that at `chosen[i, 0]` of the flattened candidates."""


@dataclass(frozen=True)
class Search:
    width: int  # beams or samples per case
    most_words: int
    start: int
    end: int
    banned: Sequence[int] = ()
    candidates: int = 48  # the likeliest next words of a row; only guidance can bring in another


@torch.inference_mode()
def beam_search(
    model: Steps, cases: int, plan: Search, device: torch.device, guide: Guidance | None = None
) -> list[list[list[int]]]:
    """For each case its texts as word ids, best first. A case's result does not depend on the others in its batch."""
    found: list[list[list[int]]] = [[] for _ in range(cases)]
    going, banned = list(range(cases)), torch.tensor(plan.banned, dtype=torch.long, device=device)
    texts = torch.full((cases, 1), plan.start, device=device)
    total, length = torch.zeros(2, cases, 1, device=device)  # of the log probability, and in words
    done = None

    for position in range(1, plan.most_words + 1):
        scores = model.step(texts[:, -1]).index_fill_(1, banned, -torch.inf)
        _ban_repeats(scores, texts)
        if done is not None:  # a finished text has one candidate: itself
            scores.index_fill_(0, done, -torch.inf)[done, plan.end] = 0
        count = min(plan.candidates, scores.shape[1])
        if guide:
            scores, words, penalties = guide.candidates(scores, count)
        else:
            scores, words = likeliest(scores, count)
        totals, length = total + scores, length + 1
        if done is not None:
            length[done] -= 1

        mean = (totals / length).view(len(going), -1)
        cost = guide.cost(penalties.view_as(mean), mean) if guide else -mean
        chosen = cost.topk(min(plan.width, cost.shape[1]), largest=False).indices
        chosen += torch.arange(0, cost.numel(), cost.shape[1], device=device)[:, None]
        ended = (words.take(chosen) == plan.end) | totals.take(chosen).isinf() | (position == plan.most_words)

        if any(over := ended.all(1).tolist()):
            for case, own in ((case, own) for case, own, is_over in zip(going, chosen, over, strict=True) if is_over):
                if guide:  # on the scale of the finished texts alone
                    own = own[guide.cost(penalties.take(own), mean.take(own)).argsort(stable=True)]
                own = own[totals.take(own).isfinite()]
                whole = torch.cat([texts[own // words.shape[1], 1:], words.take(own)[:, None]], 1)
                found[case] = [[word for word in text if word != plan.end] for text in whole.tolist()]
            going = [case for case, is_over in zip(going, over, strict=True) if not is_over]
            if not going:
                break
            chosen, ended = chosen[~ended.all(1)], ended[~ended.all(1)]

        chosen, finished = chosen.view(-1, 1), ended.view(-1).nonzero().view(-1)
        parents = chosen.view(-1) // words.shape[1]
        texts = torch.cat([texts.index_select(0, parents), words.take(chosen)], 1)
        total, length, done = totals.take(chosen), length.index_select(0, parents), finished if len(finished) else None
        model.reorder(parents)
        if guide:
            guide.advance(parents, chosen)
    return found


def likeliest(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` highest scores of each row and their words, in any order."""
    if not scores.is_cpu:
        return scores.topk(count, sorted=False)
    # NumPy selects with vector instructions, four times as fast as torch.
    words = torch.from_numpy(np.argpartition(scores.numpy(), -count)[:, -count:].copy())
    return scores.gather(1, words), words


def _ban_repeats(scores: Tensor, texts: Tensor) -> None:
    if texts.shape[1] >= REPEAT:
        runs = texts.unfold(1, REPEAT, 1)  # [rows, runs, REPEAT]
        would_repeat = (runs[..., :-1] == texts[:, None, 1 - REPEAT :]).all(-1)
        scores.scatter_add_(1, runs[..., -1], torch.where(would_repeat, -torch.inf, 0.0))
