"""Numbered model versions on disk: models/0001/model.json, phrasebook.json, record.json and weights.safetensors."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from evidraft.device import best_device
from evidraft.drafting.model import Description, Model
from evidraft.drafting.phrasebook.book import Phrasebook
from evidraft.errors import WorkspaceError
from evidraft.images.encoder import EncoderId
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

FORMAT = 4
_ASKING_BAR = "predictor.asking_bar"
_SINCE_3 = ("predictor.sight.attends", "predictor.sight.share", _ASKING_BAR)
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
        description, format_ = _read_description(home)
        model = Model(replace(description, phrasebook=book or read_phrasebook(folder, number)), number)
        untaught = {name: model.get_buffer(name) for name in _SINCE_3 if format_ < 3}
        state = untaught | load_file(home / WEIGHTS)
        if format_ == 3:  # it had one for all keywords
            state[_ASKING_BAR] = state[_ASKING_BAR].expand(len(model.vocabulary))
        model.load_state_dict(state)
    return model.to(best_device()).eval()


def encoders_in_use(folder: Path) -> set[EncoderId]:
    """Of every version that can be read."""
    encoders = set[EncoderId]()
    for number in version_numbers(folder):
        with suppress(WorkspaceError), readable(folder, number) as home:
            encoders.update(_read_description(home)[0].encoders)
    return encoders


def _read_description(home: Path) -> tuple[Description, int]:
    stored = json.loads((home / DESCRIPTION).read_bytes())
    if (format_ := stored.pop("format")) > FORMAT:
        raise WorkspaceError(f"model version {int(home.name)} was written by a newer evidraft: upgrade to use it")
    stored["settings"].setdefault("quick", True)  # before format 3, all training was
    return _DESCRIPTION.validate_python(stored), format_
