"""What lets one remedy serve each of torch's tracers.

A free size is a `SymInt` under `torch.export`, which dynamo's ONNX exporter uses too, and a tensor
under TorchScript. Arithmetic works on both, and a comparison in Python would freeze either.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ._frameworks import ops, torch

# `model.export` is in none of these. It traces every free axis as 1, which no remedy can mend.
DYNAMO, TORCHSCRIPT, PT2 = "torch/onnx_dynamo", "torch/onnx_legacy", "torch/torch_export"
ONNX, SYMBOLIC, ALL = [DYNAMO, TORCHSCRIPT], [DYNAMO, PT2], [DYNAMO, TORCHSCRIPT, PT2]
TENSORFLOW = ["tensorflow/litert", "tensorflow/onnx"]
OUR_DOMAIN = "conformance"  # Of the markers in `_control_flow.py`, which no written file holds.

Like = tuple[Sequence[Any], Any]  # A shape and a dtype.


def writes_onnx() -> bool:
    return bool(torch.onnx.is_in_onnx_export())


def is_torchscript() -> bool:
    return torch._C._get_tracing_state() is not None


def is_free(*sizes: Any) -> bool:
    return not all(isinstance(each, int | float | np.number | None) for each in sizes)


def tensor(x: Any, dtype: str | None = None) -> Any:
    return ops.convert_to_tensor(x, dtype)


def number(size: Any, dtype: Any = None) -> Any:
    """A size as a tensor that follows it."""
    dtype = dtype or torch.int64
    return size.to(dtype) if torch.is_tensor(size) else torch.scalar_tensor(size, dtype=dtype)


def larger(a: Any, b: Any) -> Any:
    """Of two sizes. It serves TensorFlow too, where a free size is a tensor."""
    if ops.is_tensor(a) or ops.is_tensor(b):
        return ops.maximum(a, b)
    return torch.sym_max(a, b) if is_free(a, b) else max(a, b)


def smaller(a: Any, b: Any) -> Any:
    if ops.is_tensor(a) or ops.is_tensor(b):
        return ops.minimum(a, b)
    return torch.sym_min(a, b) if is_free(a, b) else min(a, b)


def at(x: Any, index: Any, axis: int = 0) -> Any:
    """`x[index]`, for an index that is a tensor. torch would read its value."""
    if not writes_onnx():
        return x.index_select(axis, index.reshape(1)).select(axis, 0)
    shape = [size for place, size in enumerate(x.shape) if place != axis]
    return node("Gather", [x, index], [(shape, x.dtype)], axis=axis)[0]


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    """Inside, tensors are real and nothing is recorded."""
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)
    try:
        with torch.utils._python_dispatch._disable_current_modes():
            yield
    finally:
        torch._C._set_tracing_state(state)


def constant(values: Any, dtype: Any = None) -> Any:
    with untraced():
        return torch.as_tensor(np.array(values, order="C"), dtype=dtype)


def node(operator: str, inputs: Sequence[Any], like: Sequence[Like], **attributes: Any) -> Any:
    """The outputs of an ONNX node, which goes into the trace as it is. An input may be `None`."""
    inputs = [None if each is None else each.detach() for each in inputs]
    if is_torchscript():
        return _under_torchscript(operator, inputs, like, attributes)
    shapes, dtypes = [list(shape) for shape, _ in like], [dtype for _, dtype in like]
    version = 1 if "::" in operator else None
    return list(
        torch.onnx.ops.symbolic_multi_out(
            operator, inputs, attributes, dtypes=dtypes, shapes=shapes, version=version
        )
    )


def _under_torchscript(
    operator: str, inputs: list[Any], like: Sequence[Like], attributes: dict[str, Any]
) -> list[Any]:
    with untraced():  # The trace needs some values to go on with, and keeps none.
        blanks = [torch.zeros(list(map(int, shape)), dtype=dtype) for shape, dtype in like]
    suffixes = {int: "i", float: "f", str: "s"}
    typed = {
        f"{name}_{suffixes[type(value[0] if isinstance(value, list) else value)]}": value
        for name, value in attributes.items()
    }

    class Node(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *given: Any) -> Any:
            return tuple(blanks)

        @staticmethod
        def symbolic(graph: Any, *given: Any) -> Any:
            nothing, supply = graph.op("prim::Constant"), iter(given)
            nothing.setType(torch._C.OptionalType.ofTensor())
            values = [nothing if each is None else next(supply) for each in inputs]
            made = graph.op(operator, *values, outputs=len(like), **typed)
            made = made if isinstance(made, tuple) else (made,)
            for value, blank in zip(made, blanks, strict=True) if "::" in operator else ():
                kind = torch._C.TensorType.create_from_tensor(blank)
                value.setType(kind.with_sizes([None] * blank.ndim))
            return made

    return list(Node.apply(*(each for each in inputs if each is not None)))


def like(x: Any) -> Like:
    return x.shape, x.dtype
