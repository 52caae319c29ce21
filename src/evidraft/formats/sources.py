"""Whatever a user may name as cases: a table, a published data set, an image or a folder of images."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

from evidraft.cases import Case
from evidraft.formats.datasets import read_dataset
from evidraft.formats.folders import read_folder, with_headers
from evidraft.formats.intake import Intake, resolved
from evidraft.formats.rows import is_table
from evidraft.formats.tables import read_cases

Source = str | PathLike[str] | Case
Sources = Source | Iterable[Source]


def read_sources(sources: Sources, columns: Mapping[str, str] | None = None) -> Intake:
    """`columns` gives a table's own headings for ours, as in {"caption": "Befund"}."""
    found = Intake()
    for source in [sources] if isinstance(sources, str | PathLike | Case) else sources:
        if isinstance(source, Case):
            found.cases.append(with_headers(source, "" if source.patient == source.id else source.patient))
        else:
            found.extend(_read(Path(source), columns or {}))
    return found


def _read(path: Path, columns: Mapping[str, str]) -> Intake:
    if not columns and (dataset := read_dataset(path)):
        return dataset
    if path.is_dir():
        return read_folder(path)
    if is_table(path):
        return Intake(read_cases(path, columns))
    return Intake([with_headers(Case(path.name, images=(resolved(path),)))])
