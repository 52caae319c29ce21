"""Features kept on disk by encoder and file content, so that an image is encoded once."""

import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from evidraft.errors import WorkspaceError
from evidraft.files import is_writable
from evidraft.images.encoder import EncoderId, Features
from evidraft.images.encoder.patches import Patches

RECIPE = 1  # raise it whenever the same file and encoder would give other features
_CHECK = "crc32"  # SQLite does not notice a damaged value. Entries of release 0.2.0 have none.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # the last is another table's layout
_TABLE = "CREATE TABLE IF NOT EXISTS features (digest, encoder, tensors BLOB, PRIMARY KEY (digest, encoder))"


class FeatureCache:
    """A file of its own beside the workspace's database. Deleting it loses only time, so a damaged one starts anew."""

    def __init__(self, path: Path, encoder: EncoderId) -> None:
        self._path = path
        self._encoder, self._lens = f"{RECIPE}:{encoder.key}", encoder.key

    def get(self, digests: Iterable[str]) -> dict[str, Features]:
        """Of those that it holds undamaged."""
        query = "SELECT CAST(tensors AS BLOB) FROM features WHERE digest = ? AND encoder = ?"
        wanted = list(digests)
        rows = _using(
            self._path, lambda cache: {d: cache.execute(query, (d, self._encoder)).fetchone() for d in wanted}
        )
        return {digest: own for digest, row in (rows or {}).items() if row and (own := unpacked(row[0], self._lens))}

    def lacking(self, digests: Iterable[str]) -> set[str]:
        query, wanted = "SELECT 1 FROM features WHERE digest = ? AND encoder = ?", set(digests)
        held = _using(self._path, lambda c: {d for d in wanted if c.execute(query, (d, self._encoder)).fetchone()})
        return wanted - (held or set())

    def put(self, features: Mapping[str, Features]) -> None:
        """A read-only cache stays as it is."""
        if is_writable(self._path):
            rows = [(digest, self._encoder, packed(view)) for digest, view in features.items()]
            _using(self._path, lambda cache: cache.executemany("REPLACE INTO features VALUES (?, ?, ?)", rows))


def keep_features(path: Path, digests: Collection[str]) -> None:
    """Overwrites what any encoder has made of other images than these, such as those that a case had formerly."""

    def erase(cache: sqlite3.Connection) -> None:
        cache.execute("PRAGMA secure_delete = ON")
        others = [row for row in cache.execute("SELECT DISTINCT digest FROM features") if row[0] not in digests]
        cache.executemany("DELETE FROM features WHERE digest = ?", others)
        cache.commit()
        cache.execute("VACUUM")  # a page keeps stale copies of the rows that were once moved out of it

    _using(path, erase)


def drop_features(path: Path, encoder: EncoderId) -> None:
    """Overwrites all that a lens has made, at any size of picture."""

    def erase(cache: sqlite3.Connection) -> None:
        cache.execute("PRAGMA secure_delete = ON")
        cache.execute("DELETE FROM features WHERE encoder GLOB ?", [f"*:{encoder.revision}@*"])

    _using(path, erase)


def _using[T](path: Path, work: Callable[[sqlite3.Connection], T], may_rebuild: bool = True) -> T | None:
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


def packed(features: Features) -> bytes:
    """What one encoder has made of a view."""
    parts = features._asdict()
    for patches in parts.pop("patches").values():
        parts |= patches._asdict()
    return save(parts | {_CHECK: torch.tensor(_checksum(parts))})


def unpacked(content: bytes, lens: str) -> Features | None:
    """None where it is damaged."""
    try:
        parts = load(content)
        check = parts.pop(_CHECK, None)
        if check is not None and int(check) != _checksum(parts):
            return None
        patches = {lens: Patches(*map(parts.pop, Patches._fields))} if "codes" in parts else {}
        return Features(**parts, patches=patches)
    except SafetensorError, TypeError, KeyError:
        return None


def _checksum(parts: Mapping[str, Tensor]) -> int:
    checksum = 0
    for name in filter(parts.__contains__, (*Features._fields, *Patches._fields)):
        checksum = zlib.crc32(parts[name].view(torch.uint8).numpy().data, checksum)
    return checksum
