"""Keywords, cases, images, reports and reviews."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "keywords",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("key", sa.String, nullable=False, unique=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("group", sa.String, nullable=False),
        sa.Column("exclusive", sa.Boolean, nullable=False),
        sa.Column("synonyms", sa.JSON, nullable=False),
        sa.Column("implied_by", sa.JSON, nullable=False),
    )
    op.create_table(
        "cases",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("ref", sa.String, nullable=False, unique=True),
        sa.Column("patient", sa.String, nullable=False, index=True),
        sa.Column("split", sa.String),
        sa.Column("header", sa.JSON, nullable=False),
    )
    op.create_table(
        "images",
        sa.Column("case_id", sa.String, sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("path", sa.String, nullable=False),
        sa.Column("frame", sa.Integer),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("uids", sa.JSON),
    )
    op.create_table(
        "reports",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String, sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("caption", sa.Text),
        sa.Column("keywords", sa.JSON),
        sa.Column("reviewer", sa.String, nullable=False),
        sa.Column("signed", sa.DateTime, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False, server_default=sa.func.now()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "reviews",
        sa.Column("report_id", sa.Integer, sa.ForeignKey("reports.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("answers", sa.JSON, nullable=False),
        sa.Column("model", sa.Integer, nullable=False),
        sa.Column("draft", sa.Text, nullable=False),
        sa.Column("unchosen", sa.JSON, nullable=False),
        sa.Column("acknowledged", sa.JSON, nullable=False),
        sa.Column("kept", sa.Float),
        sa.Column("seconds", sa.Float, nullable=False),
    )
    op.create_table(
        "answers",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String, sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("keyword", sa.String, nullable=False),
        sa.Column("reply", sa.String),
        sa.Column("qualifiers", sa.JSON, nullable=False),
        sa.Column("reviewer", sa.String, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False, server_default=sa.func.now()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "work",
        sa.Column("case_id", sa.String, sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("saves", sa.Integer, nullable=False, server_default="0"),
        sa.Column("content", sa.JSON),
        sa.Column("holder", sa.String, index=True),
        sa.Column("held_until", sa.Float),
        sa.Column("skipped_by", sa.JSON, nullable=False, server_default="[]"),
    )
    op.create_table(
        "reviewers",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("token_digest", sa.String, unique=True),
    )
    # History changes only when its case is deleted.
    refuse = "BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END"
    for table, parent, key in (
        ("reports", "cases", "case_id"),
        ("answers", "cases", "case_id"),
        ("reviews", "reports", "report_id"),
    ):
        op.execute(f"CREATE TRIGGER {table}_stay BEFORE UPDATE ON {table} {refuse}")
        has_parent = f"EXISTS (SELECT 1 FROM {parent} WHERE id = OLD.{key})"
        op.execute(f"CREATE TRIGGER {table}_remain BEFORE DELETE ON {table} WHEN {has_parent} {refuse}")
