"""Keywords, cases, images and reports."""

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
    )
