"""Ways to quantize a built layer. `axes` are those of its weight that share a scale.

The modes `gptq` and `awq` are left out, since they calibrate on a data set.
"""

from typing import Any

import keras


def unquantized(layer: Any, axes: Any) -> None:
    pass


def int8(layer: Any, axes: Any) -> None:
    layer.quantize("int8")


def int8_weight_only(layer: Any, axes: Any) -> None:
    layer.quantize(config=keras.quantizers.Int8QuantizationConfig(activation_quantizer=None))


def int8_custom(layer: Any, axes: Any) -> None:
    weights = keras.quantizers.AbsMaxQuantizer(axes, value_range=(-21, 21), epsilon=0.2)
    inputs = keras.quantizers.AbsMaxQuantizer(value_range=(-11, 11))
    layer.quantize("int8", config=keras.quantizers.Int8QuantizationConfig(weights, inputs))


def int8_policy(layer: Any, axes: Any) -> None:
    layer.dtype_policy = "int8_from_float32"


def int4(layer: Any, axes: Any) -> None:
    layer.quantize("int4")


def int4_blocks(layer: Any, axes: Any) -> None:
    layer.quantize(config=keras.quantizers.Int4QuantizationConfig(block_size=4))


def int4_per_channel(layer: Any, axes: Any) -> None:
    layer.quantize(config=keras.quantizers.Int4QuantizationConfig(block_size=-1))


def int4_custom(layer: Any, axes: Any) -> None:
    """A custom quantizer of int4 weights sees them as a matrix."""
    weights = keras.quantizers.AbsMaxQuantizer(axes[0], value_range=(-8, 7), epsilon=0.2)
    inputs = keras.quantizers.AbsMaxQuantizer()
    layer.quantize(config=keras.quantizers.Int4QuantizationConfig(weights, inputs, None))


def int4_policy(layer: Any, axes: Any) -> None:
    layer.dtype_policy = "int4/3_from_float32"


def float8(layer: Any, axes: Any) -> None:
    layer.quantize("float8")


def ternary(layer: Any, axes: Any) -> None:
    layer.quantize("ternary")


INTEGER_SCHEMES = (
    *(int8, int8_weight_only, int8_custom, int8_policy),
    *(int4, int4_blocks, int4_per_channel, int4_custom, int4_policy),
)
