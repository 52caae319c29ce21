"""The pretrained model that a workspace has chosen as its writer: writer/writer.json, and its tuned weights."""

import json
import secrets
import shutil
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from evidraft.errors import WorkspaceError
from evidraft.files import save
from evidraft.workspace.storage.folder import WRITER, models_lock

if TYPE_CHECKING:
    from evidraft.drafting.pretrained.writer import Author

FORMAT = 1
EPOCHS = 3
CHOICE = "writer.json"


@dataclass(frozen=True)
class Pretrained:
    model: str  # a Hugging Face name or a folder
    adapter: Path | None = None
    sentences: int = 0  # that the adapter was tuned on

    @property
    def label(self) -> str:
        return Path(self.model).name + (" (tuned)" if self.adapter else "")

    @property
    def author(self) -> "Author":
        return _author(self.model, self.adapter)


@lru_cache(maxsize=1)
def _author(model: str, adapter: Path | None) -> "Author":
    from evidraft.drafting.pretrained.writer import Author

    return Author(model, adapter)


class Writers:
    def __init__(self, workspace: Path) -> None:
        self._workspace, self._folder = workspace, workspace.absolute() / WRITER

    def current(self) -> Pretrained | None:
        try:
            stored = json.loads((self._folder / CHOICE).read_bytes())
            if stored["format"] > FORMAT:
                raise WorkspaceError("the workspace's writer was chosen by a newer evidraft: upgrade to use it")
            adapter = self._folder / Path(stored["adapter"]).name if stored["adapter"] else None
            return Pretrained(str(stored["model"]), adapter, int(stored["sentences"]))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError):
            raise WorkspaceError(f"{self._folder / CHOICE} is damaged: run `evidraft writer use` or `remove`") from None

    def use(self, model: str | PathLike[str]) -> Pretrained:
        """Makes this model the writer, if it can write. Another model's tuned weights are deleted."""
        from evidraft.drafting.pretrained.request import Request

        chosen = Pretrained(str(Path(model).resolve()) if Path(model).is_dir() else str(model))
        chosen.author.write([Request("Write a sentence.")])
        with models_lock(self._workspace):
            current = self._readable()
            return current if current and current.model == chosen.model else self._record(chosen)

    def remove(self) -> None:
        """Leaves evidraft's own writer alone."""
        with models_lock(self._workspace):
            if self._folder.exists():
                (self._folder / CHOICE).unlink(missing_ok=True)
                shutil.rmtree(self._folder)

    def tune(self, epochs: int = EPOCHS) -> Pretrained:
        """Fine-tunes the writer with LoRA on the signed reports, afresh each time."""
        from evidraft.workspace.models.tuning import tune_writer

        if epochs < 1:
            raise WorkspaceError("tuning needs at least one epoch")
        with models_lock(self._workspace):  # so that no patient is forgotten meanwhile
            if not (chosen := self.current()):
                raise WorkspaceError("the workspace has no pretrained writer: choose one with `evidraft writer use`")
            adapter = self._folder / f"adapter-{secrets.token_hex(4)}"  # a new name tells servers to load it
            sentences = tune_writer(self._workspace, chosen.model, adapter, epochs)
            return self._record(Pretrained(chosen.model, adapter, sentences))

    def untune(self) -> bool:
        """Deletes all tuned weights, and says whether there were any. The caller holds the lock on the models."""
        was_tuned = any(self._folder.glob("adapter-*"))
        if chosen := self._readable():
            self._record(Pretrained(chosen.model))
        self._delete_adapters()
        return was_tuned

    def _readable(self) -> Pretrained | None:
        """A damaged choice must not keep another from being made, or a patient from being forgotten."""
        try:
            return self.current()
        except WorkspaceError:
            return None

    def _record(self, chosen: Pretrained) -> Pretrained:
        adapter = chosen.adapter and chosen.adapter.name
        stored = {"format": FORMAT, "model": chosen.model, "adapter": adapter, "sentences": chosen.sentences}
        save(self._folder / CHOICE, json.dumps(stored).encode())
        self._delete_adapters(but=chosen.adapter)
        return chosen

    def _delete_adapters(self, but: Path | None = None) -> None:
        for folder in list(self._folder.glob("adapter-*")):
            if folder != but:
                shutil.rmtree(folder)
