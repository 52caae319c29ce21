"""Where tensors are computed."""

from functools import partial

import torch
from torch import Tensor, nn

# torch's default for float32 products, MKL, leaves AVX-512 unused on AMD processors.
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def image_device() -> torch.device:
    """For the image networks, which take nearly all the time. The others need float64, which Apple's MPS lacks."""
    return torch.device("mps") if torch.backends.mps.is_available() else best_device()


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def tuned_for_inference(network: nn.Module) -> nn.Module:
    """Folds each batch norm into its convolution, and sends float32 linear layers on x86 to oneDNN.

    That is by a private operation, which halves their time.
    """
    for block in network.eval().modules():
        convolution, norm = (getattr(block, name, None) for name in ("convolution", "normalization"))
        if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d:  # a layer of transformers' ResNet
            precision = convolution.weight.dtype
            folded = nn.utils.fuse_conv_bn_eval(convolution.float(), norm.float())
            block.convolution = folded.to(precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
            block.normalization = nn.Identity()
            if type(activation := getattr(block, "activation", None)) is nn.ReLU:
                activation.inplace = True
    if _ONEDNN:
        for layer in network.modules():
            if type(layer) is nn.Linear and layer.weight.is_cpu and layer.weight.dtype == torch.float32:
                layer.forward = partial(_onednn_linear, weight=layer.weight, bias=layer.bias)  # type: ignore[method-assign]
    return network


def is_attention_slow(device: torch.device) -> bool:
    """torch's fused attention multiplies bfloat16 at full speed only with Intel's AMX."""
    is_x86_bfloat16 = device.type == "cpu" and fastest_precision(device) == torch.bfloat16
    return is_x86_bfloat16 and not torch.cpu.get_capabilities().get("amx_bf16")


def _onednn_linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
