"""The cells of an xlsx workbook, as text."""

import re
import zipfile
from bisect import bisect_left, bisect_right
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.worksheet.cell_range import CellRange

from evidraft.errors import TableError
from evidraft.quiet import silenced

KEPT_DIGITS = 15  # of a number; a spreadsheet turns the rest to zeros

# In its streaming mode, which alone keeps memory flat, openpyxl tells of neither.
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


@dataclass(frozen=True)
class Worksheet:
    name: str
    is_hidden: bool
    lines: list[tuple[int, list[str]]]  # numbered, without the empty ones
    uncomputed: list[str]  # the cells, such as C4, whose formula was saved without a value


def read_sheets(path: Path, most_bytes: int) -> list[Worksheet]:
    """A formula gives its last computed value, and a merged cell counts for each of its rows."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > most_bytes:
                raise TableError(f"{path}: unpacked, the workbook is over the limit of {most_bytes // 2**20} MiB")
        with (
            silenced(module="openpyxl"),  # about styles and extensions, which play no part
            closing(load_workbook(path, read_only=True, data_only=True)) as workbook,
        ):
            return list(map(_sheet, workbook.worksheets))
    except TableError:
        raise
    except Exception as error:  # the zip, XML and workbook readers each have their own
        cause = getattr(error, "strerror", None) or "not an xlsx workbook, or a damaged or password-protected one"
        raise TableError(f"{path}: {cause}") from None


def _sheet(sheet: Any) -> Worksheet:
    with sheet._get_source() as source:
        xml = source.read()
    merged, uncomputed = ([ref.decode() for ref in pattern.findall(xml)] for pattern in (_MERGED, _UNCOMPUTED))
    del xml
    sheet.reset_dimensions()  # some writers declare too few rows
    rows = ((number, [_text(cell) for cell in cells]) for number, cells in enumerate(sheet.iter_rows(), 1))
    lines = [(number, cells) for number, cells in rows if any(cells)]
    numbers = [number for number, _ in lines]
    for block in map(CellRange, merged):
        start, end, at = bisect_left(numbers, block.min_row), bisect_right(numbers, block.max_row), block.min_col - 1
        if start < end and numbers[start] == block.min_row and at < len(lines[start][1]):
            for _, cells in lines[start + 1 : end]:
                cells += [""] * (at + 1 - len(cells))
                cells[at] = lines[start][1][at]
    return Worksheet(sheet.title, sheet.sheet_state != "visible", lines, uncomputed)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":  # #N/A is what a lookup leaves where there is no report
        return ""
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        digits, zeros = str(int(value)), cell.number_format or ""  # an id shown as 00123 is stored as 123
        if len(digits) > KEPT_DIGITS and (isinstance(value, float) or not digits[KEPT_DIGITS:].strip("0")):
            return f"{value:.{KEPT_DIGITS - 1}E}"
        return digits.zfill(len(zeros) if set(zeros) == {"0"} else 0)
    return str(value).replace("_x000D_", "").strip()
