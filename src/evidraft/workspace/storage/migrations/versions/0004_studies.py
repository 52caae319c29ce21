"""A study's date, description, stacks and issuer; what tells that an image has changed or moved; work's author."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa
from alembic import op

from evidraft.images.files import view_of
from evidraft.images.stored import FileState, StoredView

revision = "0004"
down_revision = "0003"

TRIED = 200  # missing images that are looked for, spread over the archive


def upgrade() -> None:
    for name, kind, default in (
        ("issuer", sa.String, ""),
        ("description", sa.Text, ""),
        ("stacks", sa.JSON, "[]"),
        ("rejected", sa.JSON, "[]"),
        ("home", sa.String, ""),
    ):
        op.add_column("cases", sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("cases", sa.Column("date", sa.Date))
    op.add_column("images", sa.Column("stamp", sa.String))
    op.add_column("work", sa.Column("author", sa.String))
    op.execute("UPDATE work SET author = holder WHERE content IS NOT NULL")
    database = op.get_bind()
    home = Path(str(database.engine.url.database)).parent
    database.exec_driver_sql("UPDATE cases SET home = ?", (str(home),))
    _follow_moves(database, home)
    _encode_again(database, home / "features.sqlite")


def _encode_again(database: sa.Connection, cache: Path) -> None:
    """Pixel padding no longer counts for a DICOM image's window. The features of pictures still hold."""
    digests = [tuple(row) for row in database.exec_driver_sql("SELECT digest FROM images WHERE uids IS NOT NULL")]
    if digests and cache.exists():
        with suppress(sqlite3.Error), closing(sqlite3.connect(cache, timeout=60)) as features, features:
            features.execute("PRAGMA secure_delete = ON")
            features.executemany("DELETE FROM features WHERE digest = ?", digests)


def _follow_moves(database: sa.Connection, home: Path) -> None:
    """Earlier schemas do not say where the workspace was, so images that moved with it are known by their content."""
    rows = database.exec_driver_sql("SELECT rowid, path, frame, digest FROM images").all()
    missing = [row for row in rows if Path(row.path).is_absolute() and not _exists(Path(row.path))]
    tried = missing[:: len(missing) // TRIED + 1]
    moves = dict.fromkeys(filter(None, (_move_of(Path(row.path), row.frame, row.digest, home) for row in tried)))
    for row in missing:
        file = Path(row.path)
        places = (new / file.relative_to(old) for old, new in moves if file.is_relative_to(old))
        if found := next(filter(_exists, places), None):
            database.exec_driver_sql("UPDATE images SET path = ? WHERE rowid = ?", (str(found), row.rowid))


def _move_of(file: Path, frame: int | None, digest: str, home: Path) -> tuple[Path, Path] | None:
    """A folder above the file, and the folder at or above the workspace that it has become."""
    for new in (home, *home.parents):
        for old in file.parents:
            if StoredView(view_of(new / file.relative_to(old), frame), digest).state() == FileState.SAME:
                return old, new
    return None


def _exists(file: Path) -> bool:
    try:
        return file.exists()
    except OSError:  # a folder that may not be entered
        return False
