"""Features kept on disk by encoder and file content, so that an image is encoded once."""

import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from evidraft.errors import WorkspaceError
from evidraft.files import is_writable
from evidraft.images.encoder import EncoderId, Features

RECIPE = 1  # raise it whenever the same file and encoder would give other features
_CHECK = "crc32"  # SQLite does not notice a damaged value. Entries of release 0.2.0 have none.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # the last is another table's layout
_TABLE = "CREATE TABLE IF NOT EXISTS features (digest, encoder, tensors BLOB, PRIMARY KEY (digest, encoder))"

T = TypeVar("T")


class FeatureCache:
    """A file of its own beside the workspace's database. Deleting it loses only time, so a damaged one starts anew."""

    def __init__(self, path: Path, encoder: EncoderId) -> None:
        self._path = path
        self._encoder = f"{RECIPE}:{encoder.revision}"

    def get(self, digests: Iterable[str]) -> dict[str, Features]:
        """Of those that it holds undamaged."""
        query = "SELECT CAST(tensors AS BLOB) FROM features WHERE digest = ? AND encoder = ?"
        wanted = list(digests)
        rows = _using(
            self._path, lambda cache: {d: cache.execute(query, (d, self._encoder)).fetchone() for d in wanted}
        )
        return {digest: own for digest, row in (rows or {}).items() if row and (own := _unpacked(row[0]))}

    def digests(self) -> set[str]:
        query = "SELECT digest FROM features WHERE encoder = ?"
        return _using(self._path, lambda cache: {row[0] for row in cache.execute(query, [self._encoder])}) or set()

    def put(self, features: Mapping[str, Features]) -> None:
        """A read-only cache stays as it is."""
        if is_writable(self._path):
            rows = [(digest, self._encoder, _packed(view)) for digest, view in features.items()]
            _using(self._path, lambda cache: cache.executemany("REPLACE INTO features VALUES (?, ?, ?)", rows))


def keep_features(path: Path, digests: Collection[str]) -> None:
    """Overwrites what any encoder has made of other images than these, such as those that a case had formerly."""

    def erase(cache: sqlite3.Connection) -> None:
        cache.execute("PRAGMA secure_delete = ON")
        others = [row for row in cache.execute("SELECT DISTINCT digest FROM features") if row[0] not in digests]
        cache.executemany("DELETE FROM features WHERE digest = ?", others)

    _using(path, erase)


def _using(path: Path, work: Callable[[sqlite3.Connection], T], may_rebuild: bool = True) -> T | None:
    """One transaction. It gives None where the cache is read-only and of no use."""
    writable = is_writable(path)
    try:
        address = f"{path.absolute().as_uri()}?mode={'rwc' if writable else 'ro'}"
        with closing(sqlite3.connect(address, timeout=60, uri=True)) as cache, cache:
            cache.text_factory = lambda text: text.decode(errors="replace")
            cache.execute(_TABLE)
            return work(cache)
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's complaint may quote damaged bytes
        if not writable:
            return None
        # The low byte of an error's code is its kind. A file with a damaged header may also claim to be read-only.
        kind = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if not (may_rebuild and kind in (*_DAMAGE, sqlite3.SQLITE_READONLY)):
            raise WorkspaceError(f"{path} cannot be used now: {error}. The features that it has are kept") from None
    for file in (path, path.with_name(f"{path.name}-journal")):
        file.unlink(missing_ok=True)
    return _using(path, work, may_rebuild=False)


def _packed(features: Features) -> bytes:
    return save(features._asdict() | {_CHECK: torch.tensor(_checksum(features))})


def _unpacked(packed: bytes) -> Features | None:
    try:
        parts = load(packed)
        check, features = parts.pop(_CHECK, None), Features(**parts)
    except (SafetensorError, TypeError, KeyError):
        return None
    return features if check is None or int(check) == _checksum(features) else None


def _checksum(features: Features) -> int:
    return zlib.crc32(b"".join(part.view(torch.uint8).numpy().tobytes() for part in features))
