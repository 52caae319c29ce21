"""A language model or a vision-language model from transformers, which writes what it is asked."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoImageProcessor, AutoProcessor, AutoTokenizer, BatchFeature

from evidraft.decoding.guided import DMMCS
from evidraft.device import best_device, fastest_precision
from evidraft.drafting.pretrained.request import Request
from evidraft.errors import EvidraftError
from evidraft.images.pixels import read_image

BEAMS = 4
FEWEST_TOKENS, TOKENS_A_TAG, MOST_TOKENS = 16, 8, 96
_FAILURES = (OSError, ValueError, TypeError, LookupError, ImportError, RuntimeError, SafetensorError)


class Author:
    def __init__(self, name: str, adapter: Path | None = None, precision: torch.dtype | None = None) -> None:
        """`name` is a Hugging Face name or a folder, and `adapter` a folder of LoRA weights for it."""
        self._name, device = name, best_device()
        try:
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            self.sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
            self.model: Any = _class_for(config, self.sees).from_pretrained(
                name, use_safetensors=True, trust_remote_code=False, dtype=precision or fastest_precision(device)
            )
            self.tokenizer: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self._takes_prompt = config.model_type != "vision-encoder-decoder"
            reader = AutoProcessor if self._takes_prompt else AutoImageProcessor
            self._processor: Any = (
                reader.from_pretrained(name, trust_remote_code=False) if self.sees else self.tokenizer
            )
            if adapter:
                self.model = peft().PeftModel.from_pretrained(self.model, adapter).merge_and_unload()
        except _FAILURES as error:
            raise EvidraftError(f"the writer {name} cannot be loaded: {_first_line(error)}") from None
        if hasattr(getattr(self._processor, "image_processor", None), "do_image_splitting"):
            self._processor.image_processor.do_image_splitting = False  # a dozen tiles cost a dozen times as much
        self._chats = bool(getattr(self._processor, "chat_template", None))
        self.continues_prompt = not (config.is_encoder_decoder or config.get_text_config().is_encoder_decoder)
        self.model.to(device).eval()

    def write(self, requests: Sequence[Request]) -> list[str]:
        """Unchecked sentences: several for each request, best first."""
        try:
            return [text for request in requests if self.can_read(request) for text in self._sentences(request)]
        except _FAILURES as error:
            raise EvidraftError(f"the writer {self._name} cannot write: {_first_line(error)}") from None

    @torch.inference_mode()
    def _sentences(self, request: Request) -> list[str]:
        inputs, guide = self.inputs(request), DMMCS({}, {}).logits_processor(self.tokenizer, [request.tags])
        output = self.model.generate(
            **inputs,
            logits_processor=[guide],
            do_sample=False,
            num_beams=BEAMS,
            num_return_sequences=BEAMS,
            max_new_tokens=min(FEWEST_TOKENS + TOKENS_A_TAG * len(request.tags), MOST_TOKENS),
            pad_token_id=self.ends[0],
        )
        written = output[:, inputs["input_ids"].shape[1] :] if self.continues_prompt else output
        return self.tokenizer.batch_decode(written, skip_special_tokens=True)

    def can_read(self, request: Request) -> bool:
        """A captioner that is not made for chat cannot do without an image."""
        return bool(request.image) or self._chats or not self.sees

    def inputs(self, request: Request) -> BatchFeature:
        images = [read_image(request.image)] if self.sees and request.image else []
        if self._chats:
            parts = [*({"type": "image", "image": image} for image in images), {"type": "text", "text": request.prompt}]
            turn = {"role": "user", "content": parts if self.sees else request.prompt}
            inputs = self._processor.apply_chat_template(
                [turn], add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
            )
        else:
            text = {"text": f"{request.prompt}\nReport:"} if self._takes_prompt else {}
            inputs = self._processor(**text, **({"images": images} if images else {}), return_tensors="pt")
        return BatchFeature(dict(inputs)).to(device=self.model.device, dtype=self.model.dtype)

    @property
    def ends(self) -> list[int]:
        """The tokens that end a text. The last is the one that ends a turn, where a model has both."""
        ends = self.model.generation_config.eos_token_id
        return ends if isinstance(ends, list) else [self.tokenizer.eos_token_id if ends is None else ends]


def peft() -> Any:
    try:
        import peft
    except ImportError:
        raise EvidraftError("a tuned writer needs peft: install evidraft with the extra 'lora'") from None
    return peft


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _class_for(config: Any, sees: bool) -> Any:
    if sees:
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
