"""Fine-tuning a pretrained writer with LoRA (Hu et al., ICLR 2022), on words that several patients share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from evidraft.cases import Case
from evidraft.decoding.words import learn_words
from evidraft.device import fastest_precision
from evidraft.drafting.model import Model
from evidraft.drafting.pretrained.request import Request, prompt_for
from evidraft.drafting.pretrained.writer import MOST_TOKENS, Author, peft
from evidraft.errors import WorkspaceError
from evidraft.learning.loop import descend
from evidraft.quiet import silenced
from evidraft.reading.language.tokens import tokenize
from evidraft.reading.mining.corpus import TaggedText
from evidraft.reading.sections import asserting_text

MASK = "___"
IGNORED = -100
IMAGE_LAYERS = r"((.*\.)?(vision_\w+|visual|qformer)|encoder)\..*"  # they stay as they are
RANK, RATE, BATCH = 8, 1e-3, 2


@dataclass(frozen=True)
class PromptedSentence:
    request: Request
    sentence: str  # with MASK for each word that too few patients share


def lessons_from(cases: Sequence[Case], model: Model) -> list[PromptedSentence]:
    """One for each sentence that states a keyword. Its prompt holds what it states, and nothing else."""
    reader, lessons = model.reader, []
    shared = set(learn_words((TaggedText(case.patient, case.caption or "") for case in cases), reader.lexicon))
    for case in cases:
        for statement in reader.statements(masked(asserting_text(case.caption or ""), shared)):
            if stated := [mention.finding for mention in statement.mentions if mention.finding.holds]:
                request = Request(prompt_for(stated, model.composer.habits), image=next(iter(case.images), None))
                lessons.append(PromptedSentence(request, statement.sentence.text))
    return lessons


def masked(text: str, shared: Collection[str]) -> str:
    """A masked word is neither predicted nor read, so no gradient depends on it."""
    for word, start, end in reversed(tokenize(text)):
        if word not in shared and word != ".":
            text = f"{text[:start]}{MASK}{text[end:]}"
    return " ".join(text.split())


def tune(writer: str, lessons: Sequence[PromptedSentence], adapter: Path, epochs: int, seed: int) -> int:
    """Writes the folder `adapter`, and gives the number of lessons that the writer could read."""
    library, author = peft(), Author(writer, precision=torch.float32)
    lessons, device = [lesson for lesson in lessons if author.can_read(lesson.request)], author.model.device
    if not lessons:
        raise WorkspaceError(f"no signed report states a keyword, or {writer} needs an image and none has one")
    config = library.LoraConfig(
        r=RANK, lora_alpha=2 * RANK, target_modules="all-linear", exclude_modules=IMAGE_LAYERS if author.sees else None
    )
    precision = fastest_precision(device)

    def loss(rows: Tensor) -> Tensor:
        with torch.autocast(device.type, precision, enabled=precision != torch.float32):
            return torch.stack([lesson_loss(author, lessons[row]) for row in rows]).mean()

    with torch.random.fork_rng(), silenced("fan_in_fan_out"):  # peft sets it right by itself
        torch.manual_seed(seed)
        tuned = library.get_peft_model(author.model, config)
        lengths = torch.tensor([len(lesson.sentence) for lesson in lessons])
        descend(tuned, loss, lengths, epochs, RATE, "Tuning the writer", BATCH)
    tuned.save_pretrained(adapter, save_embedding_layers=False)
    return len(lessons)


def lesson_loss(author: Author, lesson: PromptedSentence) -> Tensor:
    inputs: dict[str, Any] = dict(author.inputs(lesson.request))
    tokens, labels = torch.tensor(targets(author, lesson.sentence, inputs), device=author.model.device)[:, None]
    if author.continues_prompt:
        for name in inputs.keys() & {"attention_mask", "token_type_ids", "mm_token_type_ids", "image_attention_mask"}:
            inputs[name] = torch.cat([inputs[name], inputs[name][:, -1:].repeat_interleave(tokens.shape[1], 1)], 1)
        inputs["input_ids"] = torch.cat([inputs["input_ids"], tokens], 1)
        logits = author.model(**inputs, use_cache=False).logits[:, -tokens.shape[1] - 1 : -1]
    else:
        start = torch.full_like(tokens[:, :1], author.model.generation_config.decoder_start_token_id)
        logits = author.model(**inputs, decoder_input_ids=torch.cat([start, tokens[:, :-1]], 1), use_cache=False).logits
    total = torch.nn.functional.cross_entropy(logits[0].float(), labels[0], ignore_index=IGNORED, reduction="sum")
    return total / (labels != IGNORED).sum().clamp(min=1)


def targets(author: Author, sentence: str, inputs: dict[str, Any]) -> tuple[list[int], list[int]]:
    """A sentence's tokens, and the same with IGNORED for the masks."""
    after_a_word = author.continues_prompt and author.tokenizer.decode(inputs["input_ids"][0, -1:]).strip()
    text = f" {sentence}" if after_a_word else sentence
    spelled = author.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    pairs = zip(spelled.input_ids, spelled.offset_mapping, strict=True)
    labels = [IGNORED if MASK[0] in text[start:end] else token for token, (start, end) in pairs]
    return [*spelled.input_ids, author.ends[-1]][:MOST_TOKENS], [*labels, author.ends[-1]][:MOST_TOKENS]
