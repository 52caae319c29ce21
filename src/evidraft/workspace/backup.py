"""Copying a workspace that is in use."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, nullcontext
from pathlib import Path

from evidraft.errors import WorkspaceError
from evidraft.workspace.storage.database import copy_database
from evidraft.workspace.storage.folder import (
    DATABASE,
    FEATURES,
    MODELS,
    PROPOSAL,
    RETRIEVED,
    UPLOADS,
    WRITER,
    is_read_only,
    models_lock,
)


def back_up(workspace: Path, out: Path) -> None:
    """The copy appears whole or not at all. Reviewing goes on meanwhile, and an update waits."""
    if out.exists():
        raise WorkspaceError(f"{out} exists: name a new folder for the backup")
    if out.resolve().is_relative_to(workspace.resolve()):
        raise WorkspaceError("the backup cannot go inside the workspace")
    lock = nullcontext() if is_read_only(workspace) else models_lock(workspace)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".unfinished-") as scratch, lock:
            staged = Path(scratch) / "workspace"
            staged.mkdir(mode=0o700)
            # The databases go first, so that every image that they name is among the files.
            for name in (DATABASE, FEATURES, MODELS, RETRIEVED, UPLOADS, PROPOSAL, WRITER):
                if (workspace / name).exists():
                    _copy(workspace / name, staged / name)
            staged.rename(out)
    except (OSError, sqlite3.Error) as error:
        raise WorkspaceError(f"{out} cannot be written: {getattr(error, 'strerror', None) or error}") from None


def _copy(source: Path, target: Path) -> None:
    """Without the permissions, so that the copy of a read-only workspace can be changed."""
    if source.is_dir():
        target.mkdir()
        for own in source.iterdir():
            if not own.name.startswith(".unfinished-"):
                _copy(own, target / own.name)
    elif source.suffix == ".sqlite":
        with closing(sqlite3.connect(target)) as copy:
            copy_database(source, copy)
    else:
        shutil.copyfile(source, target)
