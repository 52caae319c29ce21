"""`evidraft simulate`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from evidraft.experiments.plan import MOST_ROUNDS, MOST_SEEDS, Ablation, Preset, Review, Reviewer, Strategy, Study
from evidraft.settings import Network, Settings

app = typer.Typer()


@app.command()
def simulate(
    table: Annotated[Path, typer.Argument(help="Labelled cases: a case table or a published data set.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For the report. Given again, the study resumes.")],
    keywords: Annotated[Path | None, typer.Option(help="A keyword table.")] = None,
    strategy: Annotated[
        list[Strategy] | None, typer.Option(help="One to compare; repeat it. Default: evidential and random.")
    ] = None,
    all_strategies: Annotated[bool, typer.Option("--all-strategies", help="Compare all six.")] = False,
    ablation: Annotated[list[Ablation] | None, typer.Option(help="Also vary this in the evidential strategy.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=MOST_SEEDS, help="How many, each with its split.")] = Study.seeds,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="The first of them.")] = Settings.seed,
    rounds: Annotated[int, typer.Option(min=1, max=MOST_ROUNDS, help="They share 40% of the patients.")] = Study.rounds,
    questions: Annotated[int | None, typer.Option(min=1, help="For each case. Default: those worth asking.")] = None,
    reviewer: Annotated[
        Reviewer, typer.Option(help="Picks the best draft, signs the true caption, or accepts the best draft as it is.")
    ] = Review.reviewer,
    wrong: Annotated[float, typer.Option(min=0, max=1, help="The share of wrong answers.")] = Review.wrong,
    guesses: Annotated[
        float | None, typer.Option(min=0, max=1, help="The weight of the model's own guesses. Default: the preset's.")
    ] = None,
    drafted: Annotated[int, typer.Option(min=1, help="Test cases whose drafts are scored.")] = Study.drafted,
    preset: Annotated[
        Preset, typer.Option(help="'paper' has the published settings, and needs timm.")
    ] = Preset.DEFAULT,
    encoder: Annotated[str | None, typer.Option(help="The image encoder. Default: the preset's.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Of both networks. Default: the preset's.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Train round 0 as `train --quick` does.")] = False,
) -> None:
    """Run the evidential paper's study with a simulated reviewer, and write report.html and results.json."""
    base = Study.from_preset(preset)
    networks = {name: _with(getattr(base.settings, name), epochs=epochs) for name in ("keyword_network", "decoder")}
    study = replace(
        base,
        strategies=list(Strategy) if all_strategies else strategy or base.strategies,
        ablations=ablation or (),
        seeds=seeds,
        rounds=rounds,
        drafted=drafted,
        review=_with(base.review, questions=questions, reviewer=reviewer, wrong=wrong, guesses=guesses),
        settings=_with(base.settings, encoder=encoder, seed=seed, quick=quick or None, **networks),
    )
    from evidraft.experiments.simulation import simulate

    results = simulate(table, out, keywords, study, tell=_tell)
    for arm in results["summary"]:
        first, last = arm["rounds"][0], arm["rounds"][-1]
        changes = (f"{name} {first[name]['mean']:.3f} -> {last[name]['mean']:.3f}" for name in ("f1", "map"))
        print(f"{arm['name']}: {', '.join(changes)}")
    print(out / "report.html")


def _with[T: (Network, Review, Settings)](config: T, **given: Any) -> T:
    return replace(config, **{name: value for name, value in given.items() if value is not None})


def _tell(line: str) -> None:
    print("".join(c if c.isprintable() else " " for c in line), file=sys.stderr, flush=True)
