"""Show and Tell and ViT-GPT2, both on a frozen ViT's outputs [cases, tokens, width]."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import GPT2LMHeadModel, VisionEncoderDecoderModel, ViTModel
from transformers.modeling_outputs import BaseModelOutput

from evidraft.decoding.guided.hf_steps import PretrainedSteps
from evidraft.device import fastest_precision
from evidraft.learning.loop import descend

IGNORED = -100
WIDTH = 256


class ShowAndTell(nn.Module):
    """Vinyals et al., CVPR 2015: an LSTM that is shown the image once, before its first word."""

    name, epochs, rate, batch_size = "Show and Tell", 12, 4e-3, 32

    def __init__(self, image_width: int, tokens: int, end: int) -> None:
        super().__init__()
        self.end, self.dropout = end, nn.Dropout(0.4)
        self.image, self.token = nn.Linear(image_width, WIDTH), nn.Embedding(tokens, WIDTH)
        self.lstm, self.output = nn.LSTM(WIDTH, WIDTH, batch_first=True), nn.Linear(WIDTH, tokens)

    def forward(self, seen: Tensor, tokens: Tensor) -> Tensor:
        states, _ = self.lstm(self.dropout(self.token(tokens)), self.look(seen))
        return self.output(self.dropout(states))

    def look(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        return self.lstm(self.image(self.dropout(seen.mean(1, keepdim=True))))[1]

    def steps(self, seen: Tensor) -> LSTMSteps:
        return LSTMSteps(self, seen)


class LSTMSteps:
    @torch.no_grad()
    def __init__(self, model: ShowAndTell, seen: Tensor) -> None:
        self._model, self._state = model, model.look(seen)
        self.prompts, self.end, self.device = [[model.end]] * len(seen), model.end, seen.device

    def step(self, words: Tensor) -> Tensor:
        states, self._state = self._model.lstm(self._model.token(words)[:, None], self._state)
        return self._model.output(states[:, 0]).float().log_softmax(-1)

    def reorder(self, rows: Tensor) -> None:
        self._state = self._state[0][:, rows], self._state[1][:, rows]


class ViTGPT2(nn.Module):
    """transformers' VisionEncoderDecoderModel. The cross-attention is new, and starts out silent."""

    name, epochs, rate, batch_size = "ViT-GPT2", 3, 3e-4, 16

    def __init__(self, vit: str, gpt2: str, kept: Sequence[int], end: int) -> None:
        super().__init__()
        decoder: Any = GPT2LMHeadModel.from_pretrained(gpt2, add_cross_attention=True, use_safetensors=True)
        embeddings = decoder.get_input_embeddings().weight.detach()[list(kept)]
        decoder.resize_token_embeddings(len(kept)).weight.data.copy_(embeddings)
        for block in decoder.transformer.h:
            nn.init.zeros_(block.crossattention.c_proj.weight)
        encoder = ViTModel.from_pretrained(vit, add_pooling_layer=False, use_safetensors=True).requires_grad_(False)
        self.end, self.model = end, VisionEncoderDecoderModel(encoder=encoder, decoder=decoder)
        self.model.generation_config.update(decoder_start_token_id=end, eos_token_id=end, pad_token_id=end)

    def forward(self, seen: Tensor, tokens: Tensor) -> Tensor:
        return self.model(encoder_outputs=BaseModelOutput(seen), decoder_input_ids=tokens, use_cache=False).logits

    def steps(self, seen: Tensor) -> PretrainedSteps:
        return PretrainedSteps(self.model, {"encoder_outputs": BaseModelOutput(seen)})


def fit(model: ShowAndTell | ViTGPT2, seen: Tensor, captions: Sequence[list[int]], most_tokens: int) -> None:
    """A caption that is cut short teaches no end."""
    texts = [torch.tensor([model.end, *caption, model.end][: most_tokens + 1]) for caption in captions]
    precision, mean_length = fastest_precision(seen.device), sum(map(len, texts)) / len(texts)

    def loss(rows: Tensor) -> Tensor:
        own = pad_sequence([texts[row] for row in rows], batch_first=True, padding_value=IGNORED).to(seen.device)
        with torch.autocast(seen.device.type, precision, enabled=precision != torch.float32):
            logits = model(seen[rows], own[:, :-1].clamp(min=0))
        total = nn.functional.cross_entropy(logits.flatten(0, 1).float(), own[:, 1:].flatten(), reduction="sum")
        return total / (len(rows) * mean_length)

    lengths = torch.tensor([len(text) for text in texts])
    descend(model, loss, lengths, model.epochs, model.rate, f"Training {model.name}", model.batch_size)
