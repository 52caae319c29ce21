"""Copying a workspace that is in use."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from evidraft.errors import WorkspaceError
from evidraft.workspace.storage.folder import (
    DATABASE,
    FEATURES,
    MODELS,
    PROPOSAL,
    RETRIEVED,
    UPLOADS,
    WRITER,
    models_lock,
)


def back_up(workspace: Path, out: Path) -> None:
    """The copy appears whole or not at all. Reviewing goes on meanwhile, and an update waits."""
    if out.exists():
        raise WorkspaceError(f"{out} exists: name a new folder for the backup")
    if out.resolve().is_relative_to(workspace.resolve()):
        raise WorkspaceError("the backup cannot go inside the workspace")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".unfinished-") as scratch, models_lock(workspace):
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
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(".unfinished-*"))
    elif source.suffix == ".sqlite":
        with closing(sqlite3.connect(source, timeout=60)) as used, closing(sqlite3.connect(target)) as copy:
            used.backup(copy)
    else:
        shutil.copy(source, target)
