"""Every place where a case's records name a keyword, its history included."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, delete, select, update

from evidraft.findings import Status
from evidraft.reading.answers import Reply
from evidraft.workspace.storage.reviews import ReviewStore, among
from evidraft.workspace.storage.schema import answers, cases, reports, reviews, work

# The columns that hold drafts, or findings and answers as objects with a "keyword".
_NAMING: dict[Table, tuple[str, ...]] = {
    reports: ("findings", "feedback"),
    reviews: ("answers", "draft", "unchosen", "acknowledged"),
    work: ("content",),
}


class Trace(NamedTuple):
    case_id: str
    had: list[str]  # the keywords that it was given
    denied: list[str]  # those that were answered with no or unsure
    texts: list[str]


def traces(connection: Connection, only: Collection[str] | None = None) -> Iterator[Trace]:
    """Several for each case, as they are read."""

    def rows(case_id: Any, *columns: Any) -> Iterator[Any]:
        yield from connection.execute(select(case_id, *columns).where(among(case_id, only)))

    for case_id, header, *texts in rows(cases.c.id, *cases.c["header", "indication", "comparison"]):
        yield Trace(case_id, [term for _, term in header], [], texts)
    for case_id, name, reply in rows(*answers.c["case_id", "keyword", "reply"]):
        yield _trace(case_id, [{"keyword": name, "reply": reply}], [], [])
    said = reports.c["case_id", "keywords", "findings", "feedback", "caption"]
    for case_id, tags, findings, given, text in rows(*said):
        given = given or {}
        yield _trace(case_id, [*(findings or ()), *given.get("answers", ())], tags or [], [text, given.get("say")])
    for case_id, content in rows(work.c.case_id, work.c.content):
        if content:
            yield _trace(case_id, content["answers"], [], [content.get("text"), content.get("say")])


def erase_traces(connection: Connection, is_erased: Callable[[str], bool], names_one: Callable[[str], bool]) -> None:
    """Takes some keywords out of every case's answers and findings, and drops the drafts that name one."""
    names = list(filter(is_erased, connection.execute(select(answers.c.keyword).distinct()).scalars()))

    def without(value: Any, field: str = "") -> Any:
        if isinstance(value, dict):
            return {name: without(own, name) for name, own in value.items()}
        if field == "draft":
            return "" if names_one(value) else value
        if field == "unchosen":
            return [[text, doubt] for text, doubt in value if not names_one(text)]
        if field == "acknowledged":
            return [text for text in value if not names_one(text)]
        if isinstance(value, list):
            return [own for own in value if not (isinstance(own, dict) and is_erased(own.get("keyword", "")))]
        return value

    with _history_unlocked(connection):
        deletion = delete(answers).where(answers.c.keyword.in_(names)).returning(answers.c.case_id)
        touched = set(connection.execute(deletion).scalars())
        for table, columns in _NAMING.items():
            [key] = table.primary_key
            rows = map(dict, connection.execute(select(key, *table.c[columns])).mappings())
            saved = {"saves": work.c.saves + 1} if table is work else {}  # so that an open page does not save it back
            for kept in [kept for row in rows if (kept := without(row)) != row]:
                connection.execute(update(table).where(key == kept.pop(key.name)).values(**kept, **saved))
    ReviewStore(connection).log_changes(sorted(touched))


@contextmanager
def _history_unlocked(connection: Connection) -> Iterator[None]:
    """Triggers keep the history append-only. No other connection sees them gone, and a failure rolls them back."""
    triggers = connection.exec_driver_sql("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'").all()
    for name, _ in triggers:
        connection.exec_driver_sql(f"DROP TRIGGER {name}")
    yield
    for _, definition in triggers:
        connection.exec_driver_sql(definition)


def _trace(case_id: str, entries: list[dict[str, Any]], tags: list[str], texts: list[str | None]) -> Trace:
    trace = Trace(case_id, list(tags), [], [text for text in texts if text])
    for entry in entries:
        is_had = entry["reply"] == Reply.YES if "reply" in entry else entry["status"] != Status.ABSENT
        (trace.had if is_had else trace.denied).append(entry["keyword"])
    return trace
