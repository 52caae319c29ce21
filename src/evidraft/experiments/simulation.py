"""A whole study: from a case table to results.json, report.html and the plots."""

import json
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path

from evidraft.errors import EvidraftError
from evidraft.experiments.cohort import read_cohort, split
from evidraft.experiments.plan import Study
from evidraft.experiments.plots import plots_of
from evidraft.experiments.protocol import Trial
from evidraft.experiments.report import report_of
from evidraft.experiments.results import Json, results_of
from evidraft.files import save
from evidraft.formats.sources import Sources
from evidraft.images.encoder import EncoderId


def simulate(
    source: Sources,
    out: str | PathLike[str],
    keywords: str | PathLike[str] | None = None,
    study: Study | None = None,
    columns: Mapping[str, str] | None = None,
    tell: Callable[[str], object] = lambda line: None,
) -> Json:
    """Runs the study, or what is left of it, and returns the contents of results.json.

    `tell` is given a line for each case that is left out and for each round that is done.
    """
    folder, study = Path(out), study or Study()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        cohort = read_cohort(source, keywords, columns, folder)
    except OSError as error:
        raise EvidraftError(f"{folder} cannot hold a study: {error.strerror}") from None
    for problem in cohort.problems:
        tell(f"left out {problem.id}: {problem.error}")
    seeds = range(study.settings.seed, study.settings.seed + study.seeds)
    splits = [split(cohort, seed, study.rounds) for seed in seeds]
    without_images = sum(not item.case.images for item in cohort.cases)
    encoder = EncoderId.from_name(study.settings.encoder) if without_images < len(cohort.cases) else None
    trials = (Trial(study, *own, encoder, folder, cohort.digest, tell) for own in zip(seeds, splits, strict=True))
    runs = [trial.run(arm) for trial in trials for arm in study.arms]

    data = {
        "cases": len(cohort.cases),
        "patients": len({item.case.patient for item in cohort.cases}),
        "without_images": without_images,
        "left_out": len(cohort.problems),
    }
    text = json.dumps(results_of(study, runs, data), indent=1, allow_nan=False)
    results = json.loads(text)
    save(folder / "results.json", text.encode())
    plots = plots_of(results)
    for name, content in plots.items():
        save(folder / "plots" / f"{name}.png", content)
    save(folder / "report.html", report_of(results, plots).encode())
    return results
