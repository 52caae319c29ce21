"""Features kept on disk by encoder and file content, so that an image is encoded once."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from safetensors.torch import load, save

from evidraft.images.encoder import EncoderId, Features

RECIPE = 1  # raise it whenever the same file and encoder would give other features


class FeatureCache:
    """A file of its own beside the workspace's database: deleting it loses only time."""

    def __init__(self, path: Path, encoder: EncoderId) -> None:
        self._path = path
        self._encoder = f"{RECIPE}:{encoder.revision}"

    def get(self, digests: Iterable[str]) -> dict[str, Features]:
        """Of those that it holds."""
        query = "SELECT digest, tensors FROM features WHERE digest = ? AND encoder = ?"
        with closing(self._connect()) as database:
            rows = [database.execute(query, (digest, self._encoder)).fetchone() for digest in digests]
        return {digest: Features(**load(tensors)) for digest, tensors in filter(None, rows)}

    def digests(self) -> set[str]:
        with closing(self._connect()) as database:
            return {
                row[0] for row in database.execute("SELECT digest FROM features WHERE encoder = ?", [self._encoder])
            }

    def put(self, features: Mapping[str, Features]) -> None:
        rows = [(digest, self._encoder, save(view._asdict())) for digest, view in features.items()]
        with closing(self._connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path, timeout=60)
        database.execute(
            "CREATE TABLE IF NOT EXISTS features (digest, encoder, tensors BLOB, PRIMARY KEY (digest, encoder))"
        )
        return database


def erase_features(cache: Path, digests: Iterable[str]) -> None:
    """Overwrites what every encoder has made of these images."""
    with closing(sqlite3.connect(cache, timeout=60)) as database, database:
        database.execute("PRAGMA secure_delete = ON")
        database.executemany("DELETE FROM features WHERE digest = ?", [(digest,) for digest in digests])
