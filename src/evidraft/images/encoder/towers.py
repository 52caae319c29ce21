"""A checkpoint's image tower, built by transformers or by open_clip. No weight of it is ever left random."""

import pickle
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from evidraft.errors import EncoderError
from evidraft.images.encoder.layout import OPEN_CLIP_CONFIG, Checkpoint

_NEVER_READ = ("mask_token", "num_batches_tracked")  # they serve training alone
# The real text tower is not used, and BiomedCLIP's would be fetched from another repository.
_NO_TEXT = {"context_length": 1, "vocab_size": 1, "width": 1, "heads": 1, "layers": 1}


class Layers(NamedTuple):
    every: Sequence[Tensor]
    last: Tensor
    pooled: Tensor | None


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """Around loading or running a tower."""
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise EncoderError(f"{name} cannot be used as an image encoder: {cause}") from None


class TransformersTower(nn.Module):
    def __init__(self, checkpoint: Checkpoint, precision: torch.dtype) -> None:
        super().__init__()
        import transformers  # takes seconds

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
            processor = _processor(checkpoint.folder, config)
            config = getattr(config, "vision_config", config)  # an image-text model lends its image tower
            self.network, report = _pretrained(checkpoint, config, precision)
        except ImportError:
            raise ValueError("it needs timm, so install evidraft with the extra 'timm'") from None
        missing = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
        if missing and Checkpoint.from_folder(checkpoint.folder) != checkpoint:
            raise ValueError("an earlier evidraft left its weights random, so run `evidraft train` again")
        pooler = {name for name in self.network.state_dict() if name.startswith("pooler.")}
        if pooler and pooler <= set(report["missing_keys"]):  # a classifier's checkpoint has none
            self.network.pooler, missing = None, missing - pooler
        _refuse_missing(missing)
        self.mean, self.std = processor["image_mean"], processor["image_std"]
        # A language model's processor may give the size of a picture before it is cut into tiles.
        size = checkpoint.part and getattr(config, "image_size", None)
        self.side = _side(size or processor.get("crop_size") or processor["size"])

    def forward(self, pixels: Tensor) -> Layers:
        output = self.network(pixel_values=pixels, output_hidden_states=True)
        return Layers(output.hidden_states, output.last_hidden_state, getattr(output, "pooler_output", None))

    def attend_head_by_head(self) -> None:
        """Plain products, each small enough for the cache. Of 1,024 patches they take 40% of the fused time."""
        from transformers import AttentionInterface

        if self.network.config._attn_implementation == "sdpa":
            AttentionInterface.register("head_by_head", _head_by_head)
            self.network.set_attn_implementation("head_by_head")


def _head_by_head(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, scaling: float | None = None, **__: Any
) -> tuple[Tensor, None]:
    """[batch, tokens, heads, width] from [batch, heads, tokens, width]. No patch of a picture is masked."""
    heads = zip(*(own.flatten(0, 1) for own in (query * (scaling or query.shape[3] ** -0.5), key, value)), strict=True)
    attended = torch.stack([(q @ k.T).softmax(-1) @ v for q, k, v in heads])
    return attended.unflatten(0, query.shape[:2]).transpose(1, 2).contiguous(), None


class OpenClipTower(nn.Module):
    def __init__(self, checkpoint: Checkpoint, precision: torch.dtype) -> None:
        super().__init__()
        weights = _weights_of(checkpoint)
        try:
            import open_clip
        except ImportError:
            raise ValueError("it needs open_clip, so install evidraft with the extra 'open-clip'") from None
        config = checkpoint.read(OPEN_CLIP_CONFIG)
        model, processor = config["model_cfg"], config.get("preprocess_cfg", {})
        vision = model["vision_cfg"] | {"timm_model_pretrained": False}
        self.network = open_clip.CLIP(model["embed_dim"], vision, _NO_TEXT, model.get("quick_gelu", False)).visual
        wanted = self.network.state_dict()
        fitting = {name: own for name, own in weights.items() if name in wanted and own.shape == wanted[name].shape}
        _refuse_missing(wanted.keys() - fitting.keys())
        self.network.load_state_dict(fitting, strict=False)
        self.network.to(precision)
        self.mean = processor.get("mean", open_clip.OPENAI_DATASET_MEAN)
        self.std = processor.get("std", open_clip.OPENAI_DATASET_STD)
        self.side = _side(self.network.image_size)

    def forward(self, pixels: Tensor) -> Layers:
        output = self.network.forward_intermediates(pixels, normalize_intermediates=True)
        return Layers(output["image_intermediates"], output["image_intermediates"][-1], output["image_features"])


def _processor(folder: Path, config: Any) -> dict[str, Any]:
    from transformers.image_processing_base import ImageProcessingMixin

    if config.model_type != "timm_wrapper":
        return ImageProcessingMixin.get_image_processor_dict(folder)[0]
    given = config.pretrained_cfg
    return {"image_mean": given["mean"], "image_std": given["std"], "size": given["input_size"][-1]}


def _pretrained(checkpoint: Checkpoint, config: Any, precision: torch.dtype) -> tuple[Any, dict[str, Any]]:
    """The network, and what transformers says of its weights."""
    from transformers import MODEL_MAPPING, AutoModel

    options = {"config": config, "dtype": precision, "output_loading_info": True, "ignore_mismatched_sizes": True}
    if not checkpoint.part:
        return AutoModel.from_pretrained(checkpoint.folder, use_safetensors=True, trust_remote_code=False, **options)
    if type(config) not in MODEL_MAPPING:
        raise ValueError(f"transformers cannot build its tower, a {config.model_type}, alone")
    kind: Any = MODEL_MAPPING[type(config)]
    return kind.from_pretrained(None, state_dict=_weights_of(checkpoint), **options)


def _weights_of(checkpoint: Checkpoint) -> dict[str, Tensor]:
    """Only the tower's are read: a language model may be 60 times its size."""
    prefix, weights = f"{checkpoint.part}.", dict[str, Tensor]()
    for path in checkpoint.weights():
        weights |= _read_safetensors(path, prefix) if path.suffix == ".safetensors" else _read_torch(path, prefix)
    if any(weight.element_size() == 1 and weight.ndim > 1 for weight in weights.values()):
        raise ValueError("its image tower is quantised")
    return {name.removeprefix(prefix): weight for name, weight in weights.items()}


def _read_safetensors(path: Path, prefix: str) -> dict[str, Tensor]:
    with safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.offset_keys() if name.startswith(prefix)}


def _read_torch(path: Path, prefix: str) -> dict[str, Tensor]:
    try:
        stored = torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError, EOFError:
        raise ValueError(f"{path.name} is damaged, or holds more than tensors and so might run code") from None
    return {name: weight for name, weight in dict(stored).items() if name.startswith(prefix)}


def _refuse_missing(names: Collection[str]) -> None:
    if missing := sorted(name for name in names if not name.endswith(_NEVER_READ)):
        raise ValueError(f"it lacks {len(missing)} of its image tower's weights in their shape, such as {missing[0]}")


def _side(size: int | Sequence[int] | dict[str, int | None]) -> int:
    if isinstance(size, int):
        return size
    return min(filter(None, size.values() if isinstance(size, dict) else size))
