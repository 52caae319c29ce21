"""A view that a workspace has recorded, and whether its file is still the one that was imported."""

from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from evidraft.errors import ImageError
from evidraft.images.files import file_and_frame

CHANGED = "the file has changed since it was imported: restore it, or import it again"
REMEMBERED = 2**15  # files whose stamp has changed, as by copying, so that each is read once


class FileState(StrEnum):
    SAME = "same"
    CHANGED = "changed"
    MISSING = "missing"


class StoredView(NamedTuple):
    path: Path
    digest: str  # when it was imported
    stamp: str | None = None  # likewise; None before schema 0004

    def state(self) -> FileState:
        """It costs one `stat`, unless the file has been touched: then its content decides."""
        if (stamp := stamp_of(self.path)) is None:
            return FileState.MISSING
        try:
            is_same = stamp == self.stamp or _digest_at(self.path, stamp) == self.digest
        except ImageError:
            return FileState.MISSING
        return FileState.SAME if is_same else FileState.CHANGED

    def restamped(self) -> StoredView:
        """With today's stamp where the file was only touched or copied, so that it need not be read again."""
        stamp = stamp_of(self.path)
        return self._replace(stamp=stamp) if stamp != self.stamp and self.state() == FileState.SAME else self

    def fault(self) -> ImageError | None:
        causes = {
            FileState.CHANGED: CHANGED,
            FileState.MISSING: "the file is missing or unreadable: restore it, or import it from where it is now",
        }
        cause = causes.get(self.state())
        return ImageError(f"{file_and_frame(self.path)[0]}: {cause}") if cause else None


def stamp_of(view: Path) -> str | None:
    """It differs after any write: a program can set a file's time of modification back, but not its time of change."""
    try:
        status = file_and_frame(view)[0].stat()
    except OSError, ValueError:
        return None
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


@lru_cache(REMEMBERED)
def _digest_at(view: Path, _stamp: str) -> str:
    from evidraft.images.pixels import file_digest  # a workspace of text needs no image library

    return file_digest(view)
