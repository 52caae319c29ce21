"""A model's figures on patients that it has not learned from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean

import numpy as np
import torch

from evidraft.drafting.model import Look, Model, Query
from evidraft.experiments.meteor import meteor_stem
from evidraft.experiments.plan import Strategy
from evidraft.experiments.strategies import ask
from evidraft.learning import metrics
from evidraft.learning.examples import Example, labels_of
from evidraft.parallel import batches
from evidraft.reading.answers import Answers
from evidraft.reading.vocabulary import Role
from evidraft.settings import Writer

BATCH = 32
ANSWER_COUNTS = (0, 1, 2, 4, 6, 8, 10, 12)


@dataclass(frozen=True)
class Outlook:
    """Arrays of [cases, keywords]."""

    truth: np.ndarray
    probability: np.ndarray
    predicted: np.ndarray
    vacuity: np.ndarray
    dissonance: np.ndarray


def outlook(
    model: Model, examples: Sequence[Example], asked: Sequence[Sequence[int]] = (), looks: Sequence[Look] = ()
) -> Outlook:
    """What the model makes of these cases, once any `asked` keywords of each are answered truthfully."""
    queries = batches(_queries(examples, asked or [()] * len(examples)), 128)
    parts = [model.consider(batch, look)[1] for batch, look in zip_longest(queries, looks)]
    names = ("probability", "predicted", "vacuity", "dissonance")
    figures = (torch.cat([getattr(part, name) for part in parts]).cpu().numpy() for name in names)
    return Outlook(labels_of(examples, len(model.vocabulary)).numpy(), *figures)


def keyword_figures(model: Model, seen: Outlook) -> dict[str, float]:
    findings = model.vocabulary.with_role(Role.FINDING)
    right = np.where(seen.truth, seen.probability, 1 - seen.probability)
    return {
        "f1": metrics.micro_f1(seen.predicted, seen.truth),
        "map": metrics.mean_average_precision(seen.probability, seen.truth),
        "finding_f1": metrics.micro_f1(seen.predicted[:, findings], seen.truth[:, findings]),
        "log_loss": float(-np.log(right.clip(min=1e-4)).sum(1).mean()),
        "vacuity": float(seen.vacuity.mean()),
        "dissonance": float(seen.dissonance.mean()),
    }


def text_figures(model: Model, examples: Sequence[Example], writer: Writer) -> dict[str, float | None]:
    """Of first drafts with no answers. A case without an image has nothing else, so it is given all its keywords."""
    if not examples:
        return dict.fromkeys(("bleu4", "rouge_l", "meteor_stem"))
    texts, captions = first_drafts(model, examples, writer), [example.caption or "" for example in examples]
    written, references = (list(map(metrics.metric_tokens, own)) for own in (texts, captions))
    return {
        "bleu4": metrics.bleu(written, references)[3],
        "rouge_l": metrics.rouge_l(written, references),
        "meteor_stem": fmean(map(meteor_stem, texts, captions, strict=True)),
    }


def first_drafts(
    model: Model, examples: Sequence[Example], writer: Writer, asked: Sequence[Sequence[int]] = ()
) -> list[str]:
    every = range(len(model.vocabulary))
    queries = _queries(examples, asked or [() if example.views else every for example in examples])
    results = (result for batch in batches(queries, BATCH) for result in model.draft(batch, writer))
    return [result.drafts[0].text if result.drafts else "" for result in results]


def questions_for(strategy: Strategy, model: Model, examples: Sequence[Example], most: int) -> list[list[int]]:
    queries = _queries(examples, [()] * len(examples))
    return [own for batch in batches(queries, 128) for own in ask(strategy, model, batch, most)]


def f1_by_answers(strategy: Strategy, model: Model, examples: Sequence[Example]) -> dict[int, float]:
    """Micro F1 over all keywords, the answered ones too, after each number of true answers."""
    questions = questions_for(strategy, model, examples, max(ANSWER_COUNTS))
    looks = list(map(model.look, batches(_queries(examples, questions), 128)))
    seen = ((count, outlook(model, examples, [own[:count] for own in questions], looks)) for count in ANSWER_COUNTS)
    return {count: metrics.micro_f1(own.predicted, own.truth) for count, own in seen}


def _queries(examples: Sequence[Example], asked: Sequence[Sequence[int]]) -> list[Query]:
    return [Query("", e.views, Answers.from_truth(e.keywords, own)) for e, own in zip(examples, asked, strict=True)]
