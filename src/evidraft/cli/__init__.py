"""The command line: a thin layer over Workspace. Results go to standard output, all else to standard error."""

import atexit
import gc
import getpass
import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

import evidraft
from evidraft.cases import Case, Problem
from evidraft.cli import exporting, importing, simulation, upkeep, wording, writers
from evidraft.cli.common import ColumnOption, Folder, ImagesOption, note_all, pairs, warn
from evidraft.errors import EvidraftError
from evidraft.formats.reports import Submission
from evidraft.settings import Settings, Writer

app = typer.Typer(
    help="Drafts reports for medical images. For research and teaching: not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # it would print local variables, which hold patients' data
)

HOST, PORT = "127.0.0.1", 8765
LEARN_EVERY = 25

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
FirstEncoder = Annotated[str, typer.Option(help="The image encoder, if the workspace has no model yet.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
WriterOption = Annotated[Writer, typer.Option(help="All but 'checked' are free decoding, which can invent findings.")]
EncoderOption = Annotated[str, typer.Option(help="The image encoder: a Hugging Face name or a folder.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed and cases give the same model.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster to work on: 'auto' or HOST:PORT.")]


class Data(StrEnum):
    SYNTHETIC = "synthetic"
    MEDPIX = "medpix"


app.command("import")(importing.import_)


@app.command()
def train(
    workspace: Folder,
    quick: Annotated[bool, typer.Option("--quick", help="Quick to train: it sees small findings less well.")] = False,
    light: Annotated[bool, typer.Option("--light", help="Light to run: one small image network.")] = False,
    encoder: EncoderOption = Settings.encoder,
    seed: Seed = Settings.seed,
    cluster: Cluster = None,
) -> None:
    """Train the next model version. If it is interrupted, the same command resumes."""
    with _results_alone():
        trained = evidraft.Workspace(workspace).train(Settings(encoder, seed, quick=quick, light=light), cluster)
    note_all(trained.problems)
    for pick in trained.picks:
        print(pick, file=sys.stderr)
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
    say: Annotated[str, typer.Option(metavar="TEXT", help="Findings in your own words: 'sm L effusion, no ptx'.")] = "",
    rest_normal: Annotated[
        bool, typer.Option("--rest-normal", help="All else is normal: write the routine lines.")
    ] = False,
    as_json: AsJson = False,
    writer: WriterOption = Writer.CHECKED,
    column: ColumnOption = None,
    images: ImagesOption = None,
    submission: Annotated[Path | None, typer.Option(help="Also write an ImageCLEFmedical submission file.")] = None,
    task: Annotated[Submission, typer.Option(help="The submission's task.")] = Submission.CAPTIONS,
    cluster: Cluster = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep finished results here, so that a rerun skips them.")
    ] = None,
) -> None:
    """Give keywords, questions and drafts for images or for a table of cases."""
    if not (sources or yes or no or say or rest_normal):
        raise EvidraftError("nothing to draft: give images, a table or answers")
    opened, failed, submitted = evidraft.Workspace(workspace), False, []
    with _results_alone() as out:
        for result in opened.iter_drafts(
            sources or Case("answers"),
            yes or (),
            no or (),
            writer,
            pairs(column, "--column"),
            cluster,
            resume,
            say,
            rest_normal,
            images=images,
        ):
            failed |= isinstance(result, Problem)
            if submission and not isinstance(result, Problem):
                submitted.append(result)
            if as_json:
                print(json.dumps(asdict(result)), file=out, flush=True)
            elif isinstance(result, Problem):
                warn(f"{result.id}: {result.error}")
            else:
                from evidraft.cli.display import show_result

                show_result(result, out)
    if submission:
        from evidraft.formats.reports.submission import write_submission

        write_submission(submission, submitted, task, opened.keywords())
    raise typer.Exit(failed)


@app.command()
def read(
    workspace: Folder,
    source: Annotated[str, typer.Argument(metavar="TEXT | TABLE", help="A report's text, or a table or data set.")],
    as_json: AsJson = False,
    column: ColumnOption = None,
) -> None:
    """Read reports into findings, with the workspace's keywords."""
    from evidraft.cli.display import show_findings
    from evidraft.formats.rows import is_table

    is_file = os.path.exists(source) or (is_table(Path(source)) and " " not in source)  # noqa: PTH110 (a text may be too long for a path)
    failed = False
    for result in evidraft.Workspace(workspace).read(
        Path(source) if is_file else Case("text", caption=source), pairs(column, "--column")
    ):
        failed |= isinstance(result, Problem)
        if as_json:
            print(json.dumps(asdict(result)))
        elif isinstance(result, Problem):
            warn(f"{result.id}: {result.error}")
        else:
            show_findings(result)
    raise typer.Exit(failed)


@app.command()
def evaluate(
    workspace: Folder,
    table: Annotated[
        Path | None, typer.Argument(help="Labelled cases. Default: the test split, or else the held-out patients.")
    ] = None,
    as_json: AsJson = False,
    writer: WriterOption = Writer.CHECKED,
    column: ColumnOption = None,
    images: ImagesOption = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page, with plots and the listed cases' images.")
    ] = None,
) -> None:
    """Score the live model: each keyword, its worst errors, labels that may be wrong, keys saved, and overlap."""
    evaluation = evidraft.Workspace(workspace).evaluate(table, writer, pairs(column, "--column"), images=images)
    note_all(evaluation.coverage.problems)
    if as_json:
        print(json.dumps(asdict(evaluation)))
    else:
        from evidraft.cli.display.evaluation import show_evaluation

        show_evaluation(evaluation)
    if html:
        evaluation.save_html(html)


@app.command()
def serve(
    workspace: Folder,
    port: Port = PORT,
    host: Annotated[str, typer.Option(help="The interface to listen on. Others can reach any but loopback.")] = HOST,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name by which browsers reach the server.")
    ] = None,
    reviewer: Annotated[str | None, typer.Option(help="Who signs through the printed address. Default: you.")] = None,
    learn_every: Annotated[int, typer.Option(min=0, help="Signed reports between updates; 0 for none.")] = LEARN_EVERY,
    encoder: FirstEncoder = Settings.encoder,
) -> None:
    """Serve the review page, and learn from what is signed."""
    opened = evidraft.Workspace(workspace)
    opened.keywords()  # a mistyped folder fails at once
    from evidraft.web.server import serve

    serve(opened, host, port, allow_host or (), reviewer or getpass.getuser(), learn_every, encoder)


@app.command()
def learn(workspace: Folder, encoder: FirstEncoder = Settings.encoder) -> None:
    """Update the model from the reviews since the live version. The result goes live if it is no worse."""
    version = evidraft.Workspace(workspace).learn(Settings(encoder))
    if version is None:
        print("nothing new to learn from")
    else:
        note_all(version.problems)
        print(f"model {version.number} {'is live' if version.live else 'stays unused'}: {version.record.reason}")


app.command()(exporting.export)


@app.command()
def demo(
    data: Annotated[
        Data, typer.Option(help="'medpix' downloads real CT and MR images from their publishers.")
    ] = Data.SYNTHETIC,
    folder: Annotated[Path, typer.Option(help="Where the cases and their workspace go.")] = Path("evidraft-demo"),
    encoder: EncoderOption = Settings.encoder,
    seed: Seed = Settings.seed,
    no_serve: Annotated[bool, typer.Option("--no-serve", help="End after printing the drafts.")] = False,
    port: Port = PORT,
) -> None:
    """Draw synthetic chest radiographs, train on them, show some drafts, and serve the review page."""
    from evidraft.cli.display import show_demo
    from evidraft.demo import medpix, run_demo

    if data == Data.MEDPIX:
        print(medpix.TERMS, file=sys.stderr, flush=True)
    run = medpix.run_medpix_demo if data == Data.MEDPIX else run_demo
    shown = run(folder, Settings(encoder, seed, quick=True))
    show_demo(shown)
    if not no_serve:
        serve(shown.workspace, port)


app.add_typer(simulation.app)
app.add_typer(upkeep.app)
app.add_typer(wording.app)
app.add_typer(writers.app, name="writer")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal's encoding may lack a report's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    # torch and transformers make a million lasting objects, which the collector would go through again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Nothing is compiled. torch would import Triton all the same, which reports its frozen objects as leaks at exit.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    try:
        app()
    except EvidraftError as error:
        warn(str(error))
        sys.exit(1)


@contextmanager
def _results_alone() -> Iterator[TextIO]:
    """Gives standard output, and sends whatever else is printed to standard error: Ray prints its notices."""
    out = sys.stdout
    with redirect_stdout(sys.stderr):
        yield out
