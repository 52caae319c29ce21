"""Finding and opening a data set's files."""

import re
from pathlib import Path
from typing import Any

from evidraft.formats.columns import Columns
from evidraft.formats.rows import Row, parse_json, read_tables, read_text


def main_file(path: Path, *patterns: str) -> Path | None:
    """A data set's file, in any letter case: `path` itself, or one within that folder."""
    patterns = tuple(re.sub("[A-Za-z]", lambda m: f"[{m[0]}{m[0].swapcase()}]", pattern) for pattern in patterns)
    if path.is_dir():
        return next((file.absolute() for pattern in patterns for file in sorted(path.glob(pattern))), None)
    return path.absolute() if any(path.match(Path(pattern).name) for pattern in patterns) else None


def image_folder(home: Path, *names: str) -> Path:
    """The first of these that is there, or else the data set's own."""
    return next((home / name for name in names if (home / name).is_dir()), home).resolve()


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def read_table(path: Path, *headings: str, optional: tuple[str, ...] = ()) -> list[Row]:
    """A table that must have all these columns."""
    columns = Columns({name: (name,) for name in headings + optional}, {name: name for name in headings})
    rows = read_tables(path, columns)[0].rows
    for name in (name for name in headings if name.endswith("id")):  # pandas saves the id 12 as 12.0 beside a gap
        for row in rows:
            row.cells[name] = re.sub(r"^(\d+)\.0$", r"\1", row.cells[name])
    return rows
