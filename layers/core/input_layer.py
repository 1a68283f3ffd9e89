"""The entry of an inner model, stated in each of its forms."""

from typing import Any

import keras
from keras import KerasTensor, layers, ops

from conformance import Tensor, case, values


def inputs(form: str, dtype: str | None) -> Tensor:
    batch = 2 if form == "batch_size" else "batch"
    return Tensor(batch, "steps", 4, dtype=dtype or "float32", values=values.integers(-9, 9))


@case(
    x=inputs,
    vary={
        "form": ["shape", "batch_shape", "batch_size", "input_tensor"],
        "dtype": [None, "int32"],
        "optional": [False, True],
    },
    # An input layer has no dtype policy.
    illegal=lambda variant: any("float16" in name for name in variant),
    formula=lambda x: x[:, :, ::-1],
)
def input_layer(x: KerasTensor, form: str, **args: Any) -> KerasTensor:
    forms: dict[str, dict[str, Any]] = {
        "shape": {"shape": (None, 4)},
        "batch_shape": {"batch_shape": (None, None, 4)},
        "batch_size": {"shape": (None, 4), "batch_size": 2},
        "input_tensor": {"input_tensor": KerasTensor((None, None, 4), x.dtype)},
    }
    entry = layers.InputLayer(**forms[form], **args).output
    return keras.Model(entry, ops.flip(entry, axis=2))(x)
