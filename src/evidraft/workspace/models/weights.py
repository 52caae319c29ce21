"""Numbered model versions on disk: models/0001/model.json, record.json and weights.safetensors."""

import json
import os
import tempfile
from pathlib import Path

from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from evidraft.device import best_device
from evidraft.drafting.model import Description, Model
from evidraft.errors import WorkspaceError
from evidraft.workspace.models.versions import RECORD, Record, version_numbers

FORMAT = 1
_DESCRIPTION = TypeAdapter(Description)


def save_version(folder: Path, model: Model, record: Record) -> int:
    """Writes the next version. It appears whole or not at all, since its folder gets its name last."""
    description = {"format": FORMAT, **_DESCRIPTION.dump_python(model.description, mode="json")}
    files = {
        "model.json": json.dumps(description, ensure_ascii=False).encode(),
        RECORD: record.as_json(),
        "weights.safetensors": save({name: tensor.contiguous() for name, tensor in model.state_dict().items()}),
    }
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


def load_version(folder: Path, number: int) -> Model:
    home = folder / f"{number:04}"
    try:
        stored = json.loads((home / "model.json").read_bytes())
        if stored.pop("format") > FORMAT:
            raise WorkspaceError(f"model version {number} was written by a newer evidraft: upgrade to use it")
        model = Model(_DESCRIPTION.validate_python(stored), number)
        model.load_state_dict(load_file(home / "weights.safetensors"))
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError):
        raise WorkspaceError(f"{home} is damaged: delete it, or train again") from None
    return model.to(best_device()).eval()
