"""LoRA on convolutions, which have no quantized mode."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from ._lora import RANK, adapt, change
from ._reloads import COPIES, FILES, model_of

_SIZES, _WINDOW, _FILTERS = (5, 4, 3), (3, 2, 2), 5


def with_lora(x: Any, kernel: Any, bias: Any, a: Any, b: Any, rank: int, **args: Any) -> Any:
    cls = getattr(keras.layers, f"Conv{rank}D")
    layer = cls(len(bias), kernel.shape[:rank], use_bias=args["use_bias"])
    layer.build(x.shape)
    layer.set_weights([kernel, bias] if args["use_bias"] else [kernel])
    if args["lora"] == "untrained":
        layer.enable_lora(len(b), args["lora_alpha"])
    else:
        adapt(layer, a, b, args["lora_alpha"])
    model = args["copy"](model_of(layer, x))
    return [model(x), sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)]


def _formula(x: Any, kernel: Any, bias: Any, a: Any, b: Any, rank: int, **args: Any) -> Any:
    """The output, and the count of the numbers that training may change."""
    kernel = kernel + change(args["lora"], a, b, args["lora_alpha"])
    windows = np.lib.stride_tricks.sliding_window_view(
        x, kernel.shape[:rank], tuple(range(1, rank + 1))
    )
    y = np.tensordot(windows, np.moveaxis(kernel, -2, 0), rank + 1)
    return [y + args["use_bias"] * bias, a.size + b.size + args["use_bias"] * bias.size]


CASES = Table(
    [
        routine(
            with_lora,
            "convolution_lora",
            {
                "x": lambda rank: Tensor(2, *_SIZES[:rank], 3),
                "kernel": lambda rank: Tensor(*_WINDOW[:rank], 3, _FILTERS),
                "bias": Tensor(_FILTERS),
                "a": lambda rank: Tensor(*_WINDOW[:rank], 3, RANK),
                "b": Tensor(RANK, _FILTERS),
            },
            vary={
                "rank": [2, 1, 3],
                "lora": ["after", "untrained"],
                "lora_alpha": [None, 3],
                "use_bias": [True, False],
                "copy": [*COPIES["copy"], *FILES["reload"]],
            },
            formula=_formula,
            about=lambda rank: [f"Conv{rank}D"],
            differentiable=False,
        )
    ]
)
