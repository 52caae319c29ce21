"""Records that wait on disk while training runs."""

import weakref
from array import array
from contextlib import suppress
from tempfile import SpooledTemporaryFile

from evidraft.errors import WorkspaceError

MOST_IN_MEMORY = 2**24  # bytes


class Spool:
    """The file has no name, and goes when the object or the program does. All is written before any is read."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(MOST_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts = array("q", [0])

    def append(self, record: bytes) -> int:
        """Gives its number."""
        try:
            self._file.write(record)
            self._file.flush()
        except OSError as error:
            with suppress(OSError):  # closing tries the same write again
                self._file.close()
            raise WorkspaceError(
                f"training cannot write its temporary file: {error.strerror}. Make room, or set TMPDIR to another disk"
            ) from None
        self._starts.append(self._file.tell())
        return len(self._starts) - 2

    def read(self, number: int) -> bytes:
        start, end = self._starts[number : number + 2]
        self._file.seek(start)
        return self._file.read(end - start)
