"""Drafts against the true reports: the keys that they save, and their overlap."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from evidraft.drafting.model import Model
from evidraft.learning import metrics
from evidraft.learning.effort import editing_keys, efforts
from evidraft.learning.examples import Example
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Role
from evidraft.settings import Writer

MOST_CONSTANTS = 100  # captions that are tried as the constant report
MOST_KEYED = 300  # reports, each of which is drafted once more


@dataclass(frozen=True)
class Keystrokes:
    """Mean keys to the true report."""

    reports: int
    answering: float
    editing: float
    keys: float  # those two together
    typing: float  # with no help
    template: float  # typing or editing the constant report, whichever is less for the case
    saved: float  # against that; below zero, the model makes work


@dataclass(frozen=True)
class TextFigures:
    bleu1: float
    bleu2: float
    bleu3: float
    bleu4: float
    rouge_l: float
    cider: float
    finding_micro_f1: float
    finding_macro_f1: float
    confirmed_stated: float | None  # the share of confirmed findings that the text asserts
    distinct: int


def keystrokes(model: Model, examples: Sequence[Example], constant: str, writer: Writer) -> Keystrokes:
    examples = examples[:: (len(examples) - 1) // MOST_KEYED + 1]
    found, texts = list(efforts(model, examples, writer)), [example.caption or "" for example in examples]
    answering, editing = fmean(own.answering for own in found), fmean(own.editing for own in found)
    typing = fmean(editing_keys("", text) for text in texts)
    template = fmean(min(editing_keys("", text), editing_keys(constant, text)) for text in texts)
    keys = answering + editing
    return Keystrokes(len(found), answering, editing, keys, typing, template, template - keys)


def most_typical(captions: Sequence[str]) -> str:
    """Of an even sample of the captions, the one with the best ROUGE-L against the others."""
    sample = captions[:: len(captions) // MOST_CONSTANTS + 1]
    others = list(map(metrics.metric_tokens, sample))
    return max(
        dict.fromkeys(sample), key=lambda own: metrics.rouge_l([metrics.metric_tokens(own)] * len(others), others)
    )


def text_figures(
    reader: Reader, texts: list[str], examples: Sequence[Example], confirmed: Sequence[frozenset[int]]
) -> TextFigures:
    findings = reader.vocabulary.with_role(Role.FINDING)
    written = [metrics.metric_tokens(text) for text in texts]
    references = [metrics.metric_tokens(example.caption or "") for example in examples]
    bleu1, bleu2, bleu3, bleu4 = metrics.bleu(written, references)
    f1 = metrics.finding_f1(texts, [example.keywords for example in examples], reader)
    stated = [
        keyword in reader.stated(text)
        for text, own in zip(texts, confirmed, strict=True)
        for keyword in own.intersection(findings)
    ]
    return TextFigures(
        *(bleu1, bleu2, bleu3, bleu4, metrics.rouge_l(written, references), metrics.cider(written, references)),
        finding_micro_f1=f1.micro,
        finding_macro_f1=f1.macro,
        confirmed_stated=sum(stated) / len(stated) if stated else None,
        distinct=len(set(texts)),
    )
