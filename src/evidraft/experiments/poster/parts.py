"""The pretrained parts: a frozen ViT, and GPT-2's tokenizer cut down to an archive's tokens."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoImageProcessor, AutoTokenizer, GPT2Tokenizer, ViTModel

from evidraft.device import best_device, fastest_precision
from evidraft.images.pixels import read_image
from evidraft.parallel import batches
from evidraft.progress import track

GRID = 3  # the patches are pooled to this many a side


@torch.no_grad()
def see(vit: str, images: Sequence[Path]) -> Tensor:
    """[images, 1 + GRID², width]: the class token, and the pooled patches."""
    device, processor, found = best_device(), AutoImageProcessor.from_pretrained(vit), []
    model = ViTModel.from_pretrained(
        vit, add_pooling_layer=False, use_safetensors=True, dtype=fastest_precision(device)
    )
    model.to(device)
    for batch in track(batches(images, 8), "Encoding images"):
        pixels = processor(list(map(read_image, batch)), return_tensors="pt")["pixel_values"]
        tokens = model(pixels.to(device, model.dtype)).last_hidden_state.float().cpu()
        patches = tokens[:, 1:].mT.unflatten(2, (round((tokens.shape[1] - 1) ** 0.5), -1))
        found.append(
            torch.cat([tokens[:, :1], torch.nn.functional.adaptive_avg_pool2d(patches, GRID).flatten(2).mT], 1)
        )
    return torch.cat(found)


def reduced_tokenizer(gpt2: str, texts: Sequence[str]) -> tuple[GPT2Tokenizer, list[int]]:
    """It spells `texts` as GPT-2's does, and anything else in smaller pieces. Also gives each token's id in GPT-2.

    Most of a small GPT-2's work goes into scoring 50,257 tokens, of which an archive uses a tenth.
    """
    whole = AutoTokenizer.from_pretrained(gpt2)
    used = {token for text in texts for token in whole.tokenize(text)}
    pieces = {token[start:end] for token in used for end in range(len(token) + 1) for start in range(end)}
    ids = whole.get_vocab()
    kept = sorted((t for t in ids if t in pieces or len(t) == 1 or t == whole.eos_token), key=ids.__getitem__)
    vocabulary = {token: at for at, token in enumerate(kept)}
    merges = json.loads(whole.backend_tokenizer.to_str())["model"]["merges"]
    merges = [(a, b) for a, b in merges if {a, b, a + b} <= vocabulary.keys()]
    return GPT2Tokenizer(vocabulary, merges), [ids[token] for token in kept]
