"""Where in a checkpoint's files the image tower lies."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from evidraft.errors import EncoderError

CONFIG, INDEX, WEIGHTS = "config.json", "model.safetensors.index.json", "model.safetensors"
PREPROCESSOR, PROCESSOR = "preprocessor_config.json", "processor_config.json"
OPEN_CLIP_CONFIG = "open_clip_config.json"
OPEN_CLIP_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
DESCRIPTIONS = (CONFIG, INDEX, PREPROCESSOR, PROCESSOR, OPEN_CLIP_CONFIG)
OPEN_CLIP = "visual"  # the part that is open_clip's image tower

_PART = re.compile(r"(model\.)?vision_(tower|model)(?=\.)")


@dataclass(frozen=True)
class Checkpoint:
    """`part` begins the names of the tower's weights. It is empty where transformers finds them by itself."""

    folder: Path
    part: str

    @classmethod
    def from_folder(cls, folder: Path) -> Checkpoint:
        """Of a model that comes in both layouts, it is that of transformers."""
        names = _weight_files(folder)
        if not names:
            return cls(folder, OPEN_CLIP if (folder / OPEN_CLIP_CONFIG).exists() else "")
        config = cls(folder, "").read(CONFIG)
        return cls(folder, _part_among(names, config) if "vision_config" in config else "")

    def read(self, name: str) -> dict[str, Any]:
        """One of the `DESCRIPTIONS`; empty where there is no such file."""
        return _read_json(self.folder / name)

    def weights(self) -> list[Path]:
        """The files that hold the tower. Not all of them need to be there."""
        if self.part == OPEN_CLIP:
            files = [self.folder / name for name in OPEN_CLIP_WEIGHTS]
            return [next(filter(Path.exists, files), files[0])]
        own = {file for name, file in _weight_files(self.folder).items() if name.startswith(self.part)}
        return [self.folder / file for file in sorted(own) or [WEIGHTS]]

    def lacking(self) -> list[str]:
        """The files without which it cannot be loaded."""
        config = self.folder / (OPEN_CLIP_CONFIG if self.part == OPEN_CLIP else CONFIG)
        needed = [config, *self.weights()]
        if not (self.part == OPEN_CLIP or "pretrained_cfg" in self.read(CONFIG)):  # timm's config has the pixels' scale
            needed += [] if "image_processor" in self.read(PROCESSOR) else [self.folder / PREPROCESSOR]
        return [path.name for path in needed if not path.exists()]


def _part_among(names: Collection[str], config: dict[str, Any]) -> str:
    part = next((found[0] for found in map(_PART.match, names) if found), "")
    if part != "vision_model" or any(name.startswith("vision_model.vision_model.") for name in names):
        return part
    # The towers of CLIP's family drop this prefix once by themselves. A dual encoder's may be any network.
    is_dual = config.get("model_type") == "vision-text-dual-encoder"
    return part if is_dual and not config["vision_config"].get("model_type", "").endswith("_vision_model") else ""


def _weight_files(folder: Path) -> dict[str, str]:
    """By each weight's name, in the layout of transformers."""
    if not (folder / WEIGHTS).exists():
        return _read_json(folder / INDEX).get("weight_map", {})
    try:
        with safe_open(folder / WEIGHTS, "pt") as file:
            return dict.fromkeys(file.keys(), WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise EncoderError(f"{folder / WEIGHTS} cannot be read: {error}") from None


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (OSError, TypeError, ValueError) as error:
        raise EncoderError(f"{path} cannot be read: {error}") from None
