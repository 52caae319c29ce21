"""One batched search, over any model that can take a step: beam search or nucleus sampling, with or without DMMCS."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from evidraft.drafting.dmmcs import Guide, dmmcs_cost, score_range

REPEAT = 4  # beam search never writes the same run of this many words twice


class Steps(Protocol):
    """A model in the middle of writing. The rows of a case are adjacent."""

    def step(self, words: Tensor) -> Tensor:
        """Takes each row's latest word [rows], and gives the log probability of the next [rows, vocabulary]."""

    def reorder(self, rows: Tensor) -> None:
        """Makes row i continue what was row `rows[i]`."""


@dataclass(frozen=True)
class Search:
    width: int  # beams or samples per case
    most_words: int
    start: int
    end: int
    banned: Sequence[int] = ()
    candidates: int = 48  # the likeliest next words of a row; no other is considered
    top_p: float | None = None  # nucleus sampling; without it, beam search
    seed: int = 0


@torch.no_grad()
def search(
    model: Steps, cases: int, plan: Search, device: torch.device, guide: Guide | None = None
) -> list[list[list[int]]]:
    """For each case its texts as word ids, best first. A case's result does not depend on the others in its batch."""
    texts = torch.full((cases, plan.width, 1), plan.start, device=device)
    total = torch.zeros(cases, plan.width, device=device)  # log probability
    if plan.top_p is None:
        total[:, 1:] = -torch.inf  # the beams start out equal, so only one may branch
    length, done = torch.zeros_like(total), torch.zeros_like(total, dtype=torch.bool)
    penalty = torch.zeros_like(total)
    case = torch.arange(cases, device=device)[:, None]
    draws = _stratified_draws(plan).to(device)

    for position in range(plan.most_words):
        scores = model.step(texts[..., -1].flatten()).view(cases, plan.width, -1)
        scores[..., list(plan.banned)] = -torch.inf
        if plan.top_p is None:
            _ban_repeats(scores, texts)
        scores, words = scores.topk(min(plan.candidates, scores.shape[-1]))
        # A finished text has one candidate: itself.
        only_first = torch.where(torch.arange(scores.shape[-1], device=device) == 0, 0.0, -torch.inf)
        scores, words = torch.where(done[..., None], only_first, scores), words.masked_fill(done[..., None], plan.end)
        totals, length = total[..., None] + scores, length + ~done
        penalties = guide.penalty(words) if guide else torch.zeros_like(scores)

        if plan.top_p is None:
            cost = _cost(penalties.flatten(1), (totals / length[..., None]).flatten(1), guide)
            best = cost.topk(plan.width, largest=False).indices
            parents, choice = best // scores.shape[-1], best % scores.shape[-1]
            model.reorder((case * plan.width + parents).flatten())
        else:
            logits = -_cost(penalties, scores, guide) * score_range(scores) / (1 - guide.alpha if guide else 1)
            parents = torch.arange(plan.width, device=device).expand(cases, -1)
            choice = _sample_nucleus(logits, plan.top_p, draws[position])
        word, total, penalty = (values[case, parents, choice] for values in (words, totals, penalties))
        texts, length = torch.cat([texts[case, parents], word[..., None]], -1), length[case, parents]
        done = (word == plan.end) | total.isinf()
        if guide:
            guide.advance(parents, word)
        if done.all():
            break

    order = _cost(penalty, total / length, guide).argsort(dim=1, stable=True)
    return [
        [[word for word in text if word != plan.end] for text, possible in zip(*ranked, strict=True) if possible]
        for ranked in zip(texts[case, order, 1:].tolist(), total[case, order].isfinite().tolist(), strict=True)
    ]


def _cost(penalty: Tensor, model_score: Tensor, guide: Guide | None) -> Tensor:
    return dmmcs_cost(penalty, model_score, guide.alpha if guide else 0.0)


def _ban_repeats(scores: Tensor, texts: Tensor) -> None:
    if texts.shape[-1] >= REPEAT:
        runs = texts.unfold(-1, REPEAT, 1)  # [cases, width, runs, REPEAT]
        would_repeat = (runs[..., :-1] == texts[..., None, 1 - REPEAT :]).all(-1)
        scores.scatter_add_(-1, runs[..., -1], torch.where(would_repeat, -torch.inf, 0.0))


def _sample_nucleus(logits: Tensor, top_p: float, draws: Tensor) -> Tensor:
    chances, order = logits.softmax(-1).sort(descending=True)
    cumulative = (chances * (chances.cumsum(-1) - chances < top_p)).cumsum(-1)
    place = (cumulative < draws[:, None] * cumulative[..., -1:]).sum(-1, keepdim=True)
    return order.gather(-1, place).squeeze(-1)


def _stratified_draws(plan: Search) -> Tensor:
    """[most_words, width] uniform numbers, which cover each step's range evenly and are the same for every case."""
    strata, within = torch.rand(2, plan.most_words, plan.width, generator=torch.Generator().manual_seed(plan.seed))
    return (strata.argsort(-1) + within) / plan.width
