"""The usual script for captioning a folder: transformers' processor, a float32 encoder and `generate`.

Its decoder has the size of evidraft's, sees as few image tokens, and writes as many words. Its weights are random,
which costs the same time. Usage: python -m benchmarks.usual FOLDER ENCODER VOCABULARY WORDS
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import GPT2Config, GPT2LMHeadModel, SiglipImageProcessorPil, SiglipVisionModel

from evidraft.settings import Settings

BATCH, BEAMS, IMAGE_TOKENS = 16, 5, 16


def read(file: Path) -> Image.Image:
    if file.suffix != ".dcm":
        return Image.open(file).convert("RGB")
    import pydicom

    dataset = pydicom.dcmread(file)
    values = pydicom.pixels.apply_voi_lut(dataset.pixel_array, dataset)
    return Image.fromarray(((values - values.min()) / np.ptp(values) * 255).astype(np.uint8)).convert("RGB")


class Captioner:
    def __init__(self, encoder: str, vocabulary: int, words: int) -> None:
        size, self.words = Settings.decoder, words
        self.processor = SiglipImageProcessorPil.from_pretrained(encoder)
        self.encoder = SiglipVisionModel.from_pretrained(encoder, dtype=torch.float32)
        self.bridge = torch.nn.Linear(self.encoder.config.hidden_size, size.width)
        shape = {"n_embd": size.width, "n_layer": size.blocks, "n_head": size.heads, "n_inner": 2 * size.width}
        ends = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
        config = GPT2Config(vocab_size=vocabulary, add_cross_attention=True, **shape, **ends)
        self.decoder = GPT2LMHeadModel(config).eval()

    @torch.inference_mode()
    def caption(self, files: Sequence[Path]) -> Iterator[str]:
        for start in range(0, len(files), BATCH):
            batch = files[start : start + BATCH]
            patches = self.encoder(**self.processor(list(map(read, batch)), return_tensors="pt")).last_hidden_state
            texts = self.decoder.generate(
                torch.zeros(len(batch), 1, dtype=torch.long),
                encoder_hidden_states=self.bridge(torch.adaptive_avg_pool1d(patches.mT, IMAGE_TOKENS).mT),
                num_beams=BEAMS,
                min_new_tokens=self.words,
                max_new_tokens=self.words,
            )
            yield from (json.dumps([file.name, text]) for file, text in zip(batch, texts.tolist(), strict=True))


if __name__ == "__main__":
    folder, encoder, vocabulary, words = sys.argv[1:]
    for line in Captioner(encoder, int(vocabulary), int(words)).caption(sorted(Path(folder).iterdir())):
        print(line)
