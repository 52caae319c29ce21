"""Deleting a patient whole."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Engine

from evidraft.cases import Split
from evidraft.errors import NotFoundError
from evidraft.images.cache import keep_features
from evidraft.images.files import file_and_frame
from evidraft.settings import Settings
from evidraft.workspace.models.live import load_live
from evidraft.workspace.models.splits import by_split
from evidraft.workspace.models.training import train_on
from evidraft.workspace.models.versions import ROLLBACK, version_numbers
from evidraft.workspace.models.wording import live_keywords
from evidraft.workspace.models.writer import Writers
from evidraft.workspace.storage.cases import StoredCase, transaction
from evidraft.workspace.storage.folder import DATABASE, FEATURES, MODELS, RETRIEVED, UPLOADS, deletion_lock, models_lock


@dataclass(frozen=True)
class Forgotten:
    cases: int
    model: int | None  # the only version that is left, if any is
    outside: list[Path]  # the patient's image files outside the workspace, which are not evidraft's to delete
    untuned: bool = False  # the pretrained writer's tuned weights were deleted too


def forget(path: Path, engine: Engine, patient: str) -> Forgotten:
    """The cases go last, so that an interrupted run can be repeated."""
    folder = path / MODELS
    with models_lock(path):
        with transaction(engine) as store:
            stored, keywords, marker = list(store.cases().values()), live_keywords(path, store), store.reviews.marker()
        own = [item for item in stored if item.case.patient == patient]
        others = [item for item in stored if item.case.patient != patient]
        if not own:
            raise NotFoundError("the workspace has no such patient")

        untuned = Writers(path).untune()
        old, model = version_numbers(folder), None
        if old and by_split(others)[Split.TRAIN]:
            live = load_live(path, engine, Settings())
            model = train_on(path, others, keywords, marker, live.description.settings).model
        (folder / ROLLBACK).unlink(missing_ok=True)
        for home in [*folder.glob(".unfinished-*"), *(folder / f"{number:04}" for number in old)]:
            shutil.rmtree(home.rename(folder / ".unfinished-removal"))

        files = _files(own) - _files(others)
        inside = {f for f in files for name in (RETRIEVED, UPLOADS) if f.is_relative_to(path.resolve() / name)}
        for file in inside:
            file.unlink(missing_ok=True)
        with deletion_lock(path), transaction(engine, writing=True) as store:
            if (path / FEATURES).exists():
                keep_features(path / FEATURES, {digest for item in others for digest in item.digests})
            store.delete_patient(patient)
        with closing(sqlite3.connect(path / DATABASE, timeout=60)) as database:
            database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")  # deleted rows linger in free pages
    return Forgotten(len(own), model, sorted(files - inside), untuned)


def _files(stored: Sequence[StoredCase]) -> set[Path]:
    return {file_and_frame(view)[0] for item in stored for view in item.case.images}
