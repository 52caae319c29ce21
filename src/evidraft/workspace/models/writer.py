"""The pretrained model that a workspace has chosen as its writer: writer/writer.json, and its tuned weights."""

import json
import secrets
import shutil
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from evidraft.errors import EvidraftError, WorkspaceError
from evidraft.files import save
from evidraft.workspace.storage.folder import WRITER, models_lock

if TYPE_CHECKING:
    from evidraft.drafting.pretrained.writer import Author

FORMAT = 2  # 1 had no revision
EPOCHS = 3
CHOICE = "writer.json"
_WANTED = ["*.json", "*.jinja", "*.txt", "*.model", "model*.safetensors"]


@dataclass(frozen=True)
class Pretrained:
    model: str  # a Hugging Face name or a folder
    adapter: Path | None = None
    sentences: int = 0  # that the adapter was tuned on
    revision: str | None = None  # the commit of a Hugging Face name

    @property
    def label(self) -> str:
        return Path(self.model).name + (" (tuned)" if self.adapter else "")

    @property
    def author(self) -> Author:
        return _author(self.model, self.revision, self.adapter)


@lru_cache(maxsize=1)
def _author(model: str, revision: str | None, adapter: Path | None) -> Author:
    from evidraft.drafting.pretrained.writer import Author

    return Author(_source(model, revision), adapter)


def _source(model: str, revision: str | None) -> str:
    return str(_snapshot(model, revision)) if revision else model


def _snapshot(name: str, revision: str | None) -> Path:
    """The model's folder in the Hugging Face cache, which is named for its commit."""
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=_WANTED, ignore_patterns="*/*"))
    except Exception as error:  # the hub client raises its own errors, the HTTP library's and the system's
        cause = str(error).partition("\n")[0]
        raise EvidraftError(f"the writer {name} cannot be loaded: {cause}") from None


class Writers:
    def __init__(self, workspace: Path) -> None:
        self._workspace, self._folder = workspace, workspace.absolute() / WRITER

    def current(self) -> Pretrained | None:
        try:
            stored = json.loads((self._folder / CHOICE).read_bytes())
            if stored["format"] > FORMAT:
                raise WorkspaceError("the workspace's writer was chosen by a newer evidraft: upgrade to use it")
            adapter = self._folder / Path(stored["adapter"]).name if stored["adapter"] else None
            return Pretrained(str(stored["model"]), adapter, int(stored["sentences"]), stored.get("revision"))
        except FileNotFoundError:
            return None
        except OSError, ValueError, KeyError, TypeError:
            raise WorkspaceError(f"{self._folder / CHOICE} is damaged: run `evidraft writer use` or `remove`") from None

    def use(self, model: str | PathLike[str]) -> Pretrained:
        """Makes this model the writer, if it can write. A name is pinned to its latest commit.

        The tuned weights of another model or commit are deleted.
        """
        from evidraft.drafting.pretrained.request import Request

        if Path(model).is_dir():
            chosen = Pretrained(str(Path(model).resolve()))
        else:
            chosen = Pretrained(str(model), revision=_snapshot(str(model), None).name)
        chosen.author.write([Request("Write a sentence.")])
        with models_lock(self._workspace):
            current = self._readable()
            if current and current.model == chosen.model and current.revision in (None, chosen.revision):
                chosen = replace(current, revision=chosen.revision)
            return self._record(chosen)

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
            sentences = tune_writer(self._workspace, _source(chosen.model, chosen.revision), adapter, epochs)
            return self._record(replace(chosen, adapter=adapter, sentences=sentences))

    def is_tuned(self) -> bool:
        return any(self._folder.glob("adapter-*"))

    def untune(self) -> None:
        """Deletes all tuned weights. The caller holds the lock on the models."""
        if chosen := self._readable():
            self._record(replace(chosen, adapter=None, sentences=0))
        self._delete_adapters()

    def _readable(self) -> Pretrained | None:
        """A damaged choice must not keep another from being made, or a patient from being forgotten."""
        try:
            return self.current()
        except WorkspaceError:
            return None

    def _record(self, chosen: Pretrained) -> Pretrained:
        adapter = chosen.adapter and chosen.adapter.name
        stored = {"format": FORMAT, **vars(chosen), "adapter": adapter}
        save(self._folder / CHOICE, json.dumps(stored).encode())
        self._delete_adapters(but=chosen.adapter)
        return chosen

    def _delete_adapters(self, but: Path | None = None) -> None:
        for folder in list(self._folder.glob("adapter-*")):
            if folder != but:
                shutil.rmtree(folder)
