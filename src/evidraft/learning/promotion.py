"""Whether a new version is no worse than the best so far, on the held-out patients."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, stdev

import torch
from torch import Tensor

from evidraft.drafting.model import Model, Query
from evidraft.learning import metrics
from evidraft.learning.calibration import FEWEST_PATIENTS, enough_of
from evidraft.learning.effort import efforts
from evidraft.learning.examples import Example, known_of, labels_of
from evidraft.parallel import batches
from evidraft.reading.answers import Answers

NOISE = 2.0  # standard errors of the difference, paired by patient
MOST_TO_DRAFT = 48


class Measure(StrEnum):
    """Each is a cost. Its value is how a refusal reads."""

    LOSS = "its keywords are worse"  # log loss
    # Wrong answers teach the very errors that other wrong answers would reward.
    VOUCHED_LOSS = "its keywords are worse by the imported and written reports"
    KEYS = "its reports take more keys"
    WORDING = "its drafts are worse"  # 1 - ROUGE-L


# What may be lost beyond the noise. One other stock phrase moves every draft a little, and all the same way.
_REWORDING = {Measure.WORDING: 0.01, Measure.KEYS: 0.5}


@dataclass(frozen=True)
class Scores:
    f1: float | None  # of the keywords, before any answer
    costs: dict[Measure, dict[str, float]]  # by patient; no measure is empty

    def mean(self, measure: Measure) -> float | None:
        return fmean(self.costs[measure].values()) if measure in self.costs else None


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str
    better: tuple[int, ...] = ()  # the earlier versions that are still the best by some measure


def score(model: Model, held_out: Sequence[Example]) -> Scores:
    f1, costs = _keyword_costs(model, held_out)
    return Scores(f1, {measure: own for measure, own in (costs | _report_costs(model, held_out)).items() if own})


def judge(new: Scores, earlier: Mapping[int, Scores], live: int) -> Verdict:
    """`earlier` has the live version and those that were better than it, so that small losses cannot add up."""
    patients = len({patient for own in new.costs.values() for patient in own})
    telling = [measure for measure, own in new.costs.items() if len(own) >= FEWEST_PATIENTS]
    if not telling:
        return Verdict(True, f"untested: {patients} held-out patients are too few to tell ({FEWEST_PATIENTS} needed)")
    better = set()
    for measure in telling:
        rises = {number: _rises(new, scores, measure) for number, scores in earlier.items()}
        best = max(rises, key=lambda number: (fmean(rises[number]), number))
        # One that gains on the live version adds no loss, and refusing it would keep the worse of the two.
        for number in (best, live) if fmean(rises[live]) > 0 else ():
            own = rises[number]
            if fmean(own) > _REWORDING.get(measure, 0) + NOISE * stdev(own) / math.sqrt(len(own)):
                return Verdict(False, f"{measure} on {len(own)} held-out patients, against version {number}")
        better |= {best} if fmean(rises[best]) > 0 else set()
    return Verdict(True, f"no worse on {patients} held-out patients", tuple(sorted(better)))


def _rises(new: Scores, old: Scores, measure: Measure) -> list[float]:
    return [cost - old.costs[measure][patient] for patient, cost in new.costs[measure].items()]


def _keyword_costs(model: Model, held_out: Sequence[Example]) -> tuple[float | None, dict[Measure, dict[str, float]]]:
    count = len(model.vocabulary)
    examples = enough_of([example for example in held_out if example.views], count)
    if not examples:
        return None, {}
    queries = [Query("", example.views if model.description.encoder else (), Answers()) for example in examples]
    parts = [model.consider(batch)[1] for batch in batches(queries, 128)]
    probability = torch.cat([part.probability for part in parts]).cpu().clamp(1e-4, 1 - 1e-4)
    predicted = torch.cat([part.predicted for part in parts]).cpu()
    truth, known = labels_of(examples, count), known_of(examples, count)
    losses = -(torch.where(truth, probability, 1 - probability).log() * known).sum(1)
    cases = list(zip(examples, losses.tolist(), strict=True))
    return metrics.set_f1(_members(predicted & known), _members(truth & known)).micro, {
        Measure.LOSS: _by_patient(cases),
        Measure.VOUCHED_LOSS: _by_patient(case for case in cases if case[0].is_vouched),
    }


def _report_costs(model: Model, held_out: Sequence[Example]) -> dict[Measure, dict[str, float]]:
    """On the latest reports, so that a department may change its style."""
    captioned = sorted((example for example in held_out if example.caption), key=lambda example: -example.signed)
    latest = dict[str, Example]()
    for example in captioned:
        latest.setdefault(example.patient, example)
    examples = list(latest.values())[:MOST_TO_DRAFT]
    keys, wording = dict[str, float](), dict[str, float]()
    for example, effort in zip(examples, efforts(model, examples), strict=True):
        draft, text = (metrics.metric_tokens(own) for own in (effort.first_draft, example.caption or ""))
        keys[example.patient], wording[example.patient] = effort.keys, 1 - metrics.rouge_l([draft], [text])
    return {Measure.KEYS: keys, Measure.WORDING: wording}


def _by_patient(cases: Iterable[tuple[Example, float]]) -> dict[str, float]:
    costs = defaultdict(list)
    for example, cost in cases:
        costs[example.patient].append(cost)
    return {patient: fmean(own) for patient, own in costs.items()}


def _members(mask: Tensor) -> list[list[int]]:
    return [row.nonzero().flatten().tolist() for row in mask]
