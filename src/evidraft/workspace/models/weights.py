"""Numbered model versions on disk: models/0001/model.json, phrasebook.json, record.json and weights.safetensors."""

import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from evidraft.device import best_device
from evidraft.drafting.model import Description, Model
from evidraft.drafting.phrasebook.book import Phrasebook
from evidraft.errors import WorkspaceError
from evidraft.workspace.models.versions import (
    DESCRIPTION,
    PHRASEBOOK,
    RECORD,
    WEIGHTS,
    Record,
    readable,
    version_numbers,
)
from evidraft.workspace.models.wording import as_json, read_phrasebook

FORMAT = 2
_DESCRIPTION = TypeAdapter(Description)


def save_version(folder: Path, model: Model, record: Record) -> int:
    """Writes the next version. It appears whole or not at all, since its folder gets its name last."""
    description = {
        "format": FORMAT,
        **_DESCRIPTION.dump_python(model.description, mode="json", exclude={"phrasebook", "templates"}),
    }
    files = {
        PHRASEBOOK: as_json(model.description.phrasebook or Phrasebook()),
        DESCRIPTION: json.dumps(description, ensure_ascii=False).encode(),
        RECORD: record.as_json(),
        WEIGHTS: save({name: tensor.contiguous() for name, tensor in model.state_dict().items()}),
    }
    try:
        return _write_version(folder, files)
    except OSError as error:
        raise WorkspaceError(f"{folder} cannot be written: {error.strerror}. The live version stays") from None


def _write_version(folder: Path, files: dict[str, bytes]) -> int:
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
        staged = Path(scratch) / "version"
        staged.mkdir()
        for name, content in files.items():
            with (staged / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        number = max(version_numbers(folder), default=0) + 1
        staged.rename(folder / f"{number:04}")
    return number


def load_version(folder: Path, number: int, book: Phrasebook | None = None) -> Model:
    """Format 1 held its wording in `model.json`, for a writer that is gone: it has no phrasebook but the one given."""
    with readable(folder, number, RuntimeError, SafetensorError) as home:
        stored = json.loads((home / DESCRIPTION).read_bytes())
        if stored.pop("format") > FORMAT:
            raise WorkspaceError(f"model version {number} was written by a newer evidraft: upgrade to use it")
        description = replace(_DESCRIPTION.validate_python(stored), phrasebook=book or read_phrasebook(folder, number))
        model = Model(description, number)
        model.load_state_dict(load_file(home / WEIGHTS))
    return model.to(best_device()).eval()
