"""A column of dates or times, as any country writes them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from evidraft.formats.intake import DateOrder
from evidraft.formats.rows import Table

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([/. -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_SERIAL = re.compile(r"[2-6]\d{4}(\.\d+)?")  # a spreadsheet's count of days, from 1954 to 2091
_DAY_ZERO = datetime(1899, 12, 30)


def read_times(table: Table, columns: Iterable[str], order: DateOrder | None) -> tuple[dict[str, datetime], list[str]]:
    """What each text in these columns means, and a note on those that are ambiguous or no date.

    One date with a day past the 12th settles the order of day and month for its whole table.
    """
    cells = {text: (column, row) for column in columns for row in table.rows[::-1] if (text := row.cells.get(column))}
    order = order or _evident_order(cells)
    times, faults = dict[str, datetime](), dict[str, list[str]]()
    for text in cells:
        local = _YEAR_LAST.search(text)
        if local and not order and int(local[1]) != int(local[3]) and max(int(local[1]), int(local[3])) <= 12:
            faults.setdefault("may have the day or the month first; say which with --dates dmy or mdy", []).append(text)
        elif time := _time(text, day_first=bool(local) and order == DateOrder.DAY_FIRST):
            times[text] = time
        else:
            faults.setdefault("is no date such as 2024-03-31 or 2024-03-31T14:05:00Z", []).append(text)
    notes = []
    for fault, texts in faults.items():
        text = min(texts, key=lambda text: cells[text][1].number)
        column, row = cells[text]
        more = f", as are {len(texts) - 1} more like it" if texts[1:] else ""
        notes.append(f"{table.where(row)}: the {column} '{text[:40]}' {fault}. It is left empty{more}")
    return times, notes


def in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _evident_order(texts: Iterable[str]) -> DateOrder | None:
    dates = [match for text in texts if (match := _YEAR_LAST.search(text))]
    orders = {DateOrder.DAY_FIRST for date in dates if int(date[3]) <= 12 < int(date[1]) <= 31}
    orders |= {DateOrder.MONTH_FIRST for date in dates if int(date[1]) <= 12 < int(date[3]) <= 31}
    if not orders and all(date[2] == "." for date in dates):  # no country writes the month first with dots
        return DateOrder.DAY_FIRST
    return orders.pop() if len(orders) == 1 else None


def _time(text: str, day_first: bool) -> datetime | None:
    with suppress(ValueError, OverflowError):
        if _SERIAL.fullmatch(text):
            return _DAY_ZERO + timedelta(seconds=round(float(text) * 86400))
        try:
            time = datetime.fromisoformat(re.sub(r"^(\d{8})(?:\.0|(\d{6}))$", _dicom_time, text))
        except ValueError:
            time = _local_time(text, day_first)
        return time if 1895 <= in_utc(time).year <= 2300 else None  # de-identified dates are shifted by centuries
    return None


def _dicom_time(match: re.Match[str]) -> str:
    return f"{match[1]}T{match[2]}" if match[2] else match[1]


def _local_time(text: str, day_first: bool) -> datetime:
    from dateutil.parser import parse

    # The parser fills what is missing from its default, so two defaults tell whether anything was.
    first, second = (
        parse(text[:60], default=default, dayfirst=day_first, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if first != second:
        raise ValueError(text)
    return first


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError(name)  # such as CST, which names several zones
    return seconds
