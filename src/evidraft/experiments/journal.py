"""What a run has done so far, kept on disk after each round so that an interrupted study resumes."""

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from safetensors.numpy import load_file
from safetensors.numpy import save as serialise

from evidraft.drafting.model import Model
from evidraft.errors import WorkspaceError
from evidraft.experiments.reviewer import Reviewed
from evidraft.experiments.scoring import Outlook
from evidraft.files import save
from evidraft.workspace.models.versions import Record, read_record
from evidraft.workspace.models.weights import load_version, save_version
from evidraft.workspace.storage.folder import MODELS

FORMAT = 2


@dataclass
class RunState:
    rounds: list[dict[str, Any]] = field(default_factory=list)  # the figures of each, as results.json gives them
    reviews: dict[str, Reviewed] = field(default_factory=dict)  # by case
    stored: int = 0  # the number under which the live model lies
    better: dict[int, int] = field(default_factory=dict)  # likewise, for each version that its record names so
    f1_by_answers: dict[int, float] = field(default_factory=dict)  # at the end
    examples: list[dict[str, Any]] = field(default_factory=list)  # drafts of the live model


_PROGRESS = TypeAdapter(RunState)


class Journal:
    """Its folder is named after all that decides the run, so a changed table or option never meets stale work."""

    def __init__(self, study_folder: Path, *identity: object) -> None:
        self.folder = study_folder / "runs" / hashlib.sha256(ascii((FORMAT, identity)).encode()).hexdigest()[:16]

    def read(self) -> RunState:
        try:
            return _PROGRESS.validate_json((self.folder / "progress.json").read_bytes())
        except FileNotFoundError:
            return RunState()
        except ValueError:
            raise WorkspaceError(f"{self.folder} is damaged: delete it, and that run starts again") from None

    def live(self, progress: RunState) -> tuple[Model, Record]:
        models = self.folder / MODELS
        return load_version(models, progress.stored), read_record(models, progress.stored)

    def better(self, progress: RunState) -> dict[int, Model]:
        return {version: load_version(self.folder / MODELS, stored) for version, stored in progress.better.items()}

    def outlook(self, round_: int) -> Outlook:
        return Outlook(**load_file(self.folder / f"round-{round_}.safetensors"))

    def write(
        self, progress: RunState, model: Model, record: Record, seen: Outlook, earlier: Mapping[int, Model]
    ) -> None:
        """The progress goes last: until then, the round before stands whole."""
        save(self.folder / f"round-{len(progress.rounds) - 1}.safetensors", serialise(asdict(seen)))
        progress.stored = save_version(self.folder / MODELS, model, record)
        progress.better = {own: save_version(self.folder / MODELS, earlier[own], Record()) for own in record.better}
        save(self.folder / "progress.json", _PROGRESS.dump_json(progress))
        for older in (self.folder / MODELS).iterdir():
            if older.name not in {f"{number:04}" for number in (progress.stored, *progress.better.values())}:
                shutil.rmtree(older)
