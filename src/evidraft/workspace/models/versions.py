"""What is on record about each model version, and which of them is live."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from filelock import Timeout
from pydantic import TypeAdapter

from evidraft.cases import Problem
from evidraft.errors import NotFoundError, WorkspaceError
from evidraft.files import save
from evidraft.workspace.storage.folder import MODELS, models_lock
from evidraft.workspace.storage.reviews import Marker

DESCRIPTION, PHRASEBOOK, RECORD, WEIGHTS = "model.json", "phrasebook.json", "record.json", "weights.safetensors"
ROLLBACK = "rollback.json"


@dataclass(frozen=True)
class Quality:
    """On the held-out patients."""

    f1: float | None  # of the keywords, before any answer
    rouge_l: float | None  # of the first draft
    keys: float | None = None  # that a reviewer presses for a report


@dataclass(frozen=True)
class Record:
    cases: int = 0  # that it learned from
    fitted_on: int = 0  # views, when its weights were last started afresh
    seen: Marker = field(default_factory=Marker)
    promoted: bool = True
    reason: str = "trained from scratch"
    parent: int | None = None  # the version that was live, for an update
    better: tuple[int, ...] = ()  # earlier versions that beat it by some measure; the next is held against them too
    share: float | None = None  # of the model's own guesses in Eq. 16
    quality: Quality | None = None
    parent_quality: Quality | None = None  # on the same patients
    created: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    def as_json(self) -> bytes:
        return _RECORD.dump_json(self)


@dataclass(frozen=True)
class Version:
    number: int
    live: bool
    record: Record
    problems: tuple[Problem, ...] = field(default=(), compare=False)  # images that the update passed over; never stored


_RECORD = TypeAdapter(Record)


def version_numbers(folder: Path) -> list[int]:
    return sorted(int(path.name) for path in folder.glob("*") if path.name.isdecimal())


@contextmanager
def readable(folder: Path, number: int, *errors: type[Exception]) -> Iterator[Path]:
    """Around reading a version's folder."""
    home = folder / f"{number:04}"
    damage: tuple[type[Exception], ...] = (OSError, ValueError, KeyError, *errors)
    try:
        yield home
    except damage:
        raise WorkspaceError(f"{home} is damaged: delete it, or train again") from None


def read_record(folder: Path, number: int) -> Record:
    with readable(folder, number) as home:
        return _RECORD.validate_json((home / RECORD).read_bytes())


def live_number(folder: Path) -> int:
    """The latest version that was promoted or rolled back to; 0 where there is none.

    A version's verdict is inside its folder, so no crash can come between writing one and making it live.
    """
    numbers = version_numbers(folder)
    rollback = json.loads((folder / ROLLBACK).read_bytes()) if (folder / ROLLBACK).exists() else {}
    for number in reversed(numbers):
        if rollback.get("to") in numbers and number <= rollback["latest"]:
            return int(rollback["to"])
        if read_record(folder, number).promoted:
            return number
    return 0


def list_versions(folder: Path) -> list[Version]:
    """A version that was trained from scratch is first scored when an update is compared with it."""
    live, records = live_number(folder), {number: read_record(folder, number) for number in version_numbers(folder)}
    as_parent = {record.parent: record.parent_quality for record in reversed(records.values())}
    return [
        Version(number, number == live, replace(record, quality=record.quality or as_parent.get(number)))
        for number, record in records.items()
    ]


def roll_back(workspace: Path, number: int) -> None:
    try:
        with models_lock(workspace).acquire(blocking=False):
            numbers = version_numbers(workspace / MODELS)
            if number not in numbers:
                raise NotFoundError(f"the workspace has no model version {number}")
            save(workspace / MODELS / ROLLBACK, json.dumps({"to": number, "latest": numbers[-1]}).encode())
    except Timeout:  # the update would undo it
        raise WorkspaceError("an update or a backup is under way: roll back when it has ended") from None
