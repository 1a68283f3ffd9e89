"""Lets a free size be used as a number under `torch.export`. Keras refuses it, or freezes it."""

import contextlib
from collections.abc import Iterator
from typing import Any

from conformance import Remedy

from ._frameworks import keras, torch
from ._trace import SYMBOLIC, is_free, number, tensor

_SIZES = "made_of_sizes"


def _is_symbol(x: Any) -> bool:
    return isinstance(x, torch.SymInt | torch.SymFloat | torch.SymBool)


def _kind(given: Any) -> Any:
    kinds = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
    return kinds.get(given, given) if isinstance(given, type) else given


def _result_type(original: Any, *dtypes: Any) -> Any:
    plain = list(map(_kind, dtypes))
    is_same = all(a is b for a, b in zip(plain, dtypes, strict=True))
    return NotImplemented if is_same else original(*plain)


def _convert(original: Any, x: Any, dtype: Any = None, *others: Any, **options: Any) -> Any:
    if _is_symbol(x):
        dtype = dtype or keras.backend.result_type(type(x))
        return _holding(number(x, getattr(torch, keras.backend.standardize_dtype(dtype))), x)
    if isinstance(x, list | tuple) and any(map(_is_symbol, keras.tree.flatten(x))):
        items = [keras.ops.convert_to_tensor(each, dtype) for each in x]
        kind = keras.backend.result_type(*(each.dtype for each in items))
        return _holding(torch.stack([keras.ops.cast(each, dtype or kind) for each in items]), x)
    return NotImplemented


def _holding(x: Any, sizes: Any) -> Any:
    """Notes the sizes that a tensor was made of. torch could only read them as unknown numbers."""
    flat = [size for each in keras.tree.flatten(sizes) for size in getattr(each, _SIZES, [each])]
    if all(isinstance(each, int | torch.SymInt) for each in flat) and not x.is_floating_point():
        setattr(x, _SIZES, flat)
    return x


def _keeping_sizes(original: Any, x: Any, *args: Any, **options: Any) -> Any:
    """For a function whose result, if it is a vector, holds the numbers of `x` in their order."""
    y = original(x, *args, **options)
    return _holding(y, x) if torch.is_tensor(y) and y is not x and y.ndim < 2 else y


def _tile(original: Any, x: Any, repeats: Any) -> Any:
    if torch.is_tensor(repeats):
        repeats = getattr(repeats, _SIZES, None) or repeats.reshape(-1).long().tolist()
    x, counts = tensor(x), keras.tree.flatten(repeats)
    if not is_free(*counts):
        return original(x, counts)
    return x.repeat([1] * (x.ndim - len(counts)) + counts)


def _full(original: Any, shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    if not is_free(fill_value):
        return NotImplemented
    return tensor(fill_value, dtype or keras.config.floatx()).expand(shape)


def _take_along(original: Any, x: Any, indices: Any, dim: int | None = None) -> Any:
    """torch's own freezes every size, and does not broadcast in ONNX."""
    if dim is None:
        return x.reshape(-1).gather(0, indices.reshape(-1))
    common = list(
        torch.broadcast_shapes(x.narrow(dim, 0, 1).shape, indices.narrow(dim, 0, 1).shape)
    )
    x, indices = (
        each.expand([*common[:dim], each.shape[dim], *common[dim:][1:]]) for each in (x, indices)
    )
    return x.gather(dim % x.ndim, indices)


def _to(original: Any, x: Any, *args: Any, **options: Any) -> Any:
    """Keras converts every operand of every op, and a trace would spend most of its time so."""
    same = (x.dtype, x.device, x.device.type)
    return x if all(each in same for each in (*args, *options.values())) else NotImplemented


@contextlib.contextmanager
def _any_size() -> Iterator[None]:
    from conformance.worker.replacing import replaced

    keeping = ("core.convert_to_tensor", "numpy.concatenate", "numpy.expand_dims", "numpy.stack")
    # These change nothing in the file, and so stand apart from those that are reported.
    helpers = {f"backend.{name}": _keeping_sizes for name in keeping} | {"torch.Tensor.to": _to}
    # By default torch assumes that no size is 1, and the program then refuses one that is.
    with torch.fx.experimental._config.patch(backed_size_oblivious=True), replaced(helpers):
        yield


REMEDY = Remedy(
    "sizes",
    "a free size used as a number stays free",
    cures=["torch-symbolic-size-as-value", "torch-arange-symbolic-size", "export-ops-freeze-sizes"],
    runners=SYMBOLIC,
    cases=["models/shape_as_value"],
    during=_any_size,
    replaces={
        "backend.core.convert_to_tensor": _convert,
        "backend.numpy.tile": _tile,
        "backend.numpy.full": _full,
        "torch.take_along_dim": _take_along,
        "keras.src.backend.common.dtypes.result_type": _result_type,
    },
)
