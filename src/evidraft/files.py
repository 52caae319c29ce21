"""Writing a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from evidraft.errors import EvidraftError


def is_writable(path: Path) -> bool:
    """Whether this file can be changed or made, and so can those that a database keeps beside it."""
    return os.access(path.parent, os.W_OK) and (os.access(path, os.W_OK) or not path.exists())


def save(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Only its owner can read the file, since it may hold patients' data."""
    try:
        if path.exists() and not path.is_file():
            raise EvidraftError(f"{path} cannot be written: it is a folder or a device, and not a file")
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".unfinished-") as scratch:
            staged = Path(scratch) / "file"
            staged.touch(0o600)
            with staged.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            staged.replace(target)
    except OSError as error:
        raise EvidraftError(f"{path} cannot be written: {error.strerror}") from None
