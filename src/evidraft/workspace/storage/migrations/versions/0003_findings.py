"""Findings, sections, codes, the user's choice of wordings, and templates. Reviewed reports are read again."""

import json
from dataclasses import asdict

import sqlalchemy as sa
from alembic import op

from evidraft.cases import Case
from evidraft.findings import Finding
from evidraft.reading.answers import Answer, Reply
from evidraft.reading.labels import labels_for, signed_findings
from evidraft.reading.reader import Reader
from evidraft.reading.resolving import settled
from evidraft.reading.vocabulary import Keyword, Vocabulary

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table, name, kind, default in (
        ("keywords", "code", sa.String, ""),
        ("keywords", "former", sa.JSON, "[]"),
        ("keywords", "approved", sa.JSON, "[]"),
        ("keywords", "vetoed", sa.JSON, "[]"),
        ("keywords", "written", sa.String, ""),
        ("keywords", "deleted", sa.Boolean, "0"),
        ("cases", "indication", sa.Text, ""),
        ("cases", "comparison", sa.Text, ""),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("reports", sa.Column("findings", sa.JSON))
    op.add_column("reports", sa.Column("feedback", sa.JSON))
    op.create_table(
        "templates", sa.Column("kind", sa.String, primary_key=True), sa.Column("text", sa.Text, nullable=False)
    )
    database = op.get_bind()
    guard = database.exec_driver_sql("SELECT sql FROM sqlite_schema WHERE name = 'reports_stay'").scalar_one()
    op.execute("DROP TRIGGER reports_stay")  # what was signed stays as it is: only what was read from it changes
    _read_again(database)
    op.execute(guard)


def _read_again(database: sa.Connection) -> None:
    """A reviewed report's keywords were read from its text, by a reader that took "Pneumothorax: None" for a yes.

    A keyword that today's reader finds no trace of stays: it was read by a wording that only the model knows.
    """
    rows = database.exec_driver_sql('SELECT name, "group", exclusive, synonyms, implied_by FROM keywords ORDER BY id')
    listed = [Keyword(n, g, bool(e), tuple(json.loads(s)), tuple(json.loads(i))) for n, g, e, s, i in rows]
    query = "SELECT reports.id, caption, keywords, answers FROM reports JOIN reviews ON report_id = reports.id"
    reviewed = [
        (n, text, json.loads(tags or "[]"), json.loads(given))
        for n, text, tags, given in database.exec_driver_sql(query)
    ]
    known = Vocabulary(listed)
    proposed = dict.fromkeys(name for _, _, tags, _ in reviewed for name in tags if known.get(name) is None)
    reader = Reader(Vocabulary([*listed, *map(Keyword, proposed)]))
    names = reader.vocabulary.names
    for number, text, tags, given in reviewed:
        case = Case("", caption=text)
        answers = settled(
            case, [Answer(a["keyword"], Reply(a["reply"]), tuple(a["qualifiers"])) for a in given], reader
        )
        findings, holds = signed_findings(text, answers, reader), labels_for(case, answers, reader).holds
        unread = {names[reader.vocabulary.index(tag)] for tag in tags} - {finding.keyword for finding in findings}
        keywords = sorted({names[keyword] for keyword in holds} | unread, key=reader.vocabulary.index)
        stored = [asdict(finding) for finding in (*findings, *map(Finding, sorted(unread)))]
        is_same = set(map(reader.vocabulary.index, keywords)) == set(map(reader.vocabulary.index, tags))
        database.exec_driver_sql(
            "UPDATE reports SET keywords = ?, findings = ? WHERE id = ?",
            (json.dumps(tags if is_same else keywords), json.dumps(stored), number),
        )
