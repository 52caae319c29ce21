"""Whether a new version is no worse than the live one, on the held-out patients."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import torch
from torch import Tensor

from evidraft.drafting.model import Model, Query
from evidraft.learning import metrics
from evidraft.learning.calibration import FEWEST_PATIENTS, enough_of
from evidraft.learning.examples import Example, known_of, labels_of
from evidraft.parallel import batches
from evidraft.reading.answers import Answers

NOISE = 2.0  # standard errors of the difference, paired by patient
# ROUGE-L that may be lost beyond the noise. One other stock phrase moves every draft a little, and all the same way.
REWORDING = 0.01
MOST_TO_DRAFT = 48


@dataclass(frozen=True)
class Scores:
    f1: float | None  # of the keywords, before any answer
    losses: dict[str, float]  # each patient's log loss on them
    rouge_l: dict[str, float]  # of each patient's first draft, given all the labels


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str


def score(model: Model, held_out: Sequence[Example]) -> Scores:
    return Scores(*_keyword_scores(model, held_out), _text_scores(model, held_out))


def judge(new: Scores, live: Scores) -> Verdict:
    gains = {
        "keywords": [live.losses[patient] - loss for patient, loss in new.losses.items()],
        "drafts": [rouge - live.rouge_l[patient] + REWORDING for patient, rouge in new.rouge_l.items()],
    }
    patients = len(new.losses.keys() | new.rouge_l.keys())
    telling = {part: own for part, own in gains.items() if len(own) >= FEWEST_PATIENTS}
    if not telling:
        return Verdict(True, f"untested: {patients} held-out patients are too few to tell ({FEWEST_PATIENTS} needed)")
    for part, own in telling.items():
        if fmean(own) < -NOISE * stdev(own) / math.sqrt(len(own)):
            return Verdict(False, f"its {part} are worse on {len(own)} held-out patients")
    return Verdict(True, f"no worse on {patients} held-out patients")


def _keyword_scores(model: Model, held_out: Sequence[Example]) -> tuple[float | None, dict[str, float]]:
    count = len(model.vocabulary)
    examples = enough_of([example for example in held_out if example.views], count)
    if not examples:
        return None, {}
    parts = [model.consider([_query(model, e, Answers()) for e in batch])[1] for batch in batches(examples, 128)]
    probability = torch.cat([part.probability for part in parts]).cpu().clamp(1e-4, 1 - 1e-4)
    predicted = torch.cat([part.predicted for part in parts]).cpu()
    truth, known = labels_of(examples, count), known_of(examples, count)
    losses = -(torch.where(truth, probability, 1 - probability).log() * known).sum(1)
    by_patient = defaultdict(list)
    for example, loss in zip(examples, losses.tolist(), strict=True):
        by_patient[example.patient].append(loss)
    f1 = metrics.set_f1(_members(predicted & known), _members(truth & known)).micro
    return f1, {patient: fmean(own) for patient, own in by_patient.items()}


def _text_scores(model: Model, held_out: Sequence[Example]) -> dict[str, float]:
    examples = list({example.patient: example for example in held_out if example.caption}.values())[:MOST_TO_DRAFT]
    every = set(range(len(model.vocabulary)))
    queries = [
        _query(model, e, Answers.from_truth(e.keywords, every - e.unknown - e.undecided, not e.unknown))
        for e in examples
    ]
    texts = [result.drafts[0].text if result.drafts else "" for result in model.draft(queries)]
    return {
        example.patient: metrics.rouge_l([metrics.metric_tokens(text)], [metrics.metric_tokens(example.caption or "")])
        for example, text in zip(examples, texts, strict=True)
    }


def _query(model: Model, example: Example, answers: Answers) -> Query:
    return Query("", example.views if model.description.encoder else (), answers)


def _members(mask: Tensor) -> list[list[int]]:
    return [row.nonzero().flatten().tolist() for row in mask]
