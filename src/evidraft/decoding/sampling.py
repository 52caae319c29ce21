"""Nucleus sampling."""

import torch
from torch import Tensor

from evidraft.decoding.search import Search, Steps, likeliest


@torch.inference_mode()
def sample(
    model: Steps, cases: int, plan: Search, device: torch.device, top_p: float, seed: int
) -> list[list[list[int]]]:
    """For each case its samples as word ids, likeliest first. They do not depend on the other cases in the batch.

    Samples that begin alike share one row of the model until they part, and a finished one has none.
    """
    texts = torch.full((cases * plan.width, plan.most_words), plan.end, device=device)
    total, length = torch.zeros(2, len(texts), device=device)  # of the log probability, and in words
    going = torch.arange(len(texts), device=device)
    row, last = going // plan.width, torch.full((cases,), plan.start, device=device)
    banned = torch.tensor(plan.banned, dtype=torch.long, device=device)
    draws = _stratified_draws(plan, seed).repeat(1, cases).to(device)

    for position in range(plan.most_words):
        scores = model.step(last).index_fill_(1, banned, -torch.inf)
        count = min(plan.candidates, scores.shape[1])
        scores, words = likeliest(scores, count)
        chosen = row * count + _draw(scores, top_p, row, draws[position].take(going))
        word = words.take(chosen)
        texts[going, position], length[going] = word, position + 1
        total.index_add_(0, going, scores.take(chosen))

        unfinished = (word != plan.end).nonzero().view(-1)
        if not len(unfinished):
            break
        going, (chosen, row) = going.take(unfinished), chosen.take(unfinished).unique(return_inverse=True)
        last, parents = words.take(chosen), chosen // count
        model.reorder(parents)

    order = (total / length).view(cases, -1).argsort(dim=1, descending=True, stable=True).tolist()
    written = [text[: text.index(plan.end)] if plan.end in text else text for text in texts[:, : position + 1].tolist()]
    return [[written[case * plan.width + at] for at in own] for case, own in enumerate(order)]


def _draw(logits: Tensor, top_p: float, row: Tensor, draws: Tensor) -> Tensor:
    """For each sample, a candidate from the nucleus of its row."""
    chances, order = logits.softmax(-1).sort(descending=True)
    cumulative = (chances * (chances.cumsum(-1) - chances < top_p)).cumsum(-1).index_select(0, row)
    return order[row, (cumulative < draws[:, None] * cumulative[:, -1:]).sum(-1)]


def _stratified_draws(plan: Search, seed: int) -> Tensor:
    """[most_words, width] uniform numbers, which cover each step's range evenly and are the same for every case."""
    strata, within = torch.rand(2, plan.most_words, plan.width, generator=torch.Generator().manual_seed(seed))
    return (strata.argsort(-1) + within) / plan.width
