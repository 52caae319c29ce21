"""Images that arrive as bytes: the workspace keeps them, and imports them."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from filelock import FileLock
from sqlalchemy import Engine

from evidraft.errors import ImageError, TableError
from evidraft.formats.folders import read_folder
from evidraft.workspace.importing import Imported, import_cases
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.folder import UPLOADS

LONGEST_NAME = 200  # bytes


def upload(path: Path, engine: Engine, files: Sequence[tuple[str, BinaryIO]]) -> Imported:
    """As importing a folder of these files. Those that no case uses afterwards are not kept."""
    names = [_plain_name(name) for name, _ in files]
    if len(set(names)) < len(names):
        raise ImageError("two of the files have the same name: upload them one at a time")
    home = path.resolve() / UPLOADS
    home.mkdir(exist_ok=True)
    with FileLock(path / "uploads.lock"):
        batch = Path(tempfile.mkdtemp(dir=home, prefix=""))
        try:
            for name, (_, content) in zip(names, files, strict=True):
                with (batch / name).open("wb") as file:
                    shutil.copyfileobj(content, file)
            outcome = import_cases(engine, read_folder(batch), [])
        except TableError:
            raise ImageError("none of the files is a PNG or JPEG image, nor TIFF or DICOM") from None
        finally:
            _remove_unused(home, engine)
    problems = [replace(problem, error=problem.error.replace(f"{batch}/", "")) for problem in outcome.problems]
    return replace(outcome, problems=problems)


def _plain_name(name: str) -> str:
    plain = PureWindowsPath(name).name  # it takes either slash for a separator
    if not plain or plain.startswith(".") or not plain.isprintable() or len(plain.encode()) > LONGEST_NAME:
        raise ImageError(
            f"a file's name has 1 to {LONGEST_NAME} bytes of printable text, and does not start with a dot"
        )
    return plain


def _remove_unused(home: Path, engine: Engine) -> None:
    with transaction(engine) as store:
        used = {(file.parent.name, file.name) for file in store.uploaded_files()}  # the folder may be a link
    for batch in home.iterdir():
        for file in batch.iterdir():
            if (batch.name, file.name) not in used:
                file.unlink()
        if not any(batch.iterdir()):
            batch.rmdir()
