"""A table file as rows of named cells, however it was saved."""

import ast
import codecs
import csv
import gzip
import io
import json
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from evidraft.errors import TableError
from evidraft.formats.columns import Columns

SEPARATORS = ",\t;|"
MOST_TITLE_ROWS = 20
MOST_BYTES = 512 * 2**20  # unpacked
_TEXT, _JSON_LINES, _WORKBOOKS = (".csv", ".tsv", ".txt", ".tab"), (".jsonl", ".ndjson", ".json"), (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")
_FORMULA = re.compile(r"'*\s*[=+\-@]")

Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    number: int  # the line on which it ends
    cells: dict[str, str]  # of the known columns that the table has
    lists: dict[str, tuple[str, ...]] = field(default_factory=dict)  # cells that JSON gave as lists

    def entries(self, column: str, separators: str = ";\n") -> tuple[str, ...]:
        """A cell that holds a list."""
        if column in self.lists:
            return self.lists[column]
        cell = self.cells.get(column, "")
        parts: Iterable[object] = re.split(f"[{separators}]", cell)
        if cell.startswith("[") and cell.endswith("]"):  # how pandas saves a list
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                parts = ast.literal_eval(cell)
        return tuple(filter(None, (str(part).strip() for part in parts)))

    def is_objects(self, column: str) -> bool:
        """Whether a cell holds a JSON list of objects."""
        return bool(re.match(r"\[\s*[{\]]", self.cells.get(column, "")))

    def items(self, column: str) -> tuple[str, ...]:
        """A cell that holds a list of terms."""
        return tuple(map(term, self.entries(column, ";|\n")))


def term(text: str) -> str:
    """With single spaces, and with accents composed: macOS often stores them as characters of their own."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def is_table(path: Path) -> bool:
    return _suffix(path) in _TEXT + _JSON_LINES + _WORKBOOKS + _OTHER_WORKBOOKS


def read_rows(path: Path, columns: Columns) -> Iterator[Row]:
    """The rows below the header, which is the row that names most of `columns`. Empty rows are skipped."""
    if _suffix(path) in _OTHER_WORKBOOKS:
        raise TableError(f"{path}: this kind of workbook is not read; save it as xlsx or as CSV UTF-8")
    if _suffix(path) in _JSON_LINES:
        return _json_rows(path, columns)
    lines = _sheet(path, columns) if _suffix(path) in _WORKBOOKS else _delimited(path, columns)
    _, header = next(lines)
    places = columns.find(header, str(path))
    return (
        Row(number, {column: _unguarded(cells[at]) if at < len(cells) else "" for column, at in places.items()})
        for number, cells in lines
        if any(cells) and cells != header  # tables that were joined repeat their header
    )


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size <= MOST_BYTES:
            with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
                text = file.read(MOST_BYTES + 1)
            if "\0" in text:
                raise UnicodeError
            if len(text) <= MOST_BYTES:
                return text
    except UnicodeError:
        raise TableError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    raise _too_large(path)


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str)  # an id keeps its digits
    except json.JSONDecodeError as error:
        raise TableError(f"{path}, line {first_line + error.lineno - 1}: not JSON: {error.msg}") from None
    except RecursionError:
        raise TableError(f"{path}, line {first_line}: the JSON is nested too deeply") from None


def csv_lines(rows: Iterable[Sequence[str]]) -> Iterator[bytes]:
    """A table that a spreadsheet opens as UTF-8, and in which it runs no cell as a formula."""
    yield codecs.BOM_UTF8
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in row)
        yield line.getvalue().encode()


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _too_large(path: Path) -> TableError:
    return TableError(f"{path}: the table is over the limit of {MOST_BYTES // 2**20} MiB; split it")


def _no_header(path: Path, columns: Columns) -> TableError:
    names = [columns.chosen.get(column, column) for column in columns.others]
    return TableError(f"{path}: no header row with any of the columns {', '.join(names)}")


def _delimited(path: Path, columns: Columns) -> Lines:
    rest = _lines(read_text(path))
    lines = list(islice(rest, MOST_TITLE_ROWS))
    starts = [(separator, at) for at in range(len(lines)) for separator in SEPARATORS]
    counts = {(separator, at): columns.count(lines[at].split(separator)) for separator, at in starts}
    if not any(counts.values()):
        raise _no_header(path, columns)
    separator, at = max(starts, key=counts.__getitem__)
    reader, width = csv.reader(chain(lines[at:], rest), delimiter=separator, skipinitialspace=True, strict=True), 0
    try:
        for cells in reader:
            number, cells = at + reader.line_num, [cell.strip() for cell in cells]
            width = width or len(cells)
            if any(cells[width:]):
                raise TableError(
                    f"{path}, line {number}: more cells than columns; quote cells that hold a {separator!r}"
                )
            yield number, cells
    except csv.Error as error:
        raise TableError(f"{path}, line {at + reader.line_num}: {error}; check the quotes in this row") from None


def _lines(text: str) -> Iterator[str]:
    """One at a time, since a list of them would hold the table once more."""
    return (line[0] for line in re.finditer(r".+\n?|\n", text))


def _sheet(path: Path, columns: Columns) -> Lines:
    """Of a workbook's sheets, the one whose header names most columns."""
    from evidraft.formats.workbook import read_sheets

    sheets = read_sheets(path, MOST_BYTES)
    starts = [(name, at) for name, lines in sheets.items() for at in range(min(MOST_TITLE_ROWS, len(lines)))]
    counts = {(name, at): columns.count(sheets[name][at][1]) for name, at in starts}
    if not any(counts.values()):
        raise _no_header(path, columns)
    name, at = max(starts, key=counts.__getitem__)
    if rivals := [other for (other, _), count in counts.items() if other != name and count == counts[name, at]]:
        raise TableError(f"{path}: the sheets '{name}' and '{rivals[0]}' both hold a table; save each on its own")
    return iter(sheets[name][at:])


def _json_rows(path: Path, columns: Columns) -> Iterator[Row]:
    places = dict[tuple[str, ...], dict[str, int]]()
    for number, record in _records(path):
        where = f"{path}, line {number}"
        if not isinstance(record, dict):
            raise TableError(f"{where}: each row must be a JSON object")
        keys, values, row = tuple(record), list(record.values()), Row(number, {})
        if keys not in places:
            places[keys] = columns.find(keys, where)
        if not places[keys]:
            raise TableError(f"{where}: the object has none of the keys {', '.join(columns.others)}")
        for column, at in places[keys].items():
            if column == "findings" and isinstance(values[at], list) and any(isinstance(v, dict) for v in values[at]):
                row.cells[column] = json.dumps(values[at])
            elif isinstance(values[at], list):
                row.lists[column] = tuple(filter(None, (_json_text(item, column, where) for item in values[at])))
                row.cells[column] = " ".join(row.lists[column])
            elif values[at] is not None:
                row.cells[column] = _json_text(values[at], column, where)
        yield row


def _records(path: Path) -> Iterator[tuple[int, object]]:
    """JSON Lines, or one JSON list, whose items then count as its lines."""
    text = read_text(path)
    if re.match(r"\s*\[", text):
        return enumerate(parse_json(text, path), 1)
    return ((at, parse_json(line.rstrip("\n"), path, at)) for at, line in enumerate(_lines(text), 1) if line.strip())


def _json_text(value: object, column: str, where: str) -> str:
    if isinstance(value, dict | list):
        raise TableError(f"{where}: '{column}' must be text or a list of texts")
    text = "" if value is None or isinstance(value, float) else str(value).strip()  # a float is pandas' NaN
    if re.search(r"[\0\ud800-\udfff]", text):
        raise TableError(f"{where}: '{column}' holds an escape that is not a character")
    return text
