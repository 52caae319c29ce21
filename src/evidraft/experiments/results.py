"""From runs to the contents of results.json, which is all that the report and its plots know. It names no patient."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from evidraft.experiments import intervals
from evidraft.experiments.plan import Strategy, Study
from evidraft.experiments.protocol import Run
from evidraft.experiments.scoring import Outlook
from evidraft.learning import metrics

FORMAT = 2
FIGURES = ("f1", "map", "finding_f1", "log_loss", "bleu4", "rouge_l", "meteor_stem")
VACUITY_BINS = np.logspace(-4, 0, 33)

Json = dict[str, Any]


def results_of(study: Study, runs: Sequence[Run], data: Json) -> Json:
    by_arm = {arm.name: [run for run in runs if run.arm == arm] for arm in study.arms}
    shown = by_arm.get(Strategy.EVIDENTIAL, by_arm[study.arms[0].name])
    return {
        "format": FORMAT,
        "study": asdict(study),
        "data": data,
        "runs": [_run(run) for run in runs if not run.arm.ablation],
        "ablations": [_run(run) for run in runs if run.arm.ablation],
        "summary": _summary(by_arm),
        "details": _details(shown),
    }


def _run(run: Run) -> Json:
    arm, progress = run.arm, run.progress
    return {
        "name": arm.name,
        "strategy": arm.strategy,
        "seed": run.seed,
        **asdict(arm.review),
        "answers": fmean([len(own.feedback.answers) for own in progress.reviews.values()] or [0]),
        "test_cases": len(run.patients),
        "test_patients": len(set(run.patients)),
        "rounds": progress.rounds,
        "f1_by_answers": progress.f1_by_answers,
    }


def _summary(by_arm: dict[str, list[Run]]) -> list[Json]:
    """Each arm over its seeds, and its differences from round 0 and from other arms, paired by test patient."""
    counts = intervals.patient_counts([run.patients for run in next(iter(by_arm.values()))])

    def resampled(seen: Sequence[Outlook]) -> dict[str, np.ndarray]:
        return {
            figure: np.mean([measure(own, drawn) for own, drawn in zip(seen, counts, strict=True)], axis=0)
            for figure, measure in {"f1": intervals.weighted_f1, "map": intervals.weighted_map}.items()
        }

    first = {name: resampled([run.first for run in runs]) for name, runs in by_arm.items()}
    last = {name: resampled([run.last for run in runs]) for name, runs in by_arm.items()}
    gains = {name: last[name]["map"] - first[name]["map"] for name in by_arm}
    summary = []
    for name, runs in by_arm.items():
        others = {"round 0": first[name]} | {
            other: last[other] for other in (Strategy.RANDOM, Strategy.EVIDENTIAL) if other in last and other != name
        }
        recovered = intervals.ratio(gains[name], gains[Strategy.FULL]) if Strategy.FULL in gains else None
        summary.append(
            {
                "name": name,
                "ablation": runs[0].arm.ablation,
                "rounds": [_over_seeds(own) for own in zip(*(run.progress.rounds for run in runs), strict=True)],
                "f1_by_answers": {
                    count: fmean(run.progress.f1_by_answers[count] for run in runs)
                    for count in runs[0].progress.f1_by_answers
                },
                "refused": sum(not own["promoted"] for run in runs for own in run.progress.rounds[1:]),
                "against": {
                    other: {k: asdict(intervals.over_resamples(last[name][k] - values)) for k, values in own.items()}
                    for other, own in others.items()
                },
                "recovered": asdict(recovered) if recovered and name != Strategy.FULL else None,
            }
        )
    return summary


def _over_seeds(rounds: Sequence[Json]) -> Json:
    values = {figure: [own[figure] for own in rounds if own[figure] is not None] for figure in FIGURES}
    return {figure: asdict(intervals.over_seeds(own)) if own else None for figure, own in values.items()}


def _details(runs: Sequence[Run]) -> Json:
    """Of one arm, before and after learning, with its seeds pooled."""
    stages = {"before": [run.first for run in runs], "after": [run.last for run in runs]}
    examples = zip(runs[0].first_examples, runs[0].progress.examples, strict=True)
    return {
        "name": runs[0].arm.name,
        "calibration": {stage: calibration(seen) for stage, seen in stages.items()},
        "vacuity": {stage: _vacuity(seen) for stage, seen in stages.items()},
        "keywords": _by_keyword(runs),
        "examples": [{"before": before["draft"], **after} for before, after in examples],
    }


def calibration(seen: Sequence[Outlook]) -> Json:
    chance = np.concatenate([own.probability.ravel() for own in seen])
    holds = np.concatenate([own.truth.ravel() for own in seen])
    return asdict(metrics.calibration(chance, holds))


def _vacuity(seen: Sequence[Outlook]) -> Json:
    vacuity = np.concatenate([own.vacuity.ravel() for own in seen])
    counts = np.histogram(vacuity.clip(VACUITY_BINS[0], 1), VACUITY_BINS)[0]
    return {"edges": VACUITY_BINS.tolist(), "share": (counts / len(vacuity)).tolist(), "mean": float(vacuity.mean())}


def _by_keyword(runs: Sequence[Run]) -> list[Json]:
    """Means over the seeds in whose test set the keyword holds, the commonest keyword first."""
    rows = defaultdict(list)
    for run in runs:
        for at in np.flatnonzero(run.last.truth.any(0)):
            truth = run.last.truth[:, at]
            row = {"cases": truth.sum()}
            for stage, seen in {"before": run.first, "after": run.last}.items():
                row[f"ap_{stage}"] = average_precision_score(truth, seen.probability[:, at])
                row[f"f1_{stage}"] = metrics.micro_f1(seen.predicted[:, at], truth)
            rows[run.keywords[at]].append(row)
    means = [{"keyword": name, **{k: fmean(row[k] for row in own) for k in own[0]}} for name, own in rows.items()]
    return sorted(means, key=lambda row: -row["cases"])
