"""The arguments that several commands share, and how a command reports what it left out."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evidraft.cases import Problem
from evidraft.errors import EvidraftError

if TYPE_CHECKING:
    from evidraft.formats.dicom.server import Server

Folder = Annotated[Path, typer.Argument(metavar="WORKSPACE", help="The workspace's folder.")]
ColumnOption = Annotated[
    list[str] | None, typer.Option(metavar="OURS=YOURS", help="Name a table's column: 'caption=Report text'.")
]
ImagesOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Where a table's images are, if not beside it or in 'images'.")
]
Timeout = Annotated[float, typer.Option(min=0.1, max=3600, help="Seconds to wait for a DICOMweb server.")]


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    pairs = {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in given or ())}
    if not all(pairs.values()) or len(pairs) < len(given or ()):
        raise EvidraftError(f"{option} takes NAME=VALUE, and each name once")
    return pairs


def place(name: str, timeout: float, filters: dict[str, str]) -> Path | Server:
    from evidraft.formats.dicom.server import Server, is_address

    if filters and not is_address(name):
        raise EvidraftError("--filter narrows a search, so it needs a DICOMweb address")
    return Server(name, filters, timeout) if is_address(name) else Path(name)


def finish(summary: str, problems: list[Problem], verbose: bool = False) -> None:
    from evidraft.formats.intake import by_cause

    for message in [f"{own.id}: {own.error}" for own in problems] if verbose else by_cause(problems):
        warn(message)
    print(f"{summary}, {len(problems)} left out")
    raise typer.Exit(bool(problems))


def note_all(problems: Iterable[Problem]) -> None:
    """What a command that has succeeded had to do without."""
    from evidraft.formats.intake import by_cause

    for message in by_cause(problems):
        warn(message, "note")


def warn(message: str, kind: str = "error") -> None:
    print(f"{kind}:", printable(message), file=sys.stderr)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)
