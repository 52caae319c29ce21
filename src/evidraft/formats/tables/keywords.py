"""Keyword tables."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

from evidraft.errors import TableError
from evidraft.files import save
from evidraft.formats.columns import Columns
from evidraft.formats.rows import csv_lines, read_tables, term
from evidraft.reading.mining.proposal import Proposed
from evidraft.reading.vocabulary import Keyword, key_of

KEYWORD_COLUMNS = {
    "keyword": ("keyword", "keywords, name, term, tag, label"),
    "group": ("group", "category"),
    "exclusive": ("exclusive",),
    "synonyms": ("synonyms", "synonym"),
    "implied_by": ("implied by",),
    "code": ("code",),
}


def read_keywords(path: Path) -> list[Keyword]:
    keywords: dict[str, Keyword] = {}
    tables = read_tables(path, Columns(KEYWORD_COLUMNS))
    # Of a workbook's sheets, one that lists cases may have a column of labels too.
    best = max(len(table.taken) for table in tables)
    tables = [table for table in tables if len(table.taken) >= min(best, 2)]
    for where, row in ((table.where(row), row) for table in tables for row in table.rows):
        name = term(row.cells.get("keyword", ""))
        group = key_of(unicodedata.normalize("NFKC", row.cells.get("group", ""))).strip(" .")
        if not any(map(str.isalnum, name)):
            raise TableError(f"{where}: the column 'keyword' is missing or empty")
        keyword = Keyword(
            name,
            group,
            row.truth("exclusive", where),
            row.items("synonyms"),
            row.items("implied_by"),
            row.cells.get("code", ""),
        )
        if keyword.exclusive and not group:
            raise TableError(f"{where}: '{name}' is exclusive, so it needs a group")
        if keywords.setdefault(key_of(name), keyword) != keyword:
            raise TableError(f"{where}: '{name}' is listed twice")
    return list(keywords.values())


def write_keywords(path: Path, keywords: Iterable[Keyword]) -> None:
    save(path, csv_lines([tuple(KEYWORD_COLUMNS), *map(_keyword_row, keywords)]))


def write_proposal(path: Path, proposed: Iterable[Proposed]) -> None:
    rows = ((*_keyword_row(own.keyword), str(own.patients or ""), own.example) for own in proposed)
    save(path, csv_lines([(*KEYWORD_COLUMNS, "patients", "example"), *rows]))


def _keyword_row(k: Keyword) -> tuple[str, ...]:
    return k.name, k.group, "yes" if k.exclusive else "no", ";".join(k.synonyms), ";".join(k.implied_by), k.code
