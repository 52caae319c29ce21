"""Reading and writing a workspace's cases and keywords."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from sqlalchemy import Connection, Engine, delete, insert, select
from sqlalchemy.dialects.sqlite import insert as upsert

from evidraft.cases import Case
from evidraft.keywords.vocabulary import Keyword, key_of
from evidraft.workspace import schema


@dataclass(frozen=True)
class StoredCase:
    case: Case
    digests: tuple[str, ...]  # one per image


class Store:
    """One transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def keywords(self) -> list[Keyword]:
        rows = self._connection.execute(select(schema.keywords).order_by(schema.keywords.c.id))
        return [Keyword(row.name, row.group, row.exclusive, tuple(row.synonyms), tuple(row.implied_by)) for row in rows]

    def put_keywords(self, keywords: Sequence[Keyword]) -> None:
        for keyword in keywords:
            values = asdict(keyword)
            statement = upsert(schema.keywords).values(key=key_of(keyword.name), **values)
            self._connection.execute(statement.on_conflict_do_update(["key"], set_=values))

    def cases(self) -> dict[str, StoredCase]:
        """Every case with its latest report, in the order of their ids."""
        views = defaultdict(list)
        for image in self._connection.execute(select(schema.images).order_by(schema.images.c.position)):
            views[image.case_id].append(image)
        latest = {
            row.case_id: row for row in self._connection.execute(select(schema.reports).order_by(schema.reports.c.id))
        }
        stored = {}
        for case_id, patient in self._connection.execute(select(schema.cases).order_by(schema.cases.c.id)):
            report = latest.get(case_id)
            keywords = None if report is None or report.keywords is None else tuple(report.keywords)
            case = Case(
                case_id,
                patient,
                tuple(Path(view.path) for view in views[case_id]),
                keywords,
                report.caption if report else None,
            )
            stored[case_id] = StoredCase(case, tuple(view.digest for view in views[case_id]))
        return stored

    def put_case(self, new: StoredCase, old: StoredCase | None) -> None:
        case, execute = new.case, self._connection.execute
        if old is None:
            execute(insert(schema.cases), {"id": case.id, "patient": case.patient})
        if case.images and (old is None or old.case.images != case.images):
            execute(delete(schema.images).where(schema.images.c.case_id == case.id))
            views = enumerate(zip(case.images, new.digests, strict=True))
            rows = [
                {"case_id": case.id, "position": at, "path": str(path), "digest": digest}
                for at, (path, digest) in views
            ]
            execute(insert(schema.images), rows)
        if (case.caption, case.keywords) != ((old.case.caption, old.case.keywords) if old else (None, None)):
            execute(insert(schema.reports), {"case_id": case.id, "caption": case.caption, "keywords": case.keywords})


@contextmanager
def transaction(engine: Engine, writing: bool = False) -> Iterator[Store]:
    with engine.execution_options(writing=writing).begin() as connection:
        yield Store(connection)
