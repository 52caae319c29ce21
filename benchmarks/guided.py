"""What DMMCS costs and gains on pretrained models, with the tags of synthetic cases.

`python -m benchmarks guided` gives the costs, and `python -m benchmarks.guided` the gains, with the texts.
"""

import random
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import torch
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoProcessor, AutoTokenizer

from benchmarks.timing import Row, seconds
from evidraft import DMMCS
from evidraft.demo.phantom import draw_phantom
from evidraft.demo.reports import KEYWORDS, choose_findings, write_report
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Vocabulary

LANGUAGE, VISION = "distilbert/distilgpt2", "HuggingFaceTB/SmolVLM-256M-Instruct"
PROMPT, QUESTION = "Findings: the chest radiograph demonstrates", "Describe the findings of this chest radiograph."
TOKENS = 32


def guide_and_cases() -> tuple[DMMCS, list[dict]]:
    """Eight cases with one or two findings, and eight with more."""
    chance = random.Random(0)
    archive = [choose_findings(chance) for _ in range(500)]
    guide = DMMCS.fit([write_report(findings, chance) for findings in archive], [list(own) for own in archive])
    drawn = [choose_findings(chance) for _ in range(400)]
    return guide, [*[own for own in drawn if 0 < len(own) < 3][:8], *[own for own in drawn if len(own) >= 3][:8]]


class Continuing:
    def __init__(self) -> None:
        self.tokenizer, self.model = (
            AutoTokenizer.from_pretrained(LANGUAGE),
            AutoModelForCausalLM.from_pretrained(LANGUAGE),
        )
        self.options = {"num_beams": 5, "no_repeat_ngram_size": 3, "pad_token_id": self.tokenizer.eos_token_id}

    def inputs(self, findings: dict) -> dict:
        return self.tokenizer(PROMPT, return_tensors="pt")


class Describing:
    def __init__(self) -> None:
        self.processor = AutoProcessor.from_pretrained(VISION, do_image_splitting=False)
        self.model = AutoModelForImageTextToText.from_pretrained(VISION, dtype=torch.float32)
        self.tokenizer, self.options = self.processor.tokenizer, {"num_beams": 3}

    def inputs(self, findings: dict) -> dict:
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": QUESTION}]}
        prompt = self.processor.apply_chat_template([turn], add_generation_prompt=True)
        return self.processor(text=prompt, images=[draw_phantom(findings, 0).convert("RGB")], return_tensors="pt")


def write(writer: Continuing | Describing, guide: DMMCS | None, findings: dict, **options: int) -> str:
    inputs = writer.inputs(findings)
    processors = [guide.logits_processor(writer.tokenizer, [list(findings)])] if guide else []
    output = writer.model.generate(
        **inputs, **writer.options, **options, max_new_tokens=TOKENS, logits_processor=processors
    )
    return " ".join(
        writer.tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).split()
    )


def run(scratch: Path) -> Iterator[Row]:
    (guide, cases), writer = guide_and_cases(), Continuing()
    timed, name = partial(write, writer, min_new_tokens=TOKENS), f"distilgpt2, 5 beams × {TOKENS} tokens"
    timed(guide, cases[0])  # a tokenizer's tokens are read once
    ratios = [seconds(partial(timed, guide, own)) / seconds(partial(timed, None, own)) for own in cases]
    yield Row(f"Time that DMMCS adds, {name}", 100 * (median(ratios) - 1), unit="%")

    guide.save(scratch / "guide.json")
    guided, plain = zip(*[(_peak(scratch / "guide.json"), _peak("")) for _ in range(3)], strict=True)
    yield Row(f"Peak memory that DMMCS adds, {name}", 100 * (median(guided) / median(plain) - 1), unit="%")


def _peak(guide: Path | str) -> int:
    """Of a process of its own that loads the model and writes one text."""
    command = [sys.executable, "-c", f"from {__name__} import print_peak; print_peak({str(guide)!r})"]
    return int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def print_peak(guide: str) -> None:
    findings = dict.fromkeys(["cardiomegaly", "nodule", "pleural effusion"])
    write(Continuing(), DMMCS.load(guide) if guide else None, findings, min_new_tokens=TOKENS)
    print(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def print_gains(writer: Continuing | Describing) -> None:
    (guide, cases), vocabulary = guide_and_cases(), Vocabulary(KEYWORDS)
    for used in (None, guide):
        stated = run_together = 0
        for findings in cases:
            text, names = write(writer, used, findings), "|".join(findings)
            stated += len(Reader(vocabulary).stated(text) & set(map(vocabulary.index, findings)))
            run_together += bool(re.search(f"({names}) ({names})", text.lower()))
            print("   ", list(findings), text)
        print(
            f"{writer.model.name_or_path} {'with' if used else 'without'} DMMCS: {stated} of {sum(map(len, cases))} "
            f"tags stated; {run_together} of {len(cases)} texts run two tags together"
        )


if __name__ == "__main__":
    print_gains(Continuing())
    print_gains(Describing())
