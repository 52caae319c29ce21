"""Where tensors are computed."""

from functools import partial

import torch
from torch import Tensor, nn

# torch's default for float32 products, MKL, leaves AVX-512 unused on AMD processors.
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def tuned_for_inference(network: nn.Module) -> nn.Module:
    """Sends float32 linear layers on x86 to oneDNN, by a private operation that halves their time."""
    if _ONEDNN:
        for layer in network.modules():
            if type(layer) is nn.Linear and layer.weight.is_cpu and layer.weight.dtype == torch.float32:
                layer.forward = partial(_onednn_linear, weight=layer.weight, bias=layer.bias)  # type: ignore[method-assign]
    return network.eval()


def _onednn_linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
