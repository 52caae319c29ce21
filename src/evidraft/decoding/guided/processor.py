"""The DMMCS penalty as a LogitsProcessor."""

import math
from collections.abc import Sequence

import torch
from transformers import LogitsProcessor

from evidraft.decoding.guided.goals import Mentioning
from evidraft.decoding.guided.hf_tokens import Tokens
from evidraft.decoding.guided.phrase_tracker import PhraseTracker, TextState, invites
from evidraft.errors import EvidraftError

ALPHA = 0.8
NATURAL = 0.1  # from this probability, the model itself finds a tag in place


class DMMCSLogitsProcessor(LogitsProcessor):
    """Adds to each token's score how much it lowers the penalty.

    `generate` sums these along a beam, so the sum is the whole text's penalty, counted once. A tag is pulled in only
    where the sentence has room for it, and to end without it costs its worth.
    """

    def __init__(self, tokens: Tokens, goals: Sequence[Mentioning], alphas: Sequence[float]) -> None:
        self._tokens, self._progress = tokens, [PhraseTracker(goal, tokens) for goal in goals]
        # D spans about ln V nats among a step's likely candidates. Each tag keeps its pull however many there are.
        self._weights = [
            alpha / (1 - alpha) * math.log(tokens.count) * len(goal.mmcs)
            for goal, alpha in zip(goals, alphas, strict=True)
        ]
        self._states: dict[tuple[int, ...], TextState] = {}  # by prompt number and tokens, since beams change rows

    def __call__(self, input_ids: torch.LongTensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        if not self._progress or len(input_ids) % len(self._progress):
            raise EvidraftError(f"the processor has tags for {len(self._progress)} prompts, which is not this batch")
        if not any(self._weights):
            return scores
        per_prompt, states = len(input_ids) // len(self._progress), {}
        guided, joins = scores.clone(), self._tokens.joins(scores.shape[1], scores.device)
        silent = self._tokens.silent[self._tokens.silent < scores.shape[1]]
        for row, tokens in enumerate(input_ids.tolist()):
            prompt = row // per_prompt
            progress, weight = self._progress[prompt], self._weights[prompt]
            if not weight:
                continue
            before = self._states.get((prompt, *tokens[:-1]))  # none on a call's first step
            state = states[prompt, *tokens] = progress.advance(before, tokens[-1]) if before else progress.start(tokens)
            ahead = progress.outlook(state)
            if state.nodes:
                guided[row].add_(joins, alpha=weight * (ahead.after_a_break - ahead.within_a_word))
                guided[row] += weight * (ahead.now - ahead.after_a_break)
            own, gains = scores[row, ahead.tokens], ahead.now - scores.new_tensor(ahead.distances)
            # Pulled in anywhere, tags come as a bare list.
            pulled = (len(own) if state.fresh else ahead.first_capital) if invites(state) else ahead.first_opener
            if ahead.after_a_break > min(ahead.distances[pulled:], default=math.inf):
                unnatural = own[pulled:] < scores[row].logsumexp(0) + math.log(NATURAL)
                gains[pulled:].masked_fill_(unnatural, ahead.now - ahead.after_a_break)
            guided[row, ahead.tokens] = own + weight * gains
            if ahead.after_a_break:  # a terse model would stop before it came to a place for its tags
                guided[row, silent] -= weight * ahead.after_a_break
        self._states = states
        return guided  # type: ignore[return-value]
