"""Guidance for evidraft's own search where a word may be several tokens: DMMCS, or constraints."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import torch
from torch import Tensor

from evidraft.decoding.dmmcs import dmmcs_cost
from evidraft.decoding.guided.goals import Goal
from evidraft.decoding.guided.hf_tokens import Tokens
from evidraft.decoding.guided.phrase_tracker import Distances, PhraseTracker
from evidraft.decoding.search import likeliest

LEAST_SCORE = -50.0  # of a token that a constraint needs, even if it would repeat a run of words


class Method(StrEnum):
    """The poster's four searches."""

    BEAM = "beam"
    ALL = "all"  # constrained to state every tag
    ANY = "any"  # constrained to state at least one
    DMMCS = "dmmcs"


class Following:
    """Follows each row's text. The tokens of its tags are always candidates, however unlikely the model finds them."""

    def __init__(self, tokens: Tokens, goals: Sequence[Goal], prompts: Sequence[list[int]], end: int) -> None:
        self._tokens, self._end, self._progress = tokens, end, [PhraseTracker(goal, tokens) for goal in goals]
        self._rows = [(case, self._progress[case].start(prompt)) for case, prompt in enumerate(prompts)]

    def advance(self, parents: Tensor, chosen: Tensor) -> None:
        continued = zip(
            (self._rows[row] for row in parents.tolist()), self._words.take(chosen[:, 0]).tolist(), strict=True
        )
        self._rows = [(case, self._progress[case].advance(state, word)) for (case, state), word in continued]

    def _outlooks(self) -> list[Distances]:
        return [self._progress[case].outlook(state) for case, state in self._rows]

    def _extend(self, scores: Tensor, count: int, outlooks: list[Distances]) -> tuple[Tensor, Tensor, Tensor]:
        """As `candidates`: the likeliest other tokens, the tags' own, padding, and last the end."""
        most = max(len(ahead.tokens) for ahead in outlooks) + 1
        joins = self._tokens.joins(scores.shape[1], scores.device)
        wanted, distances = np.full((len(outlooks), most), self._end), np.full((len(outlooks), most + 2), np.inf)
        for row, ahead in enumerate(outlooks):
            wanted[row, : len(ahead.tokens)], distances[row, : len(ahead.tokens)] = ahead.tokens, ahead.distances
            distances[row, -3:] = ahead.after_a_break, ahead.after_a_break, ahead.within_a_word
        own = torch.from_numpy(wanted).to(scores.device)
        own_distances, after_a_break, within_a_word = torch.from_numpy(distances).to(scores).split([most, 1, 1], 1)
        own_scores = scores.gather(1, own).masked_fill_(own_distances.isinf(), -torch.inf)
        scores, words = likeliest(scores.scatter_(1, own, -torch.inf), count)
        self._words = torch.cat([words, own], 1)
        return (
            torch.cat([scores, own_scores], 1),
            self._words,
            torch.cat([torch.lerp(after_a_break, within_a_word, joins[words]), own_distances], 1),
        )


class TokenGuide(Following):
    """DMMCS, with an α for each case."""

    def __init__(
        self, tokens: Tokens, goals: Sequence[Goal], prompts: Sequence[list[int]], end: int, alphas: Sequence[float]
    ) -> None:
        super().__init__(tokens, goals, prompts, end)
        self._odds = [alpha / (1 - alpha) for alpha in alphas]

    def candidates(self, scores: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
        scores, words, penalties = self._extend(scores, count, self._outlooks())
        odds = scores.new_tensor([[self._odds[case]] for case, _ in self._rows])
        return scores, words, penalties.nan_to_num(posinf=0) * odds

    def cost(self, penalty: Tensor, model_score: Tensor) -> Tensor:
        """The penalties carry α / (1 - α), so equal weights rank as α and 1 - α do."""
        return dmmcs_cost(penalty, model_score, 0.5)


class Constraints(Following):
    """Constrained beam search. A text cannot end before it has its tags, and a negated mention does not count.

    Candidates are put in banks by how much they lack, and the banks take turns to fill the beam, the nearest first.
    """

    def candidates(self, scores: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
        outlooks = self._outlooks()
        lacking = scores.new_tensor([ahead.after_a_break for ahead in outlooks])[:, None]
        scores, words, missing = self._extend(scores, count, outlooks)
        scores = torch.where(missing < lacking, scores.clamp(min=LEAST_SCORE), scores)
        return scores.masked_fill_((words == self._end) & (lacking > 0), -torch.inf), words, missing

    def cost(self, penalty: Tensor, model_score: Tensor) -> Tensor:
        by_score = model_score.argsort(descending=True, stable=True)
        missing, by_bank = penalty.masked_fill(model_score.isinf(), torch.inf).gather(-1, by_score).sort(stable=True)
        place = torch.arange(missing.shape[-1], device=missing.device)
        turn = place - torch.searchsorted(missing, missing)
        # The likeliest text of all comes second, or else many banks would crowd out every text that waits for its tags.
        cost = (turn * len(place) + place).float().masked_fill((by_bank == 0) & (place > 0), 0.5)
        return torch.empty_like(cost).scatter_(
            -1, by_score.gather(-1, by_bank), cost.masked_fill(missing.isinf(), torch.inf)
        )
