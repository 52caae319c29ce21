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
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from evidraft.errors import TableError
from evidraft.formats.columns import NO_COLUMN, Columns
from evidraft.reading.sections import prose

SEPARATORS = ",\t;|"
MOST_TITLE_ROWS = 20
MOST_OTHER_KEYS = 2000  # of JSON objects, which may each bring new ones
MOST_BYTES = 512 * 2**20  # unpacked
TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "x", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), False),
}
_TEXT, _JSON_LINES, _WORKBOOKS = (".csv", ".tsv", ".txt", ".tab"), (".jsonl", ".ndjson", ".json"), (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is right
_FORMULA = re.compile(r"'*\s*[=+\-@]")
# What databases, R, pandas and spreadsheets write for an empty cell.
EMPTY = {
    *("null", "(null)", "[null]", "<null>", "\\n", "na", "n/a", "<na>", "nan", "nat"),
    *("#n/a", "#null!", "#ref!", "#value!", "#name?", "#div/0!", "#num!"),
}

Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True, slots=True)
class Row:
    number: int  # the line on which it ends
    cells: dict[str, str]  # of the known columns that the table has
    lists: dict[str, tuple[str, ...]] = field(default_factory=dict)  # cells that JSON gave as lists
    others: Sequence[str] = ()  # the cells under its table's `others`; the last may be missing

    def other(self, at: int) -> str:
        return self.others[at] if at < len(self.others) else ""

    def entries(self, column: str, separators: str = ";\n") -> tuple[str, ...]:
        """A cell that holds a list."""
        if column in self.lists:
            return self.lists[column]
        cell = self.cells.get(column, "")
        if not cell:
            return ()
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

    def truth(self, column: str, where: str) -> bool:
        cell = self.cells.get(column, "")
        if cell and cell.casefold() not in TRUTHS:
            raise TableError(f"{where}: '{column}' must be yes or no, not '{cell[:40]}'")
        return TRUTHS.get(cell.casefold(), False)


@dataclass
class Table:
    """A file's rows, or those of one sheet."""

    name: str  # for messages
    taken: dict[str, list[str]] = field(default_factory=dict)  # the headings of each known column
    others: list[str] = field(default_factory=list)  # the remaining headings
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the user should know of how it was read
    sheet: str = ""

    def where(self, row: Row) -> str:
        return f"{self.name}, line {row.number}"

    def release(self, column: str) -> None:
        """Makes a known column one of the others."""
        for at, row in enumerate(self.rows):
            others = (*map(row.other, range(len(self.others))), row.cells.pop(column, ""))
            self.rows[at] = replace(row, others=others)
        self.others.append(self.taken.pop(column)[0])


def term(text: str) -> str:
    """With single spaces, and with accents composed: macOS often stores them as characters of their own."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def is_table(path: Path) -> bool:
    return _suffix(path) in _TEXT + _JSON_LINES + _WORKBOOKS + _OTHER_WORKBOOKS


def read_tables(path: Path, columns: Columns) -> list[Table]:
    """One table or, of a workbook, one for each sheet. A sheet that holds none has no columns, and a note.

    A table's header is the row that names most of `columns`. Empty rows are skipped.
    """
    if _suffix(path) in _OTHER_WORKBOOKS:
        raise TableError(f"{path}: this kind of workbook is not read; save it as xlsx or as CSV UTF-8")
    if _suffix(path) in _WORKBOOKS:
        tables = _sheets(path, columns)
    else:
        text, encoding = _decoded(path)
        is_json = _suffix(path) in _JSON_LINES
        table = _json(path, text, columns) if is_json else _table(str(path), _delimited(path, text, columns), columns)
        if encoding == "cp1252":
            table.notes.append(f"{path}: read as Windows-1252; if letters look wrong, save it as CSV UTF-8")
        tables = [table]
    columns.require_chosen([h for t in tables for h in chain(*t.taken.values(), t.others)], str(path))
    return tables


def read_text(path: Path) -> str:
    return _decoded(path)[0]


def _decoded(path: Path) -> tuple[str, str]:
    """The text, with plain line ends, and its encoding."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise _too_large(path)
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > MOST_BYTES:
        raise _too_large(path)
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    reading = min(readings, key=lambda own: _ENCODINGS.index(own.encoding), default=None)
    with suppress(UnicodeError):  # a large file is decoded whole only now
        if reading is not None and "\0" not in (text := str(reading)):
            return re.sub(r"\r\n?", "\n", text), reading.encoding
    raise TableError(f"{path}: not UTF-8, UTF-16 or Windows-1252 text; save it as CSV UTF-8")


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


def _value(cell: str) -> str:
    if cell.casefold() in EMPTY:
        return ""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _too_large(path: Path) -> TableError:
    return TableError(f"{path}: the table is over the limit of {MOST_BYTES // 2**20} MiB; split it")


def _no_header(path: Path, columns: Columns) -> TableError:
    names = [name for column in columns.names if (name := columns.chosen.get(column, column)) != NO_COLUMN]
    return TableError(f"{path}: no header row with any of the columns {', '.join(names)}")


def _table(name: str, lines: Lines, columns: Columns) -> Table:
    _, header = next(lines)
    places = columns.find(header, name)
    several = [(column, at) for column, at in places.items() if len(at) > 1]
    known = sorted(chain(*places.values()))
    rest = sorted(set(range(len(header))).difference(known))
    table = Table(name, {c: [header[at] for at in own] for c, own in places.items()}, [header[at] for at in rest])
    for number, cells in lines:
        cells += [""] * (len(header) - len(cells))
        # Tables that were joined repeat their header, and so does a heading that is merged with the cell below.
        if any(cells[at].lstrip("\ufeff") != header[at] for at in known) and any(values := list(map(_value, cells))):
            own = {column: values[at[0]] for column, at in places.items()}
            own |= {column: _united((values[i] for i in at), column in columns.lists) for column, at in several}
            table.rows.append(Row(number, own, others=tuple(values[at] for at in rest)))
    return table


def _united(cells: Iterable[str], is_list: bool) -> str:
    cells = dict.fromkeys(filter(None, cells))
    return "\n".join(cells) if is_list else prose(cells)


def _delimited(path: Path, text: str, columns: Columns) -> Lines:
    rest = _lines(text)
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


def _sheets(path: Path, columns: Columns) -> list[Table]:
    from evidraft.formats.workbook import read_sheets

    tables = []
    sheets = [sheet for sheet in read_sheets(path, MOST_BYTES) if sheet.lines]
    for sheet in sheets:
        name = f"{path}, sheet '{sheet.name}'" if len(sheets) > 1 else str(path)
        counts = [columns.count(cells) for _, cells in sheet.lines[:MOST_TITLE_ROWS]]
        if sheet.is_hidden or not any(counts):
            cause = "it is hidden" if sheet.is_hidden else "it has none of the columns"
            tables.append(Table(name, notes=[f"{name}: not read, since {cause}"]))
            continue
        tables.append(_table(name, iter(sheet.lines[counts.index(max(counts)) :]), columns))
        tables[-1].sheet = sheet.name
        if cells := sheet.uncomputed:
            tables[-1].notes.append(
                f"{name}: formulas without a saved value count as empty ({len(cells)}, the first in {cells[0]}); "
                "open the workbook in a spreadsheet and save it"
            )
    if not any(table.taken for table in tables):
        raise _no_header(path, columns)
    return tables


def _json(path: Path, text: str, columns: Columns) -> Table:
    """Each object may have keys of its own."""
    table, others = Table(str(path)), dict[str, None]()
    layouts = dict[tuple[str, ...], dict[str, list[int]]]()
    for number, record in _records(path, text):
        where = f"{path}, line {number}"
        if not isinstance(record, dict):
            raise TableError(f"{where}: each row must be a JSON object")
        keys, values = tuple(record), list(record.values())
        if keys not in layouts:
            layouts[keys] = columns.find(keys, where)
            for column, places in layouts[keys].items():
                table.taken[column] = [*dict.fromkeys([*table.taken.get(column, ()), *(keys[at] for at in places)])]
            known = set(chain(*layouts[keys].values()))
            others |= {key: None for at, key in enumerate(keys) if at not in known and len(others) < MOST_OTHER_KEYS}
        if not layouts[keys]:
            raise TableError(f"{where}: the object has none of the keys {', '.join(columns.names)}")
        plain = (record.get(key) for key in others)
        row = Row(number, {}, others=tuple(_value(str(v)) if isinstance(v, str | bool) else "" for v in plain))
        for column, places in layouts[keys].items():
            given = [values[at] for at in places if values[at] is not None]
            items = [item for value in given for item in (value if isinstance(value, list) else [value])]
            if column == "findings" and isinstance(values[places[0]], list) and any(isinstance(v, dict) for v in items):
                row.cells[column] = json.dumps(items)
            elif given:
                texts = tuple(filter(None, (_json_text(item, column, where) for item in items)))
                if any(isinstance(value, list) for value in given):
                    row.lists[column] = texts
                row.cells[column] = _united(texts, column in columns.lists)
        table.rows.append(row)
    table.others = list(others)
    return table


def _records(path: Path, text: str) -> Iterator[tuple[int, object]]:
    """JSON Lines, or one JSON list, whose items then count as its lines."""
    if re.match(r"\s*\[", text):
        return enumerate(parse_json(text, path), 1)
    return ((at, parse_json(line.rstrip("\n"), path, at)) for at, line in enumerate(_lines(text), 1) if line.strip())


def _json_text(value: object, column: str, where: str) -> str:
    if isinstance(value, dict | list):
        raise TableError(f"{where}: '{column}' must be text or a list of texts")
    text = "" if value is None or isinstance(value, float) else str(value).strip()  # a float is pandas' NaN
    if re.search(r"[\0\ud800-\udfff]", text):
        raise TableError(f"{where}: '{column}' holds an escape that is not a character")
    return "" if text.casefold() in EMPTY else text
