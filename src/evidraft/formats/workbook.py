"""The cells of an xlsx workbook, as text."""

import zipfile
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from openpyxl import load_workbook

from evidraft.errors import TableError
from evidraft.quiet import silenced


def read_sheets(path: Path, most_bytes: int) -> dict[str, list[tuple[int, list[str]]]]:
    """The numbered rows of each visible sheet, without the empty ones. A formula gives its last computed value."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > most_bytes:
                raise TableError(f"{path}: unpacked, the workbook is over the limit of {most_bytes // 2**20} MiB")
        with (
            silenced(module="openpyxl"),  # about styles and extensions, which play no part
            closing(load_workbook(path, read_only=True, data_only=True)) as workbook,
        ):
            return {sheet.title: _rows(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    except TableError:
        raise
    except Exception as error:  # the zip, XML and workbook readers each have their own
        cause = getattr(error, "strerror", None) or "not an xlsx workbook, or a damaged or password-protected one"
        raise TableError(f"{path}: {cause}") from None


def _rows(sheet: Any) -> list[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some writers declare too few rows
    rows = ((number, [_text(cell) for cell in cells]) for number, cells in enumerate(sheet.iter_rows(), 1))
    return [(number, cells) for number, cells in rows if any(cells)]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":  # #N/A is what a lookup leaves where there is no report
        return ""
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        zeros = cell.number_format or ""  # an id shown as 00123 is stored as 123
        return str(int(value)).zfill(len(zeros) if set(zeros) == {"0"} else 0)
    return str(value).replace("_x000D_", "").strip()
