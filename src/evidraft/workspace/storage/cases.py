"""Reading and writing a workspace's cases and keywords."""

import json
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Executable, bindparam, delete, func, insert, select, true
from sqlalchemy.dialects.sqlite import insert as upsert

from evidraft.cases import Case, Split, patient_splits
from evidraft.drafting.phrasebook.book import Template
from evidraft.errors import ReportError
from evidraft.findings import Finding
from evidraft.formats.dicom.uids import Uids
from evidraft.images.files import file_and_frame, view_of
from evidraft.reading.vocabulary import Keyword, key_of
from evidraft.workspace.storage.database import begun, home_of
from evidraft.workspace.storage.folder import RETRIEVED, UPLOADS
from evidraft.workspace.storage.reviews import LATEST, UNSIGNED, ReviewStore, among
from evidraft.workspace.storage.schema import answers, cases, images, keywords, reports, templates
from evidraft.workspace.work import Feedback

BATCH = 1000  # cases that are read or written at once


@dataclass(frozen=True, slots=True)
class StoredCase:
    case: Case
    digests: tuple[str, ...]  # one per image
    uids: tuple[Uids | None, ...] = ()  # likewise; None where it is not DICOM
    history: tuple[str, ...] = field(default=(), compare=False)  # each text it has had, oldest first
    feedback: Feedback | None = field(default=None, compare=False)  # where its labels come from a review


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
        seen = select(*images.c["case_id", "path", "frame", "digest", "uids"]).order_by("case_id", "position")
        views = self._by_case(seen.where(among(images.c.case_id, only)))
        history = self._by_case(said.where(among(reports.c.case_id, only)))
        feedback = self.reviews.feedback(only)
        query = (
            select(*cases.c["id", "patient", "split", "header", "indication", "comparison"])
            .where(among(cases.c.id, only))
            .order_by("id")
        )
        return {
            row[0]: self._stored(row, views.pop(row[0], ()), history.pop(row[0], ()), feedback.get(row[0]))
            for row in self._execute(query)
        }

    def digests(self, case_ids: Collection[str]) -> Sequence[str]:
        return self._execute(select(images.c.digest).where(among(images.c.case_id, case_ids))).scalars().all()

    def uploaded_files(self) -> set[Path]:
        paths = self._execute(select(images.c.path).where(images.c.path.contains(UPLOADS))).scalars()
        return {self._home / path for path in paths}

    def delete_patient(self, patient: str) -> None:
        self._execute(delete(cases).where(cases.c.patient == patient))

    def put_cases(self, changed: Sequence[tuple[StoredCase, StoredCase | None]]) -> None:
        """Each case as it is to be, with what it was."""
        added, columns = upsert(cases), ("patient", "split", "header", "indication", "comparison")
        self._write(
            added.on_conflict_do_update(["id"], set_={name: added.excluded[name] for name in columns}),
            [
                {"ref": secrets.token_hex(8), **{name: getattr(new.case, name) for name in ("id", *columns)}}
                for new, _ in changed
            ],
        )
        moved = [new for new, old in changed if new.case.images and (not old or old.case.images != new.case.images)]
        self._write(delete(images).where(images.c.case_id == bindparam("id")), [{"id": new.case.id} for new in moved])
        self._write(insert(images), [row for new in moved for row in self._image_rows(new)])
        reported = [new for new, old in changed if _said(new) != _said(old or StoredCase(Case(""), ()))]
        self._write(insert(reports), [_report_row(new.case, new.feedback) for new in reported])
        for new, old in changed:
            if new.feedback and new.feedback != (old and old.feedback):
                self.reviews.import_answers(new.case, new.feedback)
        self.reviews.log_changes([new.case.id for new, _ in changed])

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

    def _image_rows(self, stored: StoredCase) -> Iterator[dict[str, Any]]:
        """The images that the workspace keeps move with it, so their paths are relative."""
        depth = len(self._home.parts)
        for position, (view, digest, uids) in enumerate(
            zip(stored.case.images, stored.digests, stored.uids, strict=True)
        ):
            file, frame = file_and_frame(view)
            is_kept = file.parts[: depth + 1] in ((*self._home.parts, UPLOADS), (*self._home.parts, RETRIEVED))
            yield {
                "case_id": stored.case.id,
                "position": position,
                "path": "/".join(file.parts[depth:]) if is_kept else str(file),
                "frame": frame,
                "digest": digest,
                "uids": uids and asdict(uids),
            }

    def _stored(
        self,
        row: Sequence[Any],
        views: Sequence[Sequence[Any]],
        history: Sequence[Sequence[Any]],
        feedback: Feedback | None,
    ) -> StoredCase:
        case_id, patient, split, header, indication, comparison = row
        _, caption, names, reviewer, signed, findings = (
            history[-1] if history else (case_id, None, None, "", None, None)
        )
        case = Case(
            case_id,
            patient,
            tuple(view_of(self._home / path, frame) for _, path, frame, _, _ in views),
            None if names is None else tuple(names),
            caption,
            split=split,
            header=tuple(map(tuple, header)),
            reviewer=reviewer,
            signed=signed.replace(tzinfo=UTC) if caption and signed else None,
            indication=indication,
            comparison=comparison,
            findings=None if findings is None else tuple(map(Finding.from_fields, findings)),
        )
        return StoredCase(
            case,
            tuple(digest for *_, digest, _ in views),
            tuple(uids and Uids(**uids) for *_, uids in views),
            tuple(text for text, _ in groupby(text for _, text, *_ in history if text)),
            feedback,
        )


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
    given = feedback and {name: value for name, value in asdict(feedback).items() if name != "unchosen"}
    return {
        **{name: getattr(case, name) for name in ("caption", "keywords", "reviewer")},
        "case_id": case.id,
        "signed": (case.signed or datetime.now(UTC).replace(microsecond=0)).astimezone(UTC),
        "findings": None if case.findings is None else list(map(asdict, case.findings)),
        "feedback": given if case.caption else None,
    }


@contextmanager
def transaction(engine: Engine, writing: bool = False) -> Iterator[Store]:
    with begun(engine, writing) as connection:
        yield Store(connection)
