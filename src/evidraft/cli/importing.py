"""The command that brings cases in."""

from pathlib import Path
from typing import Annotated

import typer

import evidraft
from evidraft.cli.common import ColumnOption, Folder, Timeout, finish, pairs, place, warn


def import_(
    workspace: Folder,
    source: Annotated[
        str, typer.Argument(help="A case table, a folder of images, a published data set or a DICOMweb address.")
    ],
    keywords: Annotated[Path | None, typer.Option(help="A keyword table.")] = None,
    column: ColumnOption = None,
    filters: Annotated[
        list[str] | None,
        typer.Option("--filter", metavar="KEYWORD=VALUE", help="Narrow a DICOMweb search: 'StudyDate=20240101-'."),
    ] = None,
    timeout: Timeout = 30,
) -> None:
    """Add cases to a workspace, creating it if need be. A server's token is read from EVIDRAFT_DICOMWEB_TOKEN."""
    found = place(source, timeout, pairs(filters, "--filter"))
    outcome = evidraft.Workspace(workspace).import_cases(found, keywords, pairs(column, "--column"))
    for note in outcome.notes:
        warn(note, "note")
    summary = f"{outcome.added} added, {outcome.updated} updated, {outcome.unchanged} unchanged"
    skipped = f", {outcome.skipped} without pixels skipped" if outcome.skipped else ""
    finish(summary + skipped, outcome.problems)
