"""Reading and writing what reviewers do: work under way, answers, and how each report came about."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, case, exists, func, insert, select, true, update
from sqlalchemy.dialects.sqlite import insert as upsert

from evidraft.cases import Case
from evidraft.errors import NotFoundError
from evidraft.workspace.storage.schema import SKIPPED, answers, cases, changes, images, reports, reviews, work
from evidraft.workspace.work import Answer, Feedback, Work

HOLD_SECONDS = 30 * 60  # since the holder's last save

_WORK, _FEEDBACK, _ANSWERS = TypeAdapter(Work), TypeAdapter(Feedback), TypeAdapter(tuple[Answer, ...])
_history = reports.alias()
LATEST = select(func.max(_history.c.id)).where(_history.c.case_id == cases.c.id).correlate(cases).scalar_subquery()
UNSIGNED = func.coalesce(reports.c.caption, "") == ""
_CASES = cases.outerjoin(reports, reports.c.id == LATEST).outerjoin(work, work.c.case_id == cases.c.id)


@dataclass(frozen=True)
class Standing:
    revision: int  # it rises with every save and every report
    work: Work | None
    holder: str | None
    skipped_by: list[str]
    author: str | None = None  # of the work; None where only curators or an import gave it


class Changed(NamedTuple):
    """What the worklist needs to know of a case in order to find and rank it."""

    change: int
    ref: str
    id: str
    patient: str
    has_images: bool
    report: int  # the latest; 0 where there is none
    caption: str | None
    answered: Sequence[str]  # the keywords that are answered or tagged, while it is unsigned


class Listed(NamedTuple):
    ref: str
    id: str
    patient: str
    caption: str | None
    keywords: list[str] | None
    reviewer: str | None
    begun: bool
    author: str | None


@dataclass(frozen=True)
class Signature:
    """One report of a case's history. The last four are None unless it was signed on the page."""

    text: str
    reviewer: str
    signed: datetime
    model: int | None
    draft: str | None
    kept: float | None
    seconds: float | None


@dataclass(frozen=True)
class Prior:
    """Another study of the same patient."""

    ref: str
    date: date | None
    description: str
    report: str | None


@dataclass(frozen=True)
class Marker:
    """How far the history had come."""

    report: int = 0
    answer: int = 0


class ReviewStore:
    def __init__(self, connection: Connection) -> None:
        self._execute = connection.execute

    def id_of(self, ref: str) -> str:
        found = self._execute(select(cases.c.id).where(cases.c.ref == ref)).scalar()
        if found is None:
            raise NotFoundError("the workspace has no such case")
        return found

    def extent(self) -> tuple[int, int]:
        """The latest change, and the number of cases."""
        latest, count = select(func.max(changes.c.id)), select(func.count()).select_from(changes)
        return self._execute(latest).scalar() or 0, self._execute(count).scalar_one()

    def changed_since(self, change: int) -> Iterator[Changed]:
        has_images = exists().where(images.c.case_id == cases.c.id)
        query = (
            select(changes.c.id, *cases.c["ref", "id", "patient"], has_images, *reports.c["id", "caption"])
            .add_columns(case((UNSIGNED, reports.c.keywords)), case((UNSIGNED, work.c.content)))
            .select_from(_CASES.join(changes, changes.c.case_id == cases.c.id))
            .where(changes.c.id > change)
        )
        rows = self._execute(query.order_by(changes.c.id))
        for number, ref, case_id, patient, pictured, report, caption, tags, content in rows:
            answered = [answer["keyword"] for answer in content["answers"]] if content else tags or ()
            yield Changed(number, ref, case_id, patient, pictured, report or 0, caption, answered)

    def refs(self) -> set[str]:
        return set(self._execute(select(cases.c.ref)).scalars())

    def refs_of(self, case_ids: Collection[str]) -> dict[str, str]:
        query = select(*cases.c["id", "ref"]).where(among(cases.c.id, case_ids)).order_by(cases.c.id)
        return {row.id: row.ref for row in self._execute(query)}

    def listed(self, refs: Sequence[str]) -> list[Listed]:
        """Those of these cases that exist, in this order."""
        query = (
            select(*cases.c["ref", "id", "patient"], *reports.c["caption", "keywords", "reviewer"])
            .add_columns(work.c.content.is_not(None), work.c.author)
            .select_from(_CASES)
        )
        found = {row[0]: Listed._make(row) for row in self._execute(query.where(among(cases.c.ref, refs)))}
        return [found[ref] for ref in refs if ref in found]

    def holders(self) -> dict[str, str]:
        """By the ref of each case that is held, the longest held first."""
        held = select(cases.c.ref, work.c.holder).join(work).where(work.c.holder > "", work.c.held_until > time.time())
        return {row.ref: row.holder for row in self._execute(held.order_by(work.c.held_until))}

    def authors(self) -> dict[str, str]:
        """By the ref of each case on which a reviewer has unsigned work, and which they did not pass on."""
        begun = select(cases.c.ref, work.c.author).join(work).where(work.c.holder > "", work.c.author == work.c.holder)
        return {row.ref: row.author for row in self._execute(begun)}

    def priors(self, own: Case, most: int) -> list[Prior]:
        """The patient's other studies that are not known to be later, the latest first."""
        query = select(*cases.c["ref", "date", "description"], reports.c.caption).select_from(_CASES)
        query = query.where(cases.c.patient == own.patient, cases.c.id != own.id)
        query = query.where(cases.c.issuer.in_(("", own.issuer)) if own.issuer else true())
        query = query.where(cases.c.date.is_(None) | (cases.c.date <= own.date) if own.date else true())
        rows = self._execute(query.order_by(cases.c.date.desc(), reports.c.id.desc()).limit(most))
        return [Prior(row.ref, row.date, row.description, row.caption) for row in rows]

    def skipped_by(self, reviewer: str) -> set[str]:
        """The refs of those cases."""
        names = func.json_each(work.c.skipped_by).table_valued("value")
        query = select(cases.c.ref).join(work).where(SKIPPED, exists().where(names.c.value == reviewer))
        return set(self._execute(query).scalars())

    def standing(self, case_id: str) -> Standing:
        signed = self._execute(select(func.count()).where(reports.c.case_id == case_id)).scalar_one()
        row = self._execute(select(work).where(work.c.case_id == case_id)).first()
        if row is None:
            return Standing(signed, None, None, [])
        content = None if row.content is None else _WORK.validate_python(row.content)
        return Standing(row.saves + signed, content, _holder(row.holder, row.held_until), row.skipped_by, row.author)

    def hold(self, case_id: str, reviewer: str) -> None:
        """Of the reviewer's other cases, they go on holding those on which they have unsigned work."""
        is_idle = work.c.author.is_distinct_from(reviewer)
        self._execute(update(work).where(work.c.holder == reviewer, is_idle).values(holder=None))
        self._put(case_id, holder=reviewer, held_until=time.time() + HOLD_SECONDS)

    def release(self, case_id: str, skipped_by: Sequence[str]) -> None:
        self._put(case_id, holder=None, skipped_by=sorted(set(skipped_by)))

    def save(self, case_id: str, content: Work | None, author: str | None = None) -> None:
        """Without an author, the work stays whose it was."""
        by = {"author": author} if author or not content else {}
        self._put(case_id, content=content and _WORK.dump_python(content, mode="json"), **by)
        self._execute(update(work).where(work.c.case_id == case_id).values(saves=work.c.saves + 1))

    def log_answers(self, case_id: str, before: Sequence[Answer], after: Sequence[Answer], reviewer: str) -> None:
        withdrawn = {answer.keyword for answer in before} - {answer.keyword for answer in after}
        rows: list[dict[str, Any]] = [{"keyword": name, "reply": None, "qualifiers": []} for name in sorted(withdrawn)]
        rows += _ANSWERS.dump_python(tuple(answer for answer in after if answer not in before), mode="json")
        if rows:
            self._execute(insert(answers).values(case_id=case_id, reviewer=reviewer), rows)
            self.log_changes([case_id])

    def log_changes(self, case_ids: Sequence[str]) -> None:
        if case_ids:
            self._execute(insert(changes).prefix_with("OR REPLACE"), [{"case_id": case_id} for case_id in case_ids])

    def add_review(self, report: int, done: Work, acknowledged: list[str], kept: float | None) -> None:
        self._execute(
            insert(reviews).values(
                report_id=report,
                answers=_ANSWERS.dump_python(done.answers, mode="json"),
                model=done.model,
                draft=done.draft,
                unchosen=[],
                acknowledged=acknowledged,
                kept=kept,
                seconds=done.seconds,
            )
        )

    def feedback(self, only: Collection[str] | None) -> dict[str, Feedback]:
        """The answers of each latest report, and those given so far on unsigned cases."""
        chosen = among(cases.c.id, only)
        begun = (
            select(cases.c.id, work.c.content).select_from(_CASES).where(chosen, UNSIGNED, work.c.content.is_not(None))
        )
        found = {id_: _WORK.validate_python(content).feedback for id_, content in self._execute(begun)}
        signed = (
            select(cases.c.id, reports.c.feedback, reviews.c.answers, reviews.c.draft)
            .select_from(cases.join(reports, reports.c.id == LATEST).outerjoin(reviews))
            .where(chosen, reports.c.feedback.is_not(None) | reviews.c.report_id.is_not(None))
        )
        return {id_: own for id_, own in found.items() if not own.is_empty} | {
            id_: _FEEDBACK.validate_python((given or {"answers": answered}) | ({"draft": draft} if draft else {}))
            for id_, given, answered, draft in self._execute(signed)
        }

    def import_answers(self, case: Case, feedback: Feedback) -> None:
        """Under the names of those who gave them. An unsigned case keeps them as its work, beside any text."""
        saved, by = self.standing(case.id).work or Work(), dict(case.answered_by)
        for answer in (answer for answer in feedback.answers if answer not in saved.answers):
            self.log_answers(case.id, (), [answer], by.get(answer.keyword, case.reviewer))
        if not case.caption:
            self.save(
                case.id, replace(saved, answers=feedback.answers, say=feedback.say, rest_normal=feedback.rest_normal)
            )

    def answered_by(self, only: Collection[str]) -> dict[str, dict[str, str]]:
        """For each case, who last answered each keyword."""
        found = defaultdict[str, dict[str, str]](dict)
        query = select(*answers.c["case_id", "keyword", "reviewer"]).where(among(answers.c.case_id, only))
        for case_id, keyword, reviewer in self._execute(query.order_by(answers.c.id)):
            found[case_id][keyword] = reviewer
        return found

    def signed_since(self, change: int, most: int) -> list[tuple[str, str, str | None, list[str] | None]]:
        """The id, patient, report and keywords of each case that changed since; from 0, of the `most` latest signed."""
        query = (
            select(*cases.c["id", "patient"], *reports.c["caption", "keywords"])
            .select_from(_CASES.join(changes, changes.c.case_id == cases.c.id))
            .where(changes.c.id > change, true() if change else ~UNSIGNED)
        )
        rows = self._execute(query.order_by(reports.c.id.desc()).limit(None if change else most))
        return [(case_id, patient, caption, tags) for case_id, patient, caption, tags in rows][::-1]

    def ids_since(self, change: int) -> set[str]:
        return set(self._execute(select(changes.c.case_id).where(changes.c.id > change)).scalars())

    def history(self, case_id: str) -> list[Signature]:
        query = select(reports, reviews).outerjoin(reviews).where(reports.c.case_id == case_id)
        return [
            Signature(
                row.caption, row.reviewer, row.signed.replace(tzinfo=UTC), row.model, row.draft, row.kept, row.seconds
            )
            for row in self._execute(query.where(reports.c.caption.is_not(None)).order_by(reports.c.id))
        ]

    def first_reviews(self) -> list[tuple[float, float | None]]:
        """The seconds and the kept share of first reports: an amendment says nothing of how long a case takes."""
        earlier = exists().where(
            _history.c.case_id == reports.c.case_id, _history.c.id < reports.c.id, _history.c.caption.is_not(None)
        )
        query = select(reviews.c.seconds, reviews.c.kept).join(reports).where(~earlier).order_by(reviews.c.report_id)
        return [(seconds, kept) for seconds, kept in self._execute(query)]

    def marker(self) -> Marker:
        return Marker(*(self._execute(select(func.max(table.c.id))).scalar() or 0 for table in (reports, answers)))

    def reported_since(self, marker: Marker) -> set[str]:
        return set(self._execute(select(reports.c.case_id).where(reports.c.id > marker.report)).scalars())

    def answered_since(self, marker: Marker) -> set[str]:
        return set(self._execute(select(answers.c.case_id).where(answers.c.id > marker.answer)).scalars())

    def _put(self, case_id: str, **values: object) -> None:
        self._execute(upsert(work).values(case_id=case_id, **values).on_conflict_do_update(["case_id"], set_=values))


def among(column: ColumnElement[str], values: Collection[str] | None) -> ColumnElement[bool]:
    """None stands for all. SQLite takes some thousands of values at once."""
    return true() if values is None else column.in_(values)


def _holder(name: str | None, until: float | None) -> str | None:
    return name if until and until > time.time() else None
