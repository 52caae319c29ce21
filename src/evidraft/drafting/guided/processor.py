"""The DMMCS penalty as a LogitsProcessor."""

import math
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor
from transformers import LogitsProcessor, PreTrainedTokenizerBase

from evidraft.drafting.guided.progress import Goal, Progress, State, is_negated
from evidraft.errors import EvidraftError

ALPHA = 0.67


class DMMCSLogitsProcessor(LogitsProcessor):
    """Adds to each token's score how much it lowers the penalty.

    `generate` sums these along a beam, so the sum is the whole text's penalty, counted once.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, goals: Sequence[Goal], alpha: float) -> None:
        self._texts, self._joins = _token_texts(tokenizer)
        self._progress = [
            Progress(goal, lambda text: tokenizer.encode(text, add_special_tokens=False)) for goal in goals
        ]
        # D spans about ln V nats among a step's likely candidates. Each tag keeps its pull however many there are.
        self._weights = [alpha / (1 - alpha) * math.log(len(self._texts)) * len(goal.mmcs) for goal in goals]
        self._states: dict[tuple[int, ...], State] = {}  # by prompt number and tokens, since beams change rows

    def __call__(self, input_ids: torch.LongTensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        if not self._progress or len(input_ids) % len(self._progress):
            raise EvidraftError(f"the processor has tags for {len(self._progress)} prompts, which is not this batch")
        if not any(self._weights):
            return scores
        if (
            self._joins.shape != scores.shape[1:] or self._joins.device != scores.device
        ):  # a model may pad its vocabulary
            self._joins = torch.nn.functional.pad(self._joins, (0, scores.shape[1] - len(self._joins))).to(scores)
        per_prompt, states = len(input_ids) // len(self._progress), {}
        guided = scores.clone()
        for row, tokens in enumerate(input_ids.tolist()):
            prompt = row // per_prompt
            progress, weight = self._progress[prompt], self._weights[prompt]
            if not weight:
                continue
            before = self._states.get((prompt, *tokens[:-1]))  # none on a call's first step: a prompt earns nothing
            text = self._texts[tokens[-1]] if tokens and tokens[-1] < len(self._texts) else ""
            start = State(word=text.strip().lower(), fresh=not text.strip())
            state = states[prompt, *tokens] = progress.advance(before, tokens[-1], text) if before else start
            steps = progress.steps(state.said, state.node, is_negated(state), state.fresh)
            if state.node:
                guided[row].add_(self._joins, alpha=weight * (steps.within_a_word - steps.after_a_break))
                guided[row] += weight * steps.after_a_break
            special = steps.tokens.to(scores.device)
            guided[row, special] = scores[row, special] + weight * steps.gains.to(scores)
        self._states = states
        return guided  # type: ignore[return-value]


@lru_cache(maxsize=2)
def _token_texts(tokenizer: PreTrainedTokenizerBase) -> tuple[list[str], Tensor]:
    """Each token as it reads after a word, which is how its leading space shows; and whether it continues that word."""
    anchor = tokenizer.encode("a", add_special_tokens=False)[-1]
    pairs = tokenizer.batch_decode([[anchor, token] for token in range(len(tokenizer))], skip_special_tokens=True)
    texts = [pair.lstrip()[1:] for pair in pairs]
    return texts, torch.tensor([float(text[:1].isalnum()) for text in texts])
