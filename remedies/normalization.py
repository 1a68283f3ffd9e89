"""Layer and RMS normalization, which TorchScript needs a constant shape for, or lacks."""

from typing import Any

from conformance import Remedy

from ._frameworks import torch
from ._trace import TORCHSCRIPT, is_torchscript


def _layer(original: Any, x: Any, shape: Any, *others: Any) -> Any:
    return original(x, list(map(int, shape)), *others) if is_torchscript() else NotImplemented


def _rms(original: Any, x: Any, shape: Any, scale: Any, epsilon: float) -> Any:
    if not is_torchscript():
        return NotImplemented
    y = x * torch.rsqrt((x * x).mean(list(range(-len(shape), 0)), keepdim=True) + epsilon)
    return y if scale is None else y * scale


REMEDY = Remedy(
    "normalization",
    "written over axes of a constant size",
    cures=["onnx-layer-norm-dynamic", "onnx-missing-torch-operators"],
    runners=[TORCHSCRIPT],
    cases=["normalization/layer_normalization", "normalization/rms_normalization"],
    replaces={"torch.nn.functional.layer_norm": _layer, "torch.nn.functional.rms_norm": _rms},
)
