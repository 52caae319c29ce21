"""What exports ask of the database, beside the cases themselves."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from evidraft.findings import Finding
from evidraft.workspace.storage.cases import BATCH
from evidraft.workspace.storage.reviews import among
from evidraft.workspace.storage.schema import images, reports

VIEWS = 20_000  # that are read at once


class Superseded(NamedTuple):
    """A signed report that a later one has replaced, under the names of `Case`'s fields."""

    caption: str
    keywords: tuple[str, ...] | None
    findings: tuple[Finding, ...] | None
    reviewer: str
    signed: datetime


def superseded(connection: Connection, case_ids: Collection[str]) -> dict[str, list[Superseded]]:
    """Of each case, oldest first."""
    later, found = reports.alias(), defaultdict[str, list[Superseded]](list)
    latest = select(func.max(later.c.id)).where(later.c.case_id == reports.c.case_id).scalar_subquery()
    query = select(reports).where(among(reports.c.case_id, case_ids), reports.c.caption != "", reports.c.id < latest)
    for row in connection.execute(query.order_by(reports.c.id)):
        keywords = None if row.keywords is None else tuple(row.keywords)
        findings = None if row.findings is None else tuple(map(Finding.from_fields, row.findings))
        found[row.case_id].append(
            Superseded(row.caption, keywords, findings, row.reviewer, row.signed.replace(tzinfo=UTC))
        )
    return found


def in_portions(connection: Connection, case_ids: Sequence[str]) -> Iterator[list[str]]:
    """Of few enough cases and views to hold in memory."""
    counts = dict(connection.execute(select(images.c.case_id, func.count()).group_by(images.c.case_id)).all())
    portion, views = list[str](), 0
    for case_id in case_ids:
        portion.append(case_id)
        views += counts.get(case_id, 0)
        if len(portion) == BATCH or views >= VIEWS:
            yield portion
            portion, views = [], 0
    if portion:
        yield portion
