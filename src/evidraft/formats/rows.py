"""A table file as rows of named cells, however it was saved."""

import csv
import io
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from evidraft.errors import TableError

SEPARATORS = ",\t;|"
MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Row:
    number: int  # the line on which it ends
    cells: dict[str, str]  # of the known columns that the table has

    def items(self, column: str) -> tuple[str, ...]:
        """A cell that holds a list."""
        return tuple(filter(None, (" ".join(item.split()) for item in self.cells.get(column, "").split(";"))))


def read_rows(path: Path, columns: Collection[str]) -> list[Row]:
    """The rows below the header, which is the row that names most of `columns`. Empty rows are skipped."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TableError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}") from None
    lines = io.StringIO(text).readlines()
    starts = [(separator, at) for at in range(min(MOST_TITLE_ROWS, len(lines))) for separator in SEPARATORS]
    headers = {(separator, at): _names(lines[at], separator) for separator, at in starts}
    separator, at = max(starts, key=lambda start: len(set(columns) & set(headers[start])), default=("", 0))
    header = headers.get((separator, at), [])
    if set(columns).isdisjoint(header):
        raise TableError(f"{path}: no header row with any of the columns {', '.join(columns)}")
    if twice := [name for name in columns if header.count(name) > 1]:
        raise TableError(f"{path}: the column '{twice[0]}' appears twice")

    reader, rows = csv.reader(lines[at + 1 :], delimiter=separator, skipinitialspace=True, strict=True), []
    try:
        for cells in reader:
            number, cells = at + 1 + reader.line_num, [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise TableError(
                    f"{path}, line {number}: more cells than columns; quote cells that hold a {separator!r}"
                )
            if any(cells):
                named = dict(zip(header, cells + [""] * len(header), strict=False))
                rows.append(Row(number, {name: cell for name, cell in named.items() if name in columns}))
    except csv.Error as error:
        raise TableError(f"{path}, line {at + 1 + reader.line_num}: {error}") from None
    return rows


def _names(line: str, separator: str) -> list[str]:
    return ["_".join(cell.strip().strip('"').casefold().split()) for cell in line.split(separator)]
