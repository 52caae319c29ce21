"""Opening a workspace's SQLite database, migrated to this release."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect
from sqlalchemy.exc import DatabaseError, OperationalError

from evidraft.errors import WorkspaceError
from evidraft.workspace.storage.schema import REVISION

MIGRATIONS = Path(__file__).parent / "migrations"
PATIENCE = 60  # seconds that a writer waits for another


def connect(path: Path) -> Engine:
    # Parameters are hidden because they hold patients' ids and reports, which an error must not carry into a log.
    url = URL.create("sqlite", database=str(path.parent.resolve() / path.name))
    engine = create_engine(url, poolclass=NullPool, hide_parameters=True, connect_args={"timeout": PATIENCE})
    event.listen(engine, "connect", _prepare)
    event.listen(engine, "begin", _begin)
    try:
        if _revision(engine) != REVISION:
            _migrate(engine, path)
    except DatabaseError as error:
        raise WorkspaceError(f"{path} cannot be opened: {error.orig}") from None
    return engine


@contextmanager
def begun(engine: Engine, writing: bool = False) -> Iterator[Connection]:
    try:
        with engine.execution_options(writing=writing).begin() as connection:
            yield connection
    except OperationalError as error:  # a full disk, or a writer that has held the lock for too long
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


def _prepare(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions would leave out schema changes
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")


def _begin(connection: Connection) -> None:
    """A writer locks from the start, so that what it has read still holds when it writes."""
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")
