"""Writes a part of a layer as ONNX's own operators, under torch's TorchScript exporter."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

# `model.export` traces every free axis as 1, which no rewrite can mend.
RUNNERS = ["torch/onnx_legacy"]


def is_one_of(layer: Any, *names: str) -> bool:
    """A subclass may compute something else, so it does not count."""
    return type(layer).__name__ in names and type(layer).__module__.startswith("keras.")


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    import torch

    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)
    try:
        yield
    finally:
        torch._C._set_tracing_state(state)


def as_onnx(compute: Callable[..., Any], write: Callable[..., Any], *tensors: Any) -> Any:
    """The trace gets its values from `compute`, and the file gets what `write(graph, ...)` adds."""
    import torch

    class Part(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *given: Any) -> Any:
            with untraced():
                return compute(*given)

        symbolic = staticmethod(write)

    # The tracer refuses an untraced result that needs a gradient, as it would behind any weight.
    return Part.apply(*(each.detach() for each in tensors))


def values_of(variable: Any) -> np.ndarray:
    import keras

    with untraced():
        return np.array(keras.ops.convert_to_numpy(variable))


def constant(graph: Any, values: Any) -> Any:
    import torch

    return graph.op("Constant", value_t=torch.as_tensor(np.ascontiguousarray(values)))


def channels_first(graph: Any, x: Any, layer: Any, rank: int, write: Callable[[Any], Any]) -> Any:
    """Applies `write` in ONNX's layout. `rank` is the number of spatial axes."""
    if layer.data_format == "channels_first":
        return write(x)
    x = graph.op("Transpose", x, perm_i=[0, rank + 1, *range(1, rank + 1)])
    return graph.op("Transpose", write(x), perm_i=[0, *range(2, rank + 2), 1])
