"""A file of finished results, from which a long run of drafting takes up where it stopped."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from pydantic import TypeAdapter

from evidraft.cases import Case, Problem
from evidraft.drafting.results import Result
from evidraft.errors import WorkspaceError
from evidraft.images.stored import stamp_of
from evidraft.workspace.models.batch import Drafter

FORMAT = 3  # part of each key, so that another format's results are drafted again
_RESULT = TypeAdapter(Result)


def draft_resuming(
    file: Path, drafter: Drafter, cases: Sequence[Case], cluster: str | None
) -> Iterator[Result | Problem]:
    """A result is reused only for the same model, writer, answers and unchanged images. Problems are tried again."""
    author = drafter.fingerprint()
    keys = [_key(author, case) for case in cases]
    with closing(_open(file)) as database:
        finished = {key for (key,) in database.execute("SELECT key FROM finished_drafts")}
        fresh = drafter.draft([case for case, key in zip(cases, keys, strict=True) if key not in finished], cluster)
        for key in keys:
            if key in finished:
                [stored] = database.execute("SELECT result FROM finished_drafts WHERE key = ?", [key]).fetchone()
                yield _RESULT.validate_json(stored)
                continue
            outcome = next(fresh)
            if isinstance(outcome, Result):
                database.execute("REPLACE INTO finished_drafts VALUES (?, ?)", [key, _RESULT.dump_json(outcome)])
            yield outcome


def _open(file: Path) -> sqlite3.Connection:
    try:
        file.touch(mode=0o600)
        database = sqlite3.connect(file, timeout=60, isolation_level=None)
        if {name for (name,) in database.execute("SELECT tbl_name FROM sqlite_schema")} - {"finished_drafts"}:
            raise sqlite3.DatabaseError("it is another program's database")
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS finished_drafts (key PRIMARY KEY, result)"
        )
    except (OSError, sqlite3.Error) as error:
        raise WorkspaceError(f"{file} cannot keep finished drafts: {getattr(error, 'strerror', error)}") from None
    return database


def _key(author: str, case: Case) -> str:
    states = list(map(stamp_of, case.images))
    return hashlib.sha256(ascii((FORMAT, author, case, states)).encode()).hexdigest()
