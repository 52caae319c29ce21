"""Images that arrive as bytes: the workspace keeps them, and imports them."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO

from sqlalchemy import Engine

from evidraft.cases import Case, Problem
from evidraft.errors import ImageError, TableError
from evidraft.formats.folders import read_folder
from evidraft.formats.intake import Intake
from evidraft.images.files import DICOM_SUFFIXES, PICTURE_SUFFIXES, is_dicom
from evidraft.workspace.importing import Imported, import_cases
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.folder import UPLOADS, uploads_lock

LONGEST_NAME = 200  # bytes
DEEPEST = 8  # folders of a name that are kept
LITTER = ("thumbs.db", "desktop.ini", "__macosx")  # beside names that start with a dot


@dataclass
class Uploaded(Imported):
    refs: dict[str, str] = field(default_factory=dict)  # by the id of each case that the files belong to


def upload(path: Path, engine: Engine, files: Sequence[tuple[str, BinaryIO]]) -> Uploaded:
    """As importing a folder of these files, whose names may hold folders. Those that no case uses are not kept."""
    home = path.resolve() / UPLOADS
    home.mkdir(exist_ok=True)
    with uploads_lock(path):
        batch, copies = Path(tempfile.mkdtemp(dir=home, prefix="")), Counter[str]()
        try:
            problems = [problem for name, content in files if (problem := _keep(batch, name, content, copies))]
            found = Intake()
            with suppress(TableError):  # it holds no image, and each file has its problem
                found = read_folder(batch)
            found.bare = {case.id for case in found.cases}
            found.rename(_free_ids(engine, found.cases))
            outcome = import_cases(engine, found, [])
        finally:
            _remove_unused(home, engine)
    problems += [replace(problem, error=problem.error.replace(f"{batch}/", "")) for problem in outcome.problems]
    ids = {case.id for case in found.cases} - {problem.id for problem in outcome.problems}
    with transaction(engine) as store:
        refs = store.reviews.refs_of({outcome.known_as.get(name, name) for name in ids})
    return Uploaded(**vars(replace(outcome, problems=problems)), refs=refs)


def _keep(batch: Path, name: str, content: BinaryIO, copies: Counter[str]) -> Problem | None:
    """A file that the system made, such as .DS_Store, is passed over in silence."""
    given = PureWindowsPath(name)  # it takes either slash for a separator
    parts = [part for part in given.parts[bool(given.anchor) :] if part != ".."][-DEEPEST:]
    if any(part.startswith(".") or part.casefold() in LITTER for part in parts):
        return None
    if not parts or not all(part.isprintable() and len(part.encode()) <= LONGEST_NAME for part in parts):
        return Problem(ascii(name[:40]), f"a file's name has 1 to {LONGEST_NAME} bytes of printable text")
    shown = str(PurePosixPath(*parts))
    file = _free_place(batch, parts, copies[shown])
    copies[shown] += 1
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as kept:
            shutil.copyfileobj(content, kept)
    except OSError as error:
        raise ImageError(f"{shown} cannot be kept: {error.strerror}") from None
    if file.suffix.lower() in (*PICTURE_SUFFIXES, *DICOM_SUFFIXES) or is_dicom(file):
        return None
    file.unlink()
    is_archive = file.suffix.lower() in (".zip", ".gz", ".tgz", ".tar", ".7z", ".rar")
    return Problem(
        shown, "an archive: unpack it, and add its folder" if is_archive else "not a picture or a DICOM file"
    )


def _free_place(batch: Path, parts: Sequence[str], earlier: int) -> Path:
    """Each series of a study may have an IM0001."""
    file, copy = batch.joinpath(*parts), max(earlier, 1)
    while file.exists() or any(parent.is_file() for parent in file.parents):
        copy += 1
        file = batch.joinpath(str(copy), *parts)
    return file


def _free_ids(engine: Engine, cases: Sequence[Case]) -> dict[str, str]:
    """A picture whose name the workspace has for another gets an id from its content, so that it comes only once."""
    from evidraft.images.pixels import file_digest  # a workspace of text needs no image library

    digests = {
        case.id: file_digest(case.images[0]) for case in cases if case.images[0].suffix.lower() in PICTURE_SUFFIXES
    }
    with transaction(engine) as store:
        taken = {name: item.digests for name, item in store.cases(digests).items() if item.digests}
    return {name: f"{name} ({digests[name][:8]})" for name, own in taken.items() if digests[name] not in own}


def _remove_unused(home: Path, engine: Engine) -> None:
    with transaction(engine) as store:
        used = {file.resolve() for file in store.uploaded_files()}  # the folder may be a link
    for entry in sorted(home.resolve().rglob("*"), reverse=True):
        if entry.is_dir():
            if not any(entry.iterdir()):
                entry.rmdir()
        elif entry not in used:
            entry.unlink()
