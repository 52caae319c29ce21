"""Reports as a case table, which `import` reads again."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import chain
from typing import Any

from evidraft.findings import Finding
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
    *("yes", "no", "unsure", "say", "rest_normal", "answered_by", "findings", "indication", "comparison", "used_for"),
    *("issuer", "date", "description"),
)
_FIELDS = [field.name for field in fields(Finding)]


def as_jsonl(documents: Iterable[Document]) -> Iterator[bytes]:
    return ((json.dumps(_record(document)) + "\n").encode() for document in documents)


def as_csv(documents: Iterable[Document]) -> Iterator[bytes]:
    records = (_record(document).values() for document in documents)
    rows = (list(map(_cell, row)) for row in records)
    return csv_lines(chain([COLUMNS], rows))


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False) if value and isinstance(value[0], dict) else ";".join(value)
    return "yes" if value is True else value or ""


def _record(document: Document) -> dict[str, Any]:
    """A draft has a column of its own, so that importing the table never makes it a signed caption."""
    case, verified = document.case, document.verified
    values = (
        case.id,
        case.patient,
        list(map(str, case.images)),
        None if case.keywords is None else list(case.keywords),
        document.text if verified else None,
        "signed" if verified else "unverified" if document.text else "unsigned",
        case.reviewer or None,
        document.time.isoformat() if verified else None,
        case.split,
        [f"{group}={term}" for group, term in case.header],
        document.studies,
        None if verified else document.text or None,
        *map(list, (case.yes, case.no, case.unsure)),
        case.say or None,
        case.rest_normal,
        [f"{keyword}={reviewer}" for keyword, reviewer in case.answered_by],
        [
            {name: getattr(own.finding, name) for name in _FIELDS}
            | {"code": document.code_of(own.finding.keyword) or None, "source": own.source, "by": own.by or None}
            for own in document.findings
        ],
        case.indication or None,
        case.comparison or None,
        document.used_for,
        case.issuer or None,
        case.date and case.date.isoformat(),
        case.description or None,
    )
    return dict(zip(COLUMNS, values, strict=True))
