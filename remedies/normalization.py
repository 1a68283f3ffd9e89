"""Layer and RMS normalization as means, which need no constant shape."""

from typing import Any

import numpy as np

from conformance import Remedy

from ._torch_onnx import RUNNERS, is_one_of


def fits(layer: Any) -> bool:
    return is_one_of(layer, "LayerNormalization", "RMSNormalization")


def rewrite(layer: Any) -> None:
    from keras import ops

    is_rms = is_one_of(layer, "RMSNormalization")
    scale, offset = (layer.scale, None) if is_rms else (layer.gamma, layer.beta)
    centres = not (is_rms or layer.rms_scaling)

    def normalize(inputs: Any) -> Any:
        rank = len(inputs.shape)
        axes = sorted(int(axis) % rank for axis in np.atleast_1d(layer.axis))
        others = [axis for axis in range(rank) if axis not in axes]
        x = ops.cast(inputs, "float32")
        centred = x if is_rms else x - ops.mean(x, axes, keepdims=True)
        spread = ops.mean(ops.square(centred), axes, keepdims=True)
        y = (centred if centres else x) / ops.sqrt(spread + layer.epsilon)
        if scale is not None:
            y = y * ops.expand_dims(scale, others)
        if offset is not None and centres:
            y = y + ops.expand_dims(offset, others)
        return ops.cast(y, layer.compute_dtype)

    layer.call = normalize


REMEDY = Remedy(
    "normalization",
    "written as a mean and a variance",
    cures=["onnx-layer-norm-dynamic", "onnx-missing-torch-operators"],
    runners=RUNNERS,
    cases=["normalization/layer_normalization", "normalization/rms_normalization"],
    fits=fits,
    rewrite=rewrite,
)
