"""The usual script for captioning a folder: transformers' processors, float32 image networks and `generate`.

Its decoder has the size of evidraft's, sees as few image tokens, and writes as many words. Its weights are random,
which costs the same time. Usage: python -m benchmarks.usual FOLDER VOCABULARY WORDS NETWORK@SIDE...
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, GPT2Config, GPT2LMHeadModel, SiglipImageProcessorPil

from evidraft.settings import Settings

BATCH, BEAMS, IMAGE_TOKENS = 16, 5, 16


def read(file: Path) -> Image.Image:
    if file.suffix != ".dcm":
        return Image.open(file).convert("RGB")
    import pydicom

    dataset = pydicom.dcmread(file)
    values = pydicom.pixels.apply_voi_lut(dataset.pixel_array, dataset)
    return Image.fromarray(((values - values.min()) / np.ptp(values) * 255).astype(np.uint8)).convert("RGB")


class Network:
    def __init__(self, described: str) -> None:
        name, side = described.split("@")
        model = AutoModel.from_pretrained(name, dtype=torch.float32)
        self.model = getattr(model, "vision_model", model)
        self.processor = SiglipImageProcessorPil(size={"height": int(side), "width": int(side)})  # resizes and scales
        self.bridge = torch.nn.LazyLinear(Settings.decoder.width)

    def tokens(self, pictures: list[Image.Image]) -> torch.Tensor:
        last = self.model(**self.processor(pictures, return_tensors="pt")).last_hidden_state
        return self.bridge(torch.adaptive_avg_pool1d(last.flatten(2) if last.ndim == 4 else last.mT, IMAGE_TOKENS).mT)


class Captioner:
    def __init__(self, vocabulary: int, words: int, *networks: str) -> None:
        size, self.words, self.networks = Settings.decoder, words, list(map(Network, networks))
        shape = {"n_embd": size.width, "n_layer": size.blocks, "n_head": size.heads, "n_inner": 2 * size.width}
        ends = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
        config = GPT2Config(vocab_size=vocabulary, add_cross_attention=True, **shape, **ends)
        self.decoder = GPT2LMHeadModel(config).eval()

    @torch.no_grad()
    def caption(self, files: Sequence[Path]) -> Iterator[str]:
        for start in range(0, len(files), BATCH):
            batch = files[start : start + BATCH]
            pictures = list(map(read, batch))
            texts = self.decoder.generate(
                torch.zeros(len(batch), 1, dtype=torch.long),
                encoder_hidden_states=sum(network.tokens(pictures) for network in self.networks),
                num_beams=BEAMS,
                min_new_tokens=self.words,
                max_new_tokens=self.words,
            )
            yield from (json.dumps([file.name, text]) for file, text in zip(batch, texts.tolist(), strict=True))


if __name__ == "__main__":
    folder, vocabulary, words, *networks = sys.argv[1:]
    for line in Captioner(int(vocabulary), int(words), *networks).caption(sorted(Path(folder).iterdir())):
        print(line)
