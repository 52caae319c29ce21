"""Reports as a case table, which `import` reads again."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from evidraft.formats.reports.document import Document
from evidraft.formats.rows import csv_lines

COLUMNS = (
    "id",
    "patient",
    "image",
    "keywords",
    "caption",
    "status",
    "reviewer",
    "signed_at",
    "split",
    "header",
    "study",
    "draft",
)


def as_jsonl(documents: Iterable[Document]) -> Iterator[bytes]:
    return ((json.dumps(_record(document)) + "\n").encode() for document in documents)


def as_csv(documents: Iterable[Document]) -> Iterator[bytes]:
    records = (_record(document).values() for document in documents)
    rows = ([";".join(value) if isinstance(value, list) else value or "" for value in row] for row in records)
    return csv_lines(chain([COLUMNS], rows))


def _record(document: Document) -> dict[str, Any]:
    """A draft has a column of its own, so that importing the table never makes it a signed caption."""
    case, verified = document.case, document.verified
    values = (
        case.id,
        case.patient,
        list(map(str, case.images)),
        None if case.keywords is None else list(case.keywords),
        document.text if verified else None,
        "signed" if verified else "unverified",
        case.reviewer or None,
        document.time.isoformat() if verified else None,
        case.split,
        [f"{group}={term}" for group, term in case.header],
        document.studies,
        None if verified else document.text,
    )
    return dict(zip(COLUMNS, values, strict=True))
