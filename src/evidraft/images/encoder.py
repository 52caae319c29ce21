"""The frozen pretrained encoder that turns pictures into features."""

import hashlib
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from evidraft.device import best_device, fastest_precision, tuned_for_inference
from evidraft.errors import EncoderError
from evidraft.images.pixels import file_digest

GRID = 4  # patches are averaged down to GRID x GRID image tokens
BATCH = 8


class Features(NamedTuple):
    """What the encoder makes of one view."""

    summary: Tensor  # [width] the last layer, pooled
    texture: Tensor  # [width] two middle layers, pooled; these tell kinds of image apart far better than the last
    grid: Tensor  # [GRID * GRID, width]


@dataclass(frozen=True)
class EncoderId:
    """A Hugging Face name with its commit, or a folder with the digest of its weights."""

    name: str
    revision: str

    @classmethod
    def from_name(cls, name: str) -> "EncoderId":
        if Path(name).is_dir():
            return cls(str(Path(name).resolve()), _weights_digest(Path(name)))
        return cls(name, _snapshot(name, None).name)

    def folder(self) -> Path:
        if not Path(self.name).is_absolute():
            return _snapshot(self.name, self.revision)
        if _weights_digest(Path(self.name)) != self.revision:
            raise EncoderError(f"the encoder in {self.name} has changed since training: restore it or train again")
        return Path(self.name)


class Encoder:
    """Loads its weights on first use, so that work on cached features never pays for them."""

    def __init__(self, identity: EncoderId) -> None:
        self.identity = identity
        self._device = best_device()
        self._precision = fastest_precision(self._device)
        self._lock = threading.Lock()  # several threads resize, and the first of them loads

    def resize(self, picture: Image.Image) -> Tensor:
        """[3, side, side] bytes. The whole picture is kept: the usual centre crop would cut off lung bases."""
        with self._lock:
            side = self._loaded.side
        small = picture.resize((side, side), Image.Resampling.BICUBIC).convert("RGB")
        return torch.from_numpy(np.array(small)).permute(2, 0, 1)

    @torch.no_grad()
    def encode(self, resized: Sequence[Tensor]) -> list[Features]:
        return [view for batch in torch.stack(list(resized)).split(BATCH) for view in self._encode(batch)]

    def _encode(self, batch: Tensor) -> list[Features]:
        loaded = self._loaded
        pixels = ((batch / 255 - loaded.mean) / loaded.std).to(self._device, self._precision)
        output = loaded.network(pixel_values=pixels, output_hidden_states=True)
        layers, last = output.hidden_states, _patches(output.last_hidden_state)
        texture = [_patches(layers[(len(layers) - 1) * quarters // 4]).mean((2, 3)) for quarters in (2, 3)]
        summary = [last.mean((2, 3))]
        if getattr(output, "pooler_output", None) is not None:
            summary.append(output.pooler_output.flatten(1).float())
        grid = adaptive_avg_pool2d(last, GRID).flatten(2).mT
        parts = (part.to("cpu", torch.bfloat16) for part in (torch.cat(summary, 1), torch.cat(texture, 1), grid))
        return [
            Features(*(part.clone(memory_format=torch.contiguous_format) for part in view))
            for view in zip(*parts, strict=True)
        ]

    @cached_property
    def _loaded(self) -> "_Loaded":
        import transformers  # takes seconds

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = self.identity.folder()
        try:
            config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
            if config.model_type == "timm_wrapper":
                given = config.pretrained_cfg
                processor = {"image_mean": given["mean"], "image_std": given["std"], "size": given["input_size"][-1]}
            else:
                processor = transformers.image_processing_base.ImageProcessingMixin.get_image_processor_dict(folder)[0]
            config = getattr(config, "vision_config", config)  # an image-text model lends its image tower
            network, report = transformers.AutoModel.from_pretrained(
                folder, config=config, dtype=self._precision, use_safetensors=True, output_loading_info=True
            )
            mean, std = (torch.tensor(processor[key]).view(-1, 1, 1) for key in ("image_mean", "image_std"))
            side = _side(processor)
        except ImportError:
            raise EncoderError(f"{self.identity.name} needs timm: install evidraft with the extra 'timm'") from None
        except (OSError, ValueError, KeyError) as error:
            cause = str(error).splitlines()[0]
            raise EncoderError(f"{self.identity.name} is not an image encoder that can be loaded: {cause}") from None
        if any("pooler" in key for key in report["missing_keys"]):
            network.pooler = None  # a classifier's checkpoint has none, and a random one would differ on each load
        return _Loaded(tuned_for_inference(network.to(self._device)), side, mean, std)


class _Loaded(NamedTuple):
    network: torch.nn.Module
    side: int
    mean: Tensor
    std: Tensor


def _side(processor: dict[str, Any]) -> int:
    size = processor.get("crop_size") or processor["size"]
    return size if isinstance(size, int) else min(filter(None, size.values()))


def _patches(layer: Tensor) -> Tensor:
    """[batch, width, side, side], from a convolutional map or from tokens that start with class and register tokens."""
    if layer.ndim == 4:
        return layer.float()
    side = math.isqrt(layer.shape[1])
    return layer[:, -side * side :].float().mT.unflatten(2, (side, side))


def _weights_digest(folder: Path) -> str:
    digests = [file_digest(path) for path in sorted(folder.glob("*.safetensors"))]
    if not digests:
        raise EncoderError(f"{folder} holds no encoder weights in safetensors format")
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def _snapshot(name: str, revision: str | None) -> Path:
    """The model's folder in the Hugging Face cache. The network is touched only when it is not there yet."""
    from huggingface_hub import snapshot_download

    cause = "it has no weights in safetensors format"
    for offline in (True, False):
        try:
            wanted = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=wanted, local_files_only=offline))
        except Exception as error:  # the hub client raises its own errors, the HTTP library's and the system's
            cause = str(error).partition("\n")[0]
            continue
        described = name.startswith("timm/") or (folder / "preprocessor_config.json").exists()  # timm's is in config
        if any(folder.glob("*.safetensors")) and described:
            return folder
    raise EncoderError(f"the encoder {name} is not a folder and cannot be downloaded: {cause}")
