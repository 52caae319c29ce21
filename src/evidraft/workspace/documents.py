"""Stored cases as the documents that exports write: under today's names, with their answers and findings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter

from sqlalchemy import Engine

from evidraft.cases import Case
from evidraft.findings import Finding
from evidraft.formats.reports.document import Document, Provenance, Sourced
from evidraft.reading.answers import Answer, Reply
from evidraft.reading.resolving import consistent
from evidraft.workspace.models.wording import live_reader
from evidraft.workspace.renaming import Renamer
from evidraft.workspace.storage.cases import Store, StoredCase, transaction
from evidraft.workspace.storage.database import begun, home_of
from evidraft.workspace.storage.outgoing import Superseded, superseded


class Documents:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._reader = engine, live_reader(home_of(engine), engine)
        with transaction(engine) as store:
            self._renamer, self._splits = Renamer(store), store.splits()
        self._now = datetime.now(UTC).replace(microsecond=0)

    def read(self, case_ids: Sequence[str]) -> list[tuple[StoredCase, Document]]:
        with begun(self._engine) as connection:
            store, earlier = Store(connection), superseded(connection, case_ids)
            stored, by = store.cases(case_ids), store.reviews.answered_by(case_ids)
        return [(item, self._latest(item, by.get(id_, {}), earlier.get(id_, ()))) for id_, item in stored.items()]

    def _latest(self, item: StoredCase, answered_by: Mapping[str, str], history: Sequence[Superseded]) -> Document:
        earlier = tuple(
            self._document(self._renamer.case(replace(item.case, **report._asdict())), item, revision)
            for revision, (_, alike) in enumerate(groupby(history, attrgetter("caption")), 1)
            for report in alike
        )
        case = self._with_answers(self._renamer.case(item.case), item, answered_by)
        return self._document(case, item, len(item.history) if case.caption else 0, earlier)

    def _document(self, case: Case, item: StoredCase, revision: int, earlier: tuple[Document, ...] = ()) -> Document:
        findings, source = self._findings(case, item)
        by, signer = dict(case.answered_by), case.reviewer if source == Provenance.REPORT else ""
        return Document(
            case,
            case.caption or "",
            case.signed or self._now,
            revision,
            item.digests,
            item.uids,
            self._reader.vocabulary,
            tuple(Sourced(finding, source, by.get(finding.keyword, signer)) for finding in findings),
            self._splits.get(case.patient),
            earlier,
        )

    def _findings(self, case: Case, item: StoredCase) -> tuple[Sequence[Finding], Provenance]:
        if case.findings is not None:
            return case.findings, Provenance.REPORT
        if item.feedback and not case.caption:
            return item.feedback.settled(case, self._reader).findings, Provenance.ANSWER
        return self._reader.findings(case.caption or "") if self._reader.vocabulary else (), Provenance.READ

    def _with_answers(self, case: Case, item: StoredCase, answered_by: Mapping[str, str]) -> Case:
        if not item.feedback:
            return case
        answers = consistent(item.feedback.answers, self._reader)
        yes, no, unsure = (tuple(map(Answer.as_text, (a for a in answers if a.reply == reply))) for reply in Reply)
        vocabulary, told = self._reader.vocabulary, {answer.keyword for answer in answers}
        by = {vocabulary.names[k]: who for name, who in answered_by.items() if (k := vocabulary.get(name)) is not None}
        givers = tuple((name, who) for name, who in by.items() if who and name in told)
        return replace(
            case,
            yes=yes,
            no=no,
            unsure=unsure,
            say=item.feedback.say,
            rest_normal=item.feedback.rest_normal,
            answered_by=givers,
        )
