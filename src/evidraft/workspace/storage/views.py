"""A case's views as rows of the table of images, and back."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import func

from evidraft.formats.dicom.uids import Uids
from evidraft.images.files import file_and_frame, view_of
from evidraft.images.stored import StoredView, stamp_of
from evidraft.workspace.storage.folder import RETRIEVED, UPLOADS
from evidraft.workspace.storage.schema import images

# All of a case's rows as one text. A page asks for the same study at every answer, and that is then parsed once.
AS_TEXT = func.json_group_array(
    func.json_array(*images.c["position", "path", "frame", "digest", "stamp"], func.json(images.c.uids))
)
LONG = 10_000  # characters: some 30 views


class Recorded(NamedTuple):
    """Each has one entry for each view."""

    paths: tuple[Path, ...] = ()
    digests: tuple[str, ...] = ()
    stamps: tuple[str | None, ...] = ()
    uids: tuple[Uids | None, ...] = ()


def is_kept(file: Path, home: Path) -> bool:
    """Whether it is one of the workspace's own files."""
    return file.parts[: len(home.parts) + 1] in ((*home.parts, UPLOADS), (*home.parts, RETRIEVED))


def image_rows(views: Sequence[StoredView], uids: Sequence[Uids | None], home: Path) -> Iterator[dict[str, Any]]:
    """The images that the workspace keeps move with it, so their paths are relative."""
    depth = len(home.parts)
    for position, (view, own) in enumerate(zip(views, uids, strict=True)):
        file, frame = file_and_frame(view.path)
        yield {
            "position": position,
            "path": "/".join(file.parts[depth:]) if is_kept(file, home) else str(file),
            "frame": frame,
            "digest": view.digest,
            "stamp": view.stamp,
            "uids": own and asdict(own),
        }


def recorded(rows: str, home: Path, former_home: str) -> Recorded:
    """`former_home` is where the workspace was when the rows were written."""
    if rows == "[]":
        return Recorded()
    found = (_remembered if len(rows) > LONG else _parsed)(rows, home)
    if former_home in ("", str(home)):
        return found
    moved = cache(lambda folder: _moved(folder, home, former_home))
    return found._replace(paths=tuple(_followed(view, *moved(view.parent)) for view in found.paths))


def _moved(folder: Path, home: Path, former_home: str) -> tuple[Path | None, bool]:
    """The folder that lies to the workspace as this one did before, if there is one, and whether this one is gone."""
    try:
        other = Path(os.path.normpath(home / os.path.relpath(folder, former_home)))
    except ValueError:  # Windows has no way from one drive to another
        return None, False
    return other if stamp_of(other) else None, not stamp_of(folder)


def _followed(view: Path, other: Path | None, is_gone: bool) -> Path:
    """An image that is still in its old place did not move with the workspace."""
    return other / view.name if other and (is_gone or (not stamp_of(view) and stamp_of(other / view.name))) else view


def _parsed(rows: str, home: Path) -> Recorded:
    _, paths, frames, digests, stamps, uids = zip(*sorted(json.loads(rows)), strict=True)
    views = tuple(view_of(home / path, frame) for path, frame in zip(paths, frames, strict=True))
    return Recorded(views, digests, stamps, tuple(own and Uids(**own) for own in uids))


_remembered = lru_cache(maxsize=8)(_parsed)
