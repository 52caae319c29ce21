"""A log of changed cases, an index of skipped ones, and relative paths for the workspace's own images."""

import re
from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# The names that evidraft gives to the files it keeps.
_KEPT = re.compile(r"uploads/[a-z0-9_]{8}/[^/]+|dicom/[0-9a-f-]{36}\.dcm")


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.String, sa.ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, unique=True),
        sqlite_autoincrement=True,
    )
    op.execute("INSERT INTO changes (case_id) SELECT id FROM cases ORDER BY rowid")
    op.create_index("ix_work_skipped", "work", ["case_id"], sqlite_where=sa.text("skipped_by != '[]'"))

    database = op.get_bind()
    home = Path(str(database.engine.url.database)).parent
    query = "SELECT rowid, path FROM images WHERE path LIKE '%uploads%' OR path LIKE '%dicom%'"
    for row, path in database.exec_driver_sql(query).all():
        if relative := _within(Path(path), home):
            database.exec_driver_sql("UPDATE images SET path = ? WHERE rowid = ?", (relative, row))


def _within(file: Path, home: Path) -> str | None:
    """The workspace may have been moved or restored already: then its file is found by the end of the old path."""
    if any(file.is_relative_to(home / folder) for folder in ("uploads", "dicom")):
        return file.relative_to(home).as_posix()
    endings = ("/".join(file.parts[-length:]) for length in (2, 3))
    return next((end for end in endings if _KEPT.fullmatch(end) and (home / end).is_file()), None)
