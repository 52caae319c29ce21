"""Reading and writing a workspace's cases and keywords."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Row, Table, delete, insert, select
from sqlalchemy.dialects.sqlite import insert as upsert

from evidraft.cases import Case
from evidraft.formats.dicom.uids import Uids
from evidraft.images.files import file_and_frame, view_of
from evidraft.keywords.vocabulary import Keyword, key_of
from evidraft.workspace import schema
from evidraft.workspace.review_store import ReviewStore
from evidraft.workspace.work import Feedback


@dataclass(frozen=True)
class StoredCase:
    case: Case
    digests: tuple[str, ...]  # one per image
    uids: tuple[Uids | None, ...] = ()  # likewise; None where it is not DICOM
    history: tuple[str, ...] = field(default=(), compare=False)  # each text it has had, oldest first
    feedback: Feedback | None = field(default=None, compare=False)  # where its labels come from a review


class Store:
    """One transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.reviews = ReviewStore(connection)

    def keywords(self) -> list[Keyword]:
        rows = self._connection.execute(select(schema.keywords).order_by(schema.keywords.c.id))
        return [Keyword(row.name, row.group, row.exclusive, tuple(row.synonyms), tuple(row.implied_by)) for row in rows]

    def put_keywords(self, keywords: Sequence[Keyword]) -> None:
        for keyword in keywords:
            values = asdict(keyword)
            statement = upsert(schema.keywords).values(key=key_of(keyword.name), **values)
            self._connection.execute(statement.on_conflict_do_update(["key"], set_=values))

    def remove_keyword(self, name: str) -> None:
        self._connection.execute(delete(schema.keywords).where(schema.keywords.c.key == key_of(name)))

    def cases(self, only: str | None = None) -> dict[str, StoredCase]:
        """Every case, or the one with the id `only`, with its latest report, in the order of their ids."""
        views, reports = self._by_case(schema.images, "position", only), self._by_case(schema.reports, "id", only)
        query = select(schema.cases).order_by(schema.cases.c.id)
        rows = self._connection.execute(query if only is None else query.where(schema.cases.c.id == only))
        feedback = self.reviews.feedback(only)
        return {row.id: _stored(row, views[row.id], reports[row.id], feedback.get(row.id)) for row in rows}

    def delete_patient(self, patient: str) -> None:
        self._connection.execute(delete(schema.cases).where(schema.cases.c.patient == patient))

    def put_case(self, new: StoredCase, old: StoredCase | None) -> None:
        case, execute = new.case, self._connection.execute
        values = {"patient": case.patient, "split": case.split, "header": case.header}
        added = upsert(schema.cases).values(id=case.id, ref=secrets.token_hex(8), **values)
        execute(added.on_conflict_do_update(["id"], set_=values))
        if case.images and (old is None or old.case.images != case.images):
            execute(delete(schema.images).where(schema.images.c.case_id == case.id))
            views = enumerate(zip(map(file_and_frame, case.images), new.digests, new.uids, strict=True))
            rows = [
                {"position": at, "path": str(file), "frame": frame, "digest": digest, "uids": uids and asdict(uids)}
                for at, ((file, frame), digest, uids) in views
            ]
            execute(insert(schema.images).values(case_id=case.id), rows)
        before = old.case if old else Case(case.id)
        if (case.caption, case.keywords, case.reviewer) != (before.caption, before.keywords, before.reviewer):
            self.add_report(case)

    def add_report(self, case: Case) -> int:
        signed = (case.signed or datetime.now(UTC).replace(microsecond=0)).astimezone(UTC)
        report = {"caption": case.caption, "keywords": case.keywords, "reviewer": case.reviewer, "signed": signed}
        added = insert(schema.reports).values(case_id=case.id, **report).returning(schema.reports.c.id)
        return self._connection.execute(added).scalar_one()

    def _by_case(self, table: Table, order: str, only: str | None) -> defaultdict[str, list[Row[Any]]]:
        query, rows = select(table).order_by(table.c[order]), defaultdict(list)
        for row in self._connection.execute(query if only is None else query.where(table.c.case_id == only)):
            rows[row.case_id].append(row)
        return rows


def _stored(
    row: Row[Any], views: Sequence[Row[Any]], reports: Sequence[Row[Any]], feedback: Feedback | None
) -> StoredCase:
    images = tuple(view_of(Path(view.path), view.frame) for view in views)
    case = Case(row.id, row.patient, images, split=row.split, header=tuple(map(tuple, row.header)))
    if reports:
        latest = reports[-1]
        case = replace(
            case,
            keywords=None if latest.keywords is None else tuple(latest.keywords),
            caption=latest.caption,
            reviewer=latest.reviewer,
            signed=latest.signed.replace(tzinfo=UTC) if latest.caption else None,
        )
    return StoredCase(
        case,
        tuple(view.digest for view in views),
        tuple(view.uids and Uids(**view.uids) for view in views),
        tuple(text for text, _ in groupby(report.caption for report in reports if report.caption)),
        feedback,
    )


@contextmanager
def transaction(engine: Engine, writing: bool = False) -> Iterator[Store]:
    with engine.execution_options(writing=writing).begin() as connection:
        yield Store(connection)
