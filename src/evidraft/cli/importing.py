"""The command that brings cases in."""

from pathlib import Path
from textwrap import shorten
from typing import Annotated

import typer

import evidraft
from evidraft.cases import Case
from evidraft.cli.common import ColumnOption, Folder, ImagesOption, Timeout, finish, pairs, place, printable, warn

SHOWN_CHARACTERS = 600


def import_(
    workspace: Folder,
    source: Annotated[
        str, typer.Argument(help="A case table, a folder of images, a published data set or a DICOMweb address.")
    ],
    keywords: Annotated[Path | None, typer.Option(help="A keyword table.")] = None,
    column: ColumnOption = None,
    images: ImagesOption = None,
    dates: Annotated[
        str | None, typer.Option(metavar="dmy|mdy", help="Whether 03/04/2024 has the day or the month first.")
    ] = None,
    prefix: Annotated[
        str, typer.Option(metavar="TEXT", help="Put this before each id, for a table whose ids start again.")
    ] = "",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Take a row for a correction of the case with its id, however unlike.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the columns, a few cases and the counts, and change nothing.")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Name each case that is left out.")] = False,
    filters: Annotated[
        list[str] | None,
        typer.Option("--filter", metavar="KEYWORD=VALUE", help="Narrow a DICOMweb search: 'StudyDate=20240101-'."),
    ] = None,
    timeout: Timeout = 30,
) -> None:
    """Add cases to a workspace, creating it if need be. A server's token is read from EVIDRAFT_DICOMWEB_TOKEN."""
    found = place(source, timeout, pairs(filters, "--filter"))
    outcome = evidraft.Workspace(workspace).import_cases(
        found,
        keywords,
        pairs(column, "--column"),
        images=images,
        dates=dates,
        prefix=prefix,
        overwrite=overwrite,
        dry_run=dry_run,
    )
    for note in outcome.notes:
        warn(note, "note")
    summary = f"{outcome.added} added, {outcome.updated} updated, {outcome.unchanged} unchanged"
    skipped = f", {outcome.skipped} without pixels skipped" if outcome.skipped else ""
    if dry_run:
        print(*map(_shown, outcome.first), "Nothing was changed. The import would give:", sep="\n")
    finish(summary + skipped, outcome.problems, verbose)


def _shown(case: Case) -> str:
    more = f" and {len(case.images) - 3} more" if case.images[3:] else ""
    unlabelled = "read from the caption" if case.caption else "unknown"
    fields = {
        "patient": case.patient,
        "date": case.date,
        "description": case.description,
        "images": "; ".join(map(str, case.images[:3])) + more,
        "keywords": unlabelled if case.keywords is None else "; ".join(case.keywords) or "none",
        "indication": shorten(case.indication, SHOWN_CHARACTERS),
        "caption": shorten(case.caption or "", SHOWN_CHARACTERS),
        "split": case.split,
    }
    lines = [case.id, *(f"  {name:<12}{value}" for name, value in fields.items() if value)]
    return "\n".join(map(printable, lines))
