"""Reading and writing a workspace's cases and keywords."""

import json
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import groupby, repeat
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Executable, bindparam, delete, func, insert, select, true, update
from sqlalchemy.dialects.sqlite import insert as upsert

from evidraft.cases import Case, Split, Stack, patient_splits
from evidraft.drafting.phrasebook.book import Template
from evidraft.errors import ImageError, ReportError
from evidraft.findings import Finding
from evidraft.formats.dicom.uids import Uids
from evidraft.images.sampling import sample_of, sampled
from evidraft.images.stored import FileState, StoredView
from evidraft.parallel import batches, in_threads
from evidraft.reading.vocabulary import Keyword, key_of
from evidraft.spool import Spool
from evidraft.workspace.storage.database import begun, home_of
from evidraft.workspace.storage.folder import UPLOADS, is_read_only
from evidraft.workspace.storage.reviews import LATEST, UNSIGNED, ReviewStore, among
from evidraft.workspace.storage.schema import answers, cases, images, keywords, reports, templates
from evidraft.workspace.storage.views import AS_TEXT, image_rows, is_kept, recorded
from evidraft.workspace.work import Feedback

BATCH = 1000  # cases that are read or written at once
STUDIES = 50  # likewise, where each may have thousands of views
_PLAIN = ("id", "patient", "issuer", "split", "indication", "comparison", "date", "description")  # as in a Case


@dataclass(frozen=True, slots=True)
class StoredCase:
    case: Case
    digests: tuple[str, ...]  # one per image
    uids: tuple[Uids | None, ...] = ()  # likewise; None where it is not DICOM
    history: tuple[str, ...] = field(default=(), compare=False)  # each text it has had, oldest first
    feedback: Feedback | None = field(default=None, compare=False)  # where its labels come from a review
    stamps: tuple[str | None, ...] = field(default=(), compare=False)  # one per image, or none at all
    spooled: tuple[Spool, int] | None = field(default=None, compare=False)  # where its caption is, if not in `case`

    @property
    def stacks(self) -> tuple[Stack, ...]:
        """They cover `case.images`: a view that stands alone is a stack of one, with no name."""
        return self.case.stacks or tuple(Stack("", at, 1) for at in range(len(self.case.images)))

    @property
    def views(self) -> list[StoredView]:
        return list(map(StoredView, self.case.images, self.digests, self.stamps or repeat(None), strict=False))

    def with_caption(self) -> Case:
        return replace(self.case, caption=self.spooled[0].read(self.spooled[1]).decode()) if self.spooled else self.case

    def changed(self) -> ImageError | None:
        """Names the first view whose file is there, and is no longer the one that was imported."""
        return next((view.fault() for view in self.views if view.state() == FileState.CHANGED), None)

    def sampled(self) -> StoredCase:
        """With only the views that the model sees."""
        if not self.case.stacks:
            return self
        seen = sample_of(self.case)

        def own(values: tuple[Any, ...]) -> tuple[Any, ...]:
            return values and tuple(values[at] for at in seen)

        case = sampled(self.case)
        return replace(self, case=case, digests=own(self.digests), uids=own(self.uids), stamps=own(self.stamps))


class Store:
    """One transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._execute = connection, connection.execute
        self.reviews = ReviewStore(connection)

    def keywords(self, deleted: bool = False) -> list[Keyword]:
        """Every request asks, so they come as one text that is parsed only when it has changed."""
        rows = func.json_group_array(func.json_array(keywords.c.id, *(keywords.c[own.name] for own in fields(Keyword))))
        return list(_parsed_keywords(self._execute(select(rows).where(keywords.c.deleted == deleted)).scalar_one()))

    def put_keywords(self, listed: Sequence[Keyword], deleted: bool = False) -> None:
        added = upsert(keywords)
        changed = {column.name: column for column in added.excluded if column.name not in ("id", "key")}
        rows = [asdict(keyword) | {"key": key_of(keyword.name), "deleted": deleted} for keyword in listed]
        self._write(added.on_conflict_do_update(["key"], set_=changed), rows)

    def templates(self) -> tuple[Template, ...]:
        rows = self._execute(select(templates).order_by(templates.c.kind))
        return tuple(Template(tuple(filter(None, kind.split(";"))), text) for kind, text in rows)

    def put_template(self, kind: Sequence[str], text: str | None) -> None:
        """None removes it."""
        self._execute(delete(templates).where(templates.c.kind == ";".join(kind)))
        self._write(insert(templates), [] if text is None else [{"kind": ";".join(kind), "text": text}])

    def splits(self) -> dict[str, Split]:
        """What each patient's cases are used for."""
        rows = self._execute(select(cases.c.patient, cases.c.split).distinct())
        return patient_splits([Case(patient, split=split) for patient, split in rows])

    def stored_names(self) -> set[str]:
        """Every name by which a report or an answer knows a keyword."""
        tags = func.json_each(reports.c.keywords).table_valued("value")
        tagged = self._execute(select(tags.c.value).select_from(reports).join(tags, true()).distinct()).scalars()
        return {*tagged, *self._execute(select(answers.c.keyword).distinct()).scalars()}

    def remove_keyword(self, name: str) -> None:
        self._execute(delete(keywords).where(keywords.c.key == key_of(name)))

    def case_ids(self, signed: bool) -> list[str]:
        query = select(cases.c.id).outerjoin_from(cases, reports, reports.c.id == LATEST).order_by(cases.c.id)
        return list(self._execute(query.where(~UNSIGNED if signed else UNSIGNED)).scalars())

    def cases(self, only: str | Collection[str] | None = None) -> dict[str, StoredCase]:
        """Every case, or those with an id in `only`, each with its latest report, in the order of their ids."""
        only = [only] if isinstance(only, str) else only
        said = select(*reports.c["case_id", "caption", "keywords", "reviewer", "signed", "findings"]).order_by(
            reports.c.id
        )
        history = self._by_case(said.where(among(reports.c.case_id, only)))
        feedback = self.reviews.feedback(only)
        views = select(AS_TEXT).where(images.c.case_id == cases.c.id).scalar_subquery()
        query = select(*cases.c[(*_PLAIN, "header", "stacks", "rejected", "home")], views)
        return {
            row[0]: self._stored(row, history.pop(row[0], ()), feedback.get(row[0]))
            for row in self._execute(query.where(among(cases.c.id, only)).order_by(cases.c.id))
        }

    def sampled_cases(self) -> Iterator[StoredCase]:
        """Every case with only the views that the model sees, so that an archive's slices are never all in memory."""
        ids = self._execute(select(cases.c.id).order_by(cases.c.id)).scalars().all()
        size = STUDIES if self._execute(select(cases.c.id).where(cases.c.stacks != []).limit(1)).first() else BATCH
        return (item.sampled() for some in batches(ids, size) for item in self.cases(some).values())

    def view(self, case_id: str, position: int) -> StoredView | None:
        """One view, without the cost of its whole study."""
        own = select(AS_TEXT).where(images.c.case_id == case_id, images.c.position == position).scalar_subquery()
        row = self._execute(select(own, cases.c.home).where(cases.c.id == case_id)).first()
        found = recorded(row[0], self._home, row[1]) if row else None
        return StoredView(found.paths[0], found.digests[0], found.stamps[0]) if found and found.paths else None

    def digests(self, case_ids: Collection[str] | None = None) -> Sequence[str]:
        return self._execute(select(images.c.digest).where(among(images.c.case_id, case_ids))).scalars().all()

    def views_among(self, marks: Collection[str]) -> Sequence[tuple[str, str, str]]:
        """Each case's id, file and file's digest, where the file or its digest is one of these. It is one scan."""
        if not marks:
            return []
        wanted = select(func.json_each(json.dumps(list(marks))).table_valued("value").c.value)
        content = func.substr(images.c.digest, 1, 64)  # without the frame
        query = select(images.c.case_id, images.c.path, content).where(images.c.path.in_(wanted) | content.in_(wanted))
        return self._execute(query.distinct().order_by(images.c.case_id)).all()

    def keeps(self, view: Path) -> bool:
        return is_kept(view, self._home)

    def uploaded_files(self) -> set[Path]:
        paths = self._execute(select(images.c.path).where(images.c.path.contains(UPLOADS))).scalars()
        return {self._home / path for path in paths}

    def delete_cases(self, case_ids: Collection[str]) -> None:
        self._write(delete(cases).where(cases.c.id == bindparam("own")), [{"own": own} for own in case_ids])

    def put_cases(self, changed: Sequence[tuple[StoredCase, StoredCase | None]]) -> None:
        """Each case as it is to be, with what it was."""
        added, columns = upsert(cases), (*_PLAIN[1:], "header", "stacks", "rejected", "home")
        self._write(
            added.on_conflict_do_update(["id"], set_={name: added.excluded[name] for name in columns}),
            [self._case_row(new.case) for new, _ in changed],
        )
        # All are written again, since their paths hold for the place where the workspace is now.
        seen = [new for new, _ in changed if new.case.images]
        self._write(delete(images).where(images.c.case_id == bindparam("id")), [{"id": new.case.id} for new in seen])
        for some in batches(seen, STUDIES):
            rows = [{"case_id": n.case.id, **row} for n in some for row in image_rows(n.views, n.uids, self._home)]
            self._write(insert(images), rows)
        reported = [new for new, old in changed if _said(new) != _said(old or StoredCase(Case(""), ()))]
        self._write(insert(reports), [_report_row(new.case, new.feedback) for new in reported])
        for new, old in changed:
            if new.feedback and new.feedback != (old and old.feedback):
                self.reviews.import_answers(new.case, new.feedback)
        self.reviews.log_changes([new.case.id for new, _ in changed])

    def put_stamps(self, views: Sequence[tuple[str, StoredView]]) -> None:
        """Each view comes with its case's id."""
        own = update(images).where(images.c.case_id == bindparam("id"), images.c.digest == bindparam("content"))
        rows = [{"id": case_id, "content": view.digest, "stamp": view.stamp} for case_id, view in views]
        self._write(own, rows)

    def sign(self, case: Case, feedback: Feedback | None = None) -> int:
        """Adds the case's report to its history, and ends whatever work was under way on it."""
        if not (case.caption and case.reviewer):
            raise ReportError("a signed report needs a text and the reviewer's name")
        self.reviews.save(case.id, None)
        self.reviews.release(case.id, skipped_by=())
        self.reviews.log_changes([case.id])
        return self._execute(insert(reports).values(_report_row(case, feedback)).returning(reports.c.id)).scalar_one()

    @cached_property
    def _home(self) -> Path:
        return home_of(self._connection.engine)

    def _write(self, statement: Executable, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            self._execute(statement, rows)

    def _by_case(self, query: Executable) -> dict[str, list[Sequence[Any]]]:
        rows = defaultdict[str, list[Sequence[Any]]](list)
        for row in self._execute(query):
            rows[row[0]].append(row)
        return rows

    def _case_row(self, case: Case) -> dict[str, Any]:
        return {
            **{name: getattr(case, name) for name in (*_PLAIN, "header", "rejected")},
            "ref": secrets.token_hex(8),
            "stacks": list(map(astuple, case.stacks)),
            "home": str(self._home),
        }

    def _stored(self, row: Sequence[Any], history: Sequence[Sequence[Any]], feedback: Feedback | None) -> StoredCase:
        *plain, header, stacks, rejected, former_home, rows = row
        _, caption, names, reviewer, signed, findings = history[-1] if history else ("", None, None, "", None, None)
        views = recorded(rows, self._home, former_home)
        case = Case(
            **dict(zip(_PLAIN, plain, strict=True)),
            images=views.paths,
            keywords=None if names is None else tuple(names),
            caption=caption,
            header=tuple(map(tuple, header)),
            reviewer=reviewer,
            signed=signed.replace(tzinfo=UTC) if caption and signed else None,
            findings=None if findings is None else tuple(map(Finding.from_fields, findings)),
            stacks=tuple(Stack(name, start, count, volume, tuple(own)) for name, start, count, volume, own in stacks),
            rejected=tuple(rejected),
        )
        texts = tuple(text for text, _ in groupby(text for _, text, *_ in history if text))
        return StoredCase(case, views.digests, views.uids, texts, feedback, views.stamps)


@lru_cache(maxsize=2)
def _parsed_keywords(rows: str) -> list[Keyword]:
    is_list = [own.default == () for own in fields(Keyword)]
    cells = (
        [tuple(json.loads(c)) if listed else c for c, listed in zip(row[1:], is_list, strict=True)]
        for row in sorted(json.loads(rows))
    )
    return [Keyword(name, group, bool(exclusive), *rest) for name, group, exclusive, *rest in cells]  # type: ignore[arg-type]


def _said(stored: StoredCase) -> tuple[object, ...]:
    case = stored.case
    return case.caption, case.keywords, case.reviewer, case.findings, stored.feedback if case.caption else None


def _report_row(case: Case, feedback: Feedback | None) -> dict[str, Any]:
    return {
        **{name: getattr(case, name) for name in ("caption", "keywords", "reviewer")},
        "case_id": case.id,
        "signed": (case.signed or datetime.now(UTC).replace(microsecond=0)).astimezone(UTC),
        "findings": None if case.findings is None else list(map(asdict, case.findings)),
        "feedback": asdict(feedback) if feedback and case.caption else None,
    }


@contextmanager
def transaction(engine: Engine, writing: bool = False) -> Iterator[Store]:
    with begun(engine, writing) as connection:
        yield Store(connection)


def restamped(engine: Engine, stored: Sequence[StoredCase]) -> list[StoredCase]:
    """Records the stamps of files that are as they were imported. After a copy or an upgrade, each is read once."""
    found, touched = [], []
    for item, views in zip(stored, in_threads(lambda own: [v.restamped() for v in own.views], stored), strict=True):
        own = [(item.case.id, view) for view, old in zip(views, item.views, strict=True) if view != old]
        found.append(replace(item, stamps=tuple(view.stamp for view in views)) if own else item)
        touched += own
    if touched and not is_read_only(home_of(engine)):
        with transaction(engine, writing=True) as store:
            store.put_stamps(touched)
    return found
