"""Case tables and keyword tables."""

import csv
import hashlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from evidraft.cases import Case
from evidraft.errors import TableError
from evidraft.formats.rows import Row, read_rows
from evidraft.keywords.vocabulary import Keyword, key_of

CASE_COLUMNS = ("id", "patient", "image", "keywords", "caption", "yes", "no")
KEYWORD_COLUMNS = ("keyword", "group", "exclusive", "synonyms", "implied_by")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_TRUTHS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0", ""), False)


def read_cases(path: Path) -> list[Case]:
    rows = read_rows(path, CASE_COLUMNS)
    if rows and rows[0].cells.keys() <= {"id", "patient"}:
        raise TableError(f"{path}: it needs one of the columns {', '.join(CASE_COLUMNS[2:])}")
    repeats: Counter[str] = Counter()
    return [_case(row, path.parent, repeats) for row in rows]


def read_keywords(path: Path) -> list[Keyword]:
    keywords: dict[str, Keyword] = {}
    for row in read_rows(path, KEYWORD_COLUMNS):
        name, exclusive = " ".join(row.cells.get("keyword", "").split()), row.cells.get("exclusive", "")
        group, where = key_of(row.cells.get("group", "")), f"{path}, line {row.number}"
        if not key_of(name):
            raise TableError(f"{where}: the column 'keyword' is missing or empty")
        if exclusive.casefold() not in _TRUTHS:
            raise TableError(f"{where}: 'exclusive' must be yes or no, not '{exclusive}'")
        keyword = Keyword(name, group, _TRUTHS[exclusive.casefold()], row.items("synonyms"), row.items("implied_by"))
        if keyword.exclusive and not group:
            raise TableError(f"{where}: '{name}' is exclusive, so it needs a group")
        if keywords.setdefault(key_of(name), keyword) != keyword:
            raise TableError(f"{where}: '{name}' is listed twice")
    return list(keywords.values())


def write_keywords(path: Path, keywords: Iterable[Keyword]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(KEYWORD_COLUMNS)
        table.writerows(
            (k.name, k.group, "yes" if k.exclusive else "no", ";".join(k.synonyms), ";".join(k.implied_by))
            for k in keywords
        )


def _case(row: Row, folder: Path, repeats: Counter[str]) -> Case:
    images = tuple(
        (folder / Path(name).expanduser()).resolve()
        for name in map(str.strip, row.cells.get("image", "").split(";"))
        if name
    )
    caption = row.cells.get("caption") or None
    keywords = row.items("keywords")
    known = keywords or (caption and "keywords" in row.cells)
    case_id = row.cells.get("id") or (images[0].name if images else _text_id(row, repeats))
    return Case(
        case_id,
        row.cells.get("patient", ""),
        images,
        keywords if known else None,
        caption,
        row.items("yes"),
        row.items("no"),
    )


def _text_id(row: Row, repeats: Counter[str]) -> str:
    """From the row's content and not its number, so that a second table does not overwrite the first."""
    content = repr([row.cells.get(column) for column in ("patient", "caption", "yes", "no")])
    repeats[content] += 1
    return "text-" + hashlib.sha256(f"{content}{repeats[content]}".encode()).hexdigest()[:12]
