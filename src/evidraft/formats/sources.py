"""Whatever a user may name as cases: a table, a published data set, an image or a folder of images."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

from evidraft.cases import Case
from evidraft.errors import TableError
from evidraft.formats.datasets import read_dataset
from evidraft.formats.folders import read_folder, with_headers
from evidraft.formats.intake import DateOrder, Intake, resolved
from evidraft.formats.rows import is_table, read_tables
from evidraft.formats.tables import read_cases
from evidraft.formats.tables.headings import case_columns, quoted

Source = str | PathLike[str] | Case
Sources = Source | Iterable[Source]


def read_sources(
    sources: Sources,
    columns: Mapping[str, str] | None = None,
    images: str | PathLike[str] | None = None,
    dates: DateOrder | str | None = None,
) -> Intake:
    """`columns` gives a table's own headings for ours, as in {"caption": "Befund"}, and `images` its images' folder."""
    if dates and dates not in list(DateOrder):
        raise TableError(f"the order of dates is {' or '.join(DateOrder)}, not '{dates}'")
    found, folder, order = Intake(), Path(images) if images else None, DateOrder(dates) if dates else None
    for source in [sources] if isinstance(sources, str | PathLike | Case) else sources:
        if isinstance(source, Case):
            found.cases.append(with_headers(source, "" if source.patient == source.id else source.patient))
        elif not columns and (dataset := read_dataset(Path(source), folder)):
            found.extend(dataset)
        elif is_table(Path(source)) and not Path(source).is_dir():
            found.extend(read_cases(Path(source), columns, folder, order))
        elif folder:
            raise TableError(f"--images says where a table's images are, and {source} is no table")
        else:
            found.extend(_read_images(Path(source)))
    return found


def _read_images(path: Path) -> Intake:
    found = _read_folder(path) if path.is_dir() else Intake([with_headers(Case(path.name, images=(resolved(path),)))])
    found.named_by_file |= {case.id for case in found.cases if case.images[0].as_posix().endswith(f"/{case.id}")}
    found.bare = {case.id for case in found.cases}
    return found


def _read_folder(folder: Path) -> Intake:
    """Its images come without their reports, so a table among them is named."""
    tables = sorted(file for pattern in ("[!.~]*.*", "[!.]*/[!.~]*.*") for file in folder.glob(pattern) if _lists(file))
    names = quoted(file.relative_to(folder).as_posix() for file in tables)
    note = f"{folder} also holds {names}, which was not read; name a table itself to import its cases"
    try:
        found = read_folder(folder)
    except TableError as error:
        raise TableError(f"{error}. {note}" if tables else str(error)) from None
    found.notes += [note] if tables else []
    return found


def _lists(file: Path) -> bool:
    """Text and JSON files are mostly licences and an image's own data, so those must show a table's header."""
    if file.suffix.lower() not in (".txt", ".json"):
        return is_table(file) and file.is_file()
    with suppress(TableError):
        return file.is_file() and any(len(t.taken) > 1 and t.rows for t in read_tables(file, case_columns({})))
    return False
