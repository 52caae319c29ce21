"""The command line: a thin layer over Workspace. Results go to standard output, all else to standard error."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import evidraft
from evidraft.cases import Case, Problem
from evidraft.errors import EvidraftError
from evidraft.settings import Settings, Writer

app = typer.Typer(
    help="Drafts reports for medical images. For research and teaching: not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # it would print local variables, which hold patients' data
)

Folder = Annotated[Path, typer.Argument(metavar="WORKSPACE", help="The workspace's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
WriterOption = Annotated[Writer, typer.Option(help="All but 'checked' are free decoding, which can invent findings.")]
EncoderOption = Annotated[str, typer.Option(help="The image encoder: a Hugging Face name or a folder.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed and cases give the same model.")]


@app.command("import")
def import_(
    workspace: Folder,
    source: Annotated[Path, typer.Argument(help="A case table, or a folder of images.")],
    keywords: Annotated[Path | None, typer.Option(help="A keyword table.")] = None,
) -> None:
    """Add cases to a workspace, creating it if need be."""
    outcome = evidraft.Workspace(workspace).import_cases(source, keywords)
    for problem in outcome.problems:
        _warn(f"{problem.id}: {problem.error}")
    print(
        f"{outcome.added} added, {outcome.updated} updated, {outcome.unchanged} unchanged, "
        f"{len(outcome.problems)} left out"
    )
    raise typer.Exit(bool(outcome.problems))


@app.command()
def train(workspace: Folder, encoder: EncoderOption = Settings.encoder, seed: Seed = Settings.seed) -> None:
    """Train the next model version."""
    trained = evidraft.Workspace(workspace).train(Settings(encoder, seed))
    if trained.proposal:
        print(
            f"The cases have no keywords, so those in {trained.proposal} were used. Edit it and train again.",
            file=sys.stderr,
        )
    print(
        f"model {trained.model}: {trained.keywords} keywords, {trained.cases} cases, {trained.held_out} more held out"
    )


@app.command()
def draft(
    workspace: Folder,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[IMAGE... | TABLE]", help="With none, the answers alone are drafted."),
    ] = None,
    yes: Annotated[
        list[str] | None, typer.Option(metavar="KEYWORD", help="Confirm one: 'effusion' or 'effusion: left, small'.")
    ] = None,
    no: Annotated[list[str] | None, typer.Option(metavar="KEYWORD", help="Reject one.")] = None,
    as_json: AsJson = False,
    writer: WriterOption = Writer.CHECKED,
) -> None:
    """Give keywords, questions and drafts for images or for a table of cases."""
    if not (sources or yes or no):
        raise EvidraftError("nothing to draft: give images, a table or answers")
    failed = False
    for result in evidraft.Workspace(workspace).iter_drafts(sources or Case("answers"), yes or (), no or (), writer):
        failed |= isinstance(result, Problem)
        if as_json:
            print(json.dumps(asdict(result)), flush=True)
        elif isinstance(result, Problem):
            _warn(f"{result.id}: {result.error}")
        else:
            from evidraft.cli.display import show_result

            show_result(result)
    raise typer.Exit(failed)


@app.command()
def evaluate(
    workspace: Folder,
    table: Annotated[Path | None, typer.Argument(help="Labelled cases. Default: the held-out patients.")] = None,
    as_json: AsJson = False,
    writer: WriterOption = Writer.CHECKED,
) -> None:
    """Score the latest model, beside one constant report."""
    from evidraft.cli.display import show_evaluation

    evaluation = evidraft.Workspace(workspace).evaluate(table, writer)
    if as_json:
        print(json.dumps(asdict(evaluation)))
    else:
        show_evaluation(evaluation)


@app.command()
def demo(
    folder: Annotated[Path, typer.Option(help="Where the synthetic cases and their workspace go.")] = Path(
        "evidraft-demo"
    ),
    encoder: EncoderOption = Settings.encoder,
    seed: Seed = Settings.seed,
    no_serve: Annotated[bool, typer.Option("--no-serve", help="End after printing the drafts.")] = False,
) -> None:
    """Draw synthetic chest radiographs, train on them, and show drafts before and after answers."""
    from evidraft.cli.display import show_demo
    from evidraft.demo import run_demo

    show_demo(run_demo(folder, Settings(encoder, seed)))


def main() -> None:
    try:
        app()
    except EvidraftError as error:
        _warn(str(error))
        sys.exit(1)


def _warn(message: str) -> None:
    print("error:", "".join(c if c.isprintable() else " " for c in message), file=sys.stderr)
