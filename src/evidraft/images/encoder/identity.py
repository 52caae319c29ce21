"""Which encoder a model version was trained with, and how its files are found again."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from evidraft.errors import EncoderError
from evidraft.images.encoder.layout import DESCRIPTIONS, OPEN_CLIP, OPEN_CLIP_WEIGHTS, WEIGHTS, Checkpoint
from evidraft.images.pixels import file_digest

TUNED = "tuned-"  # begins the name of a network that was tuned on the archive, which is that of its folder


@dataclass(frozen=True)
class EncoderId:
    """A Hugging Face name with its commit, or a folder with the digest of its weights.

    Any part of the checkpoint follows, as in "3f9a:vision_tower", since features are cached by the revision.
    """

    name: str
    revision: str
    side: int = 0  # of a lens, whose patches are kept; any other encoder is shown pictures of its own size

    @property
    def key(self) -> str:
        """Two encoders with one key make the same of a picture."""
        return f"{self.revision}@{self.side}" if self.side else self.revision

    def within(self, folder: Path) -> EncoderId:
        """A tuned network moves with its workspace, so a model version does not record where that is."""
        is_tuned = self.side and self.name.startswith(TUNED) and "/" not in self.name
        return replace(self, name=str(folder.absolute() / self.name)) if is_tuned else self

    @classmethod
    def from_name(cls, name: str) -> EncoderId:
        if Path(name).is_dir():
            found = Checkpoint.from_folder(Path(name).resolve())
            name, state = str(found.folder), _digest(found)
        else:
            found = _snapshot(name, None, None)
            state = found.folder.name
        return cls(name, f"{state}:{found.part}" if found.part else state)

    def checkpoint(self) -> Checkpoint:
        state, _, part = self.revision.partition(":")
        if not Path(self.name).is_absolute():
            return _snapshot(self.name, state, part)
        found = Checkpoint(Path(self.name), part)
        if _digest(found) != state:
            raise EncoderError(f"the encoder in {self.name} has changed since training: restore it or train again")
        return found


def _digest(checkpoint: Checkpoint) -> str:
    folder = checkpoint.folder
    files = checkpoint.weights() if checkpoint.part else sorted(folder.glob("*.safetensors"))
    if not any(map(Path.exists, files)):
        raise EncoderError(f"{folder} holds no encoder weights in safetensors format")
    if lacking := checkpoint.lacking():
        raise EncoderError(f"the encoder in {folder} lacks {', '.join(lacking)}")
    return hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()


def _snapshot(name: str, commit: str | None, part: str | None) -> Checkpoint:
    """The model in the Hugging Face cache. The network is touched only for files that are not there yet."""
    from huggingface_hub import snapshot_download

    def seen(folder: str) -> Checkpoint:
        return Checkpoint.from_folder(Path(folder)) if part is None else Checkpoint(Path(folder), part)

    def fetched(revision: str | None, *files: str) -> Checkpoint:
        try:
            folder = snapshot_download(name, revision=revision, allow_patterns=[*DESCRIPTIONS, *files])
        except Exception as error:  # the hub client raises its own errors, the HTTP library's and the system's
            cause = str(error).partition("\n")[0]
            raise EncoderError(f"the encoder {name} is not a folder and cannot be downloaded: {cause}") from None
        return seen(folder)

    with suppress(OSError, ValueError):  # it is not in the cache
        found = seen(snapshot_download(name, revision=commit, ignore_patterns="*", local_files_only=True))
        if not found.lacking():
            return found
    found = fetched(commit, *[WEIGHTS] * (part != OPEN_CLIP))
    choices = [[file] for file in OPEN_CLIP_WEIGHTS] if found.part == OPEN_CLIP else [[p.name for p in found.weights()]]
    for files in choices:
        found = fetched(found.folder.name, *files) if found.lacking() else found
    if lacking := found.lacking():
        raise EncoderError(f"the encoder {name} lacks {', '.join(lacking)}, which cannot be downloaded")
    return found
