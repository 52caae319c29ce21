"""Any model of transformers that can `generate`, as evidraft's search sees it."""

from collections.abc import Mapping
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from evidraft.decoding.search import Steps
from evidraft.errors import EvidraftError

_READ_ONCE = ("pixel_values", "pixel_attention_mask", "inputs_embeds", "mm_encoder_outputs")


class Prompted(Steps, Protocol):
    """A model that has its prompts or images, and is about to write."""

    prompts: list[list[int]]  # the tokens of each case so far
    end: int
    device: torch.device


class PretrainedSteps:
    """`generate` prepares the inputs, as only each model's own class can, and hands over before the first token.

    A prompt is therefore read once, and not once for each beam.
    """

    def __init__(self, model: Any, inputs: Mapping[str, Any]) -> None:
        self._model, self._tokens, ends, self._held = model.generate(
            **inputs,
            custom_generate=_hand_over,
            max_new_tokens=1,  # the search has its own limit
            num_beams=1,
            num_return_sequences=1,
            use_cache=True,
            cache_implementation="dynamic",
        )
        if ends is None:
            raise EvidraftError("the model names no token that ends a text: set its generation_config.eos_token_id")
        self.end, *self._other_ends = dict.fromkeys([ends] if isinstance(ends, int) else ends)
        self.prompts, self.device, self._is_first = self._tokens.tolist(), self._tokens.device, True

    def step(self, words: Tensor) -> Tensor:
        model, is_first = self._model, self._is_first
        if not is_first:
            self._tokens = torch.cat([self._tokens, words[:, None]], 1)
        inputs = model.prepare_inputs_for_generation(
            self._tokens, next_sequence_length=None if is_first else 1, is_first_iteration=is_first, **self._held
        )
        outputs = model(**inputs, return_dict=True)
        held = model._update_model_kwargs_for_generation(outputs, self._held, model.config.is_encoder_decoder)
        self._held, self._is_first = {name: value for name, value in held.items() if name not in _READ_ONCE}, False
        scores = outputs.logits[:, -1].float().log_softmax(-1)
        if self._other_ends:  # a chat model can end its turn or its text
            scores[:, self.end] = scores[:, [self.end, *self._other_ends]].logsumexp(1)
            scores[:, self._other_ends] = -torch.inf
        return scores

    def reorder(self, rows: Tensor) -> None:
        self._held = {name: self._selected(name, value, rows) for name, value in self._held.items()}
        self._tokens = self._tokens[rows]

    def _selected(self, name: str, value: Any, rows: Tensor) -> Any:
        if hasattr(value, "reorder_cache"):
            value.reorder_cache(rows)
        elif name == "encoder_outputs":
            return BaseModelOutput(value.last_hidden_state[rows])
        elif name == "position_ids" and value is not None:  # with several axes, they come first
            return value[..., rows, :] if value.shape[-2] > 1 else value.expand(*value.shape[:-2], len(rows), -1)
        elif isinstance(value, Tensor):  # a row may have several images
            return value.unflatten(0, (len(self._tokens), -1))[rows].flatten(0, 1)
        return value


def _hand_over(
    model: Any,
    input_ids: Tensor,
    logits_processor: Any,
    stopping_criteria: Any,
    generation_config: Any,
    **model_kwargs: Any,
) -> tuple[Any, Tensor, int | list[int] | None, dict[str, Any]]:
    return model, input_ids, generation_config.eos_token_id, model_kwargs
