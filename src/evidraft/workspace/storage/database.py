"""Opening a workspace's SQLite database, migrated to this release."""

import secrets
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect
from sqlalchemy.exc import DatabaseError, OperationalError

from evidraft.errors import WorkspaceError
from evidraft.files import is_writable
from evidraft.workspace.storage.hosts import claim
from evidraft.workspace.storage.schema import REVISION

MIGRATIONS = Path(__file__).parent / "migrations"
PATIENCE = 60  # seconds that a writer waits for another
ATTEMPTS = 5


def connect(path: Path) -> Engine:
    """A database that cannot be written is read into memory, where it can still be migrated."""
    file = path.parent.resolve() / path.name
    claim(file.parent)
    try:
        is_live = is_writable(file)
        # Parameters are hidden because they hold patients' ids and reports, which an error must not carry into a log.
        engine = create_engine(
            URL.create("sqlite", database=str(file)),
            creator=partial(_open, file) if is_live else _Snapshot(file).open,
            poolclass=NullPool,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _prepare)
        event.listen(engine, "begin", _begin)
        if _revision(engine) != REVISION:
            _migrate(engine, path)
    except (DatabaseError, sqlite3.Error) as error:
        raise WorkspaceError(f"{path} cannot be opened: {getattr(error, 'orig', error)}") from None
    if not is_live:
        event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA query_only = ON"))
    return engine


def copy_database(file: Path, target: sqlite3.Connection) -> None:
    """As it stands at one moment, even while it is in use or cannot be written."""
    for _ in range(ATTEMPTS):
        # Without a log beside it, SQLite reads such a database only if it is told that nobody writes. That is checked.
        is_unlocked = not (is_writable(file) or file.with_name(f"{file.name}-wal").exists())
        mode = "immutable=1" if is_unlocked else "mode=rw"
        changed = file.stat().st_mtime_ns
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?{mode}", timeout=PATIENCE, uri=True)) as source:
            source.backup(target)
        if not is_unlocked or file.stat().st_mtime_ns == changed:
            return
    raise WorkspaceError(f"{file} keeps changing, and without the right to write it cannot be read meanwhile")


class _Snapshot:
    def __init__(self, file: Path) -> None:
        self._name = f"file:{secrets.token_hex(8)}?mode=memory&cache=shared"
        self._keeper = self.open()  # the database lasts as long as a connection to it
        weakref.finalize(self, self._keeper.close)
        copy_database(file, self._keeper)

    def open(self) -> sqlite3.Connection:
        return sqlite3.connect(self._name, uri=True, check_same_thread=False)


@contextmanager
def begun(engine: Engine, writing: bool = False) -> Iterator[Connection]:
    try:
        with engine.execution_options(writing=writing).begin() as connection:
            yield connection
    except OperationalError as error:  # a full or read-only disk, or a writer that has held the lock for too long
        raise WorkspaceError(f"{home_of(engine)} cannot be used now, so nothing was saved: {error.orig}") from None


def home_of(engine: Engine) -> Path:
    """The workspace's folder."""
    return Path(str(engine.url.database)).parent


def _revision(engine: Engine) -> str | None:
    with engine.begin() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(engine: Engine, path: Path) -> None:
    from alembic import command  # it takes as long to import as a small command to run
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        with engine.execution_options(writing=True).begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except CommandError:
        raise WorkspaceError(f"{path.parent} was written by a newer evidraft: upgrade to open it") from None


def _open(file: Path) -> sqlite3.Connection:
    claim(file.parent)
    return sqlite3.connect(file, timeout=PATIENCE, check_same_thread=False)


def _prepare(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions would leave out schema changes
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")


def _begin(connection: Connection) -> None:
    """A writer locks from the start, so that what it has read still holds when it writes."""
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")
