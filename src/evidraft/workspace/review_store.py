"""Reading and writing what reviewers do: work under way, answers, and how each report came about."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, func, insert, select, true, update
from sqlalchemy.dialects.sqlite import insert as upsert

from evidraft.errors import NotFoundError
from evidraft.workspace.schema import answers, cases, reports, reviews, work
from evidraft.workspace.work import Answer, Feedback, Work

HOLD_SECONDS = 30 * 60  # since the holder's last save

_WORK, _ANSWERS = TypeAdapter(Work), TypeAdapter(tuple[Answer, ...])
_history = reports.alias()
_LATEST = select(func.max(_history.c.id)).where(_history.c.case_id == cases.c.id).correlate(cases).scalar_subquery()


@dataclass(frozen=True)
class Standing:
    revision: int  # it rises with every save and every report
    work: Work | None
    holder: str | None
    skipped_by: list[str]


@dataclass(frozen=True)
class Listed:
    ref: str
    id: str
    patient: str
    caption: str | None
    reviewer: str | None
    holder: str | None
    begun: bool
    skipped_by: list[str]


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

    def listed(self, unsigned_only: bool = False) -> list[Listed]:
        query = (
            select(cases.c.ref, cases.c.id, cases.c.patient, reports.c.caption, reports.c.reviewer)
            .add_columns(work.c.holder, work.c.held_until, work.c.content.is_not(None), work.c.skipped_by)
            .select_from(
                cases.outerjoin(reports, reports.c.id == _LATEST).outerjoin(work, work.c.case_id == cases.c.id)
            )
            .where(reports.c.caption.is_(None) if unsigned_only else true())
            .order_by(reports.c.id.desc())
        )
        return [
            Listed(ref, id_, patient, caption, reviewer, _holder(holder, until), bool(begun), skipped_by or [])
            for ref, id_, patient, caption, reviewer, holder, until, begun, skipped_by in self._execute(query)
        ]

    def case_count(self, unsigned_only: bool = False) -> int:
        joined = cases.outerjoin(reports, reports.c.id == _LATEST)
        chosen = reports.c.caption.is_(None) if unsigned_only else true()
        return self._execute(select(func.count()).select_from(joined).where(chosen)).scalar_one()

    def existing(self, case_ids: Sequence[str]) -> set[str]:
        return set(self._execute(select(cases.c.id).where(cases.c.id.in_(case_ids))).scalars())

    def keywords_of(self, case_ids: Sequence[str]) -> dict[str, list[str] | None]:
        """Those of each case's latest report."""
        query = select(reports.c.case_id, reports.c.keywords).where(reports.c.case_id.in_(case_ids))
        return {row.case_id: row.keywords for row in self._execute(query.order_by(reports.c.id))}

    def standing(self, case_id: str) -> Standing:
        signed = self._execute(select(func.count()).where(reports.c.case_id == case_id)).scalar_one()
        row = self._execute(select(work).where(work.c.case_id == case_id)).first()
        if row is None:
            return Standing(signed, None, None, [])
        content = None if row.content is None else _WORK.validate_python(row.content)
        return Standing(row.saves + signed, content, _holder(row.holder, row.held_until), row.skipped_by)

    def hold(self, case_id: str, reviewer: str) -> None:
        """A reviewer holds one case at a time."""
        self._execute(update(work).where(work.c.holder == reviewer).values(holder=None))
        self._put(case_id, holder=reviewer, held_until=time.time() + HOLD_SECONDS)

    def release(self, case_id: str, skipped_by: Sequence[str]) -> None:
        self._put(case_id, holder=None, skipped_by=sorted(set(skipped_by)))

    def save(self, case_id: str, content: Work | None) -> None:
        self._put(case_id, content=content and _WORK.dump_python(content, mode="json"))
        self._execute(update(work).where(work.c.case_id == case_id).values(saves=work.c.saves + 1))

    def log_answers(self, case_id: str, before: Sequence[Answer], after: Sequence[Answer], reviewer: str) -> None:
        withdrawn = {answer.keyword for answer in before} - {answer.keyword for answer in after}
        rows: list[dict[str, Any]] = [{"keyword": name, "reply": None, "qualifiers": []} for name in sorted(withdrawn)]
        rows += _ANSWERS.dump_python(tuple(answer for answer in after if answer not in before), mode="json")
        if rows:
            self._execute(insert(answers).values(case_id=case_id, reviewer=reviewer), rows)

    def add_review(
        self, report: int, done: Work, feedback: Feedback, acknowledged: list[str], kept: float | None
    ) -> None:
        self._execute(
            insert(reviews).values(
                report_id=report,
                answers=_ANSWERS.dump_python(feedback.answers, mode="json"),
                model=done.model,
                draft=done.draft,
                unchosen=feedback.unchosen,
                acknowledged=acknowledged,
                kept=kept,
                seconds=done.seconds,
            )
        )

    def feedback(self, only: str | None) -> dict[str, Feedback]:
        """The answers of each latest report, and those given so far on cases that have no report."""
        chosen = true() if only is None else cases.c.id == only
        begun = select(cases.c.id, work.c.content).join(work).where(chosen, _LATEST.is_(None))
        signed = select(cases.c.id, reviews.c.answers, reviews.c.unchosen).join_from(
            cases, reviews, reviews.c.report_id == _LATEST
        )
        return {
            id_: Feedback(_ANSWERS.validate_python(content["answers"]))
            for id_, content in self._execute(begun)
            if content and content["answers"]
        } | {
            id_: Feedback(_ANSWERS.validate_python(given), unchosen)
            for id_, given, unchosen in self._execute(signed.where(chosen))
        }

    def history(self, case_id: str) -> list[Signature]:
        return self._signatures(reports.c.case_id == case_id)

    def first_reviews(self) -> list[Signature]:
        """Each case's first report from the page: an amendment says nothing of how long a case takes."""
        firsts = select(func.min(_history.c.id)).where(_history.c.caption.is_not(None)).group_by(_history.c.case_id)
        return self._signatures(reports.c.id.in_(firsts) & reviews.c.report_id.is_not(None))

    def marker(self) -> Marker:
        return Marker(*(self._execute(select(func.max(table.c.id))).scalar() or 0 for table in (reports, answers)))

    def reported_since(self, marker: Marker) -> set[str]:
        return set(self._execute(select(reports.c.case_id).where(reports.c.id > marker.report)).scalars())

    def answered_since(self, marker: Marker) -> set[str]:
        return set(self._execute(select(answers.c.case_id).where(answers.c.id > marker.answer)).scalars())

    def _signatures(self, chosen: ColumnElement[bool]) -> list[Signature]:
        query = select(reports, reviews).outerjoin(reviews).where(chosen, reports.c.caption.is_not(None))
        return [
            Signature(
                row.caption, row.reviewer, row.signed.replace(tzinfo=UTC), row.model, row.draft, row.kept, row.seconds
            )
            for row in self._execute(query.order_by(reports.c.id))
        ]

    def _put(self, case_id: str, **values: object) -> None:
        self._execute(upsert(work).values(case_id=case_id, **values).on_conflict_do_update(["case_id"], set_=values))


def _holder(name: str | None, until: float | None) -> str | None:
    return name if until and until > time.time() else None
