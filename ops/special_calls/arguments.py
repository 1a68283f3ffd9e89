"""The forms that an argument may take: left out, a scalar, a list, an array or a tensor."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy import special as sp

from conformance import Tensor, values
from conformance.cases.grid import Table

from .._table import Function, by_position, listed, op
from ._calls import Call, call, calls, eager_calls
from ._inputs import dealt, flags, given, numbers, positives

CUBE, MATRIX = numbers(3, 4, 6), numbers(4, 5)
WHOLE = numbers(4, 5, dtype="int32")
REDUCING = "sum mean max min var std prod ptp nansum nanmean nanmax nanmin nanprod nanvar nanmedian"


def as_array(value: Any) -> np.ndarray:
    array = np.array(value)
    return array.astype("float32" if array.dtype.kind == "f" else "int32")


def as_tensor(value: Any) -> Any:
    return ops.convert_to_tensor(as_array(value))


def as_variable(value: Any) -> Any:
    array = as_array(value)
    return keras.Variable(array, dtype=array.dtype.name, trainable=False)


MAKERS: dict[str, Function] = {
    "list": list,
    "array": as_array,
    "tensor": as_tensor,
    "variable": as_variable,
}


def in_forms(names: str, forms: str, *given: Any, **options: Any) -> Iterator[Call]:
    """The first argument takes each of these forms."""
    for form in forms.split():
        yield from call(names, form, *given, make=MAKERS[form], **options)


def _as_numpy_takes(f: Function, x: Any, axis: list[int]) -> Any:
    return f(x, axis=tuple(axis) if isinstance(x, np.ndarray) else axis)


def _block(x: np.ndarray, start_indices: Any, shape: Any) -> np.ndarray:
    return x[tuple(slice(a, a + n) for a, n in zip(start_indices, shape, strict=True))]


def _written(x: np.ndarray, start_indices: Any, updates: np.ndarray) -> np.ndarray:
    _block(x, start_indices, updates.shape)[...] = updates
    return x


def _updated(x: np.ndarray, indices: Any, updates: np.ndarray) -> np.ndarray:
    x[tuple(np.transpose(indices))] = updates
    return x


def _between(f: Function, x: Any, new: Any, **args: Any) -> Any:
    return f(x, *args.values(), new)


def _nll(target: np.ndarray, output: np.ndarray, from_logits: bool) -> np.ndarray:
    picked = target.reshape(*output.shape[:-1], 1)
    return -np.take_along_axis(sp.log_softmax(output, -1), picked, -1)[..., 0]


def _standard(x: np.ndarray, gamma: Any = 1, beta: Any = 0) -> np.ndarray:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-7) * gamma + beta


def _by_batch(x: Any, mean: Any, variance: Any, axis: int, offset: Any = 0, scale: Any = 1) -> Any:
    return (x - mean) / np.sqrt(variance + 1e-3) * scale + offset


def constant(names: str, form: str, *values: Any, **args: Any) -> list[Call]:
    """An op that gets no tensor."""
    return call(names, form, MATRIX, how=lambda f, x, **a: f(*values, **a), vacuous=True, **args)


def _shared(arrays: str) -> Iterator[Iterator[Call]]:
    """Arguments that are documented as arrays or tensors. A variable holds data, and no sizes."""
    sizes = arrays.removesuffix(" variable")
    yield in_forms("split", sizes, CUBE, indices_or_sections=[1, 3], axis=-1)
    yield in_forms("hsplit vsplit dsplit", sizes, CUBE, indices_or_sections=[1, 2])
    yield in_forms("take", arrays, CUBE, indices=[2, 0, -1], axis=1)
    yield in_forms("repeat", sizes, CUBE, repeats=[2, 0, 1], axis=0)
    yield in_forms("tile", sizes, MATRIX, how=by_position, repeats=[2, 3])
    yield in_forms("quantile", arrays, CUBE, q=[0.1414, 0.8862], axis=(1,))
    yield in_forms("digitize", arrays, CUBE, bins=[-1.0, 0.2, 1.5])
    yield in_forms("slice", sizes, CUBE, _block, start_indices=[1, 0, 2], shape=(2, 3, 3))
    yield in_forms(
        "slice_update", sizes, [MATRIX, numbers(2, 3)], _written, _between, start_indices=[1, 2]
    )
    yield in_forms(
        "scatter_update", arrays, [MATRIX, numbers(2)], _updated, _between, indices=[[1, 2], [3, 0]]
    )
    yield in_forms("pad", arrays, MATRIX, constant_values=2.5, pad_width=((1, 0), (2, 1)))
    yield in_forms("full_like", arrays, MATRIX, fill_value=2.5, vacuous=True)


def _plain(variant: frozenset[str]) -> bool:
    return bool(variant)


def _attended(query: np.ndarray, flash_attention: bool) -> np.ndarray:
    scores = np.einsum("btnh,bsnh->bnts", query, query) / np.sqrt(query.shape[-1])
    return np.einsum("bnts,bsnh->btnh", sp.softmax(scores, -1), query)


def _in_order(f: Function, x: Any, sorted: bool) -> Any:
    """Keras does not say which order `sorted=False` gives."""
    return f(x) if isinstance(x, np.ndarray) else ops.sort(f(x, sorted=sorted))


_OWN: dict[str, Any] = {"illegal": _plain, "differentiable": False}
_STATISTICS: list[Tensor] = [CUBE, numbers(6), positives(6)]

CASES = Table(
    [
        calls(
            "axis_forms",
            call(REDUCING, "empty", MATRIX, axis=(), vacuous=True),
            call("all any count_nonzero average", "empty", WHOLE, axis=()),
            call(
                "sum mean max var median flip expand_dims",
                "list",
                CUBE,
                how=_as_numpy_takes,
                axis=[2, 0],
            ),
            call("all any", "list", flags(2, 12, 1), how=_as_numpy_takes, axis=[2, 0]),
            call("average", "tuple", CUBE, axis=(0, -1)),
            call(
                "average",
                "weights_along",
                [CUBE, positives(4)],
                how=lambda f, x, weights: f(x, axis=(-2,), weights=weights),
            ),
            call("max min", "initial", MATRIX, axis=(), initial=0.5),
            call("tensordot", "list", [CUBE, numbers(6, 3)], axes=[[0, 2], [1, 0]]),
        ),
        calls(
            "defaults",
            call("transpose flip cumsum sort squeeze diff", "left_out", numbers(3, 1, 4)),
            call("tril triu diagonal trace rot90 diagflat round", "left_out", MATRIX),
            call("linspace logspace geomspace", "left_out", [positives(2), positives(2)]),
            call("tensordot", "left_out", [CUBE, numbers(4, 6, 2)]),
            call("concatenate stack", "left_out", [MATRIX, MATRIX], how=listed),
            call("view", "left_out", MATRIX, np.copy),
            call("where", "left_out", flags(3, 4)),
            call("layer_normalization", "gamma_alone", [CUBE, positives(6)], _standard),
            call(
                "layer_normalization",
                "beta_alone",
                [CUBE, numbers(6)],
                _standard,
                lambda f, x, beta: f(x, beta=beta),
            ),
            call("batch_normalization", "left_out", _STATISTICS, _by_batch, axis=-1),
            call(
                "cross",
                "planar",
                [numbers(4, 2), numbers(4, 2)],
                lambda x, y: np.linalg.det(np.stack([x, y], 1)),
            ),
            call(
                "cross",
                "planar_first",
                [numbers(2, 4), numbers(3, 4)],
                lambda x, y, axis: np.cross(np.pad(x, ((0, 1), (0, 0))), y, axis=axis),
                axis=0,
            ),
            call(
                "sparse_categorical_crossentropy",
                "column",
                [dealt(4, 1, of=[0, 4, 2]), MATRIX],
                _nll,
                from_logits=True,
            ),
            call(
                "sparse_categorical_crossentropy",
                "one_sample",
                [given([2]), numbers(5)],
                _nll,
                from_logits=True,
            ),
        ),
        calls(
            "argument_forms",
            *_shared("array"),
            call("heaviside", "scalar", WHOLE, how=by_position, x2=0.25),
            call("isin", "scalar", WHOLE, how=by_position, x2=3),
            call("isin", "list", WHOLE, how=by_position, x2=[3, -5]),
            call("dot", "scalar", MATRIX, how=by_position, x2=2.5),
            call("left_shift right_shift", "scalar", WHOLE, how=by_position, x2=2),
            call("where", "scalar", [flags(4, 5), MATRIX], how=lambda f, c, x: f(c, 2.5, x)),
            call("where", "scalars", flags(4, 5), how=by_position, x1=2, x2=-1),
            call("linspace logspace", "scalar", positives(3), how=by_position, stop=2.5, num=4),
            call("reshape broadcast_to", "list", numbers(1, 6), how=by_position, shape=[1, 1, 6]),
            call("pad", "single", MATRIX, pad_width=(2,)),
            call("pad", "one_pair", MATRIX, pad_width=((1, 2),), mode="symmetric"),
            call("pad", "list", MATRIX, pad_width=[[0, 1], [2, 0]]),
            call("pad", "vector", numbers(5), pad_width=(2, 1), mode="reflect"),
            call("slice", "symbolic", [CUBE, given([1, 0, 2])], _block, shape=(2, 3, 3)),
            call("slice_update", "symbolic", [MATRIX, given([1, 2]), numbers(2, 3)], _written),
        ),
        eager_calls(
            "eager_forms",
            *_shared("array tensor variable"),
            call("sum mean", "list", [MATRIX, MATRIX], how=listed, axis=0),
            call("where", "left_out", flags(3, 4), how=lambda f, x: (f(x)[0], f(x)[1])),
            call("array", "list", [MATRIX, MATRIX], how=listed),
            call("convert_to_numpy", "list", [MATRIX, MATRIX], np.array, listed),
            call(
                "convert_to_numpy",
                "bfloat16",
                WHOLE,
                np.copy,
                subject=lambda x: ops.convert_to_numpy(ops.cast(x, "bfloat16")),
            ),
            constant("zeros ones", "scalar", 3),
            constant("zeros ones", "list", [2, 3]),
            constant("full", "scalar", 3, 2.5),
            constant(
                "eye identity", "bfloat16", 3, twin=lambda n, dtype: np.eye(n), dtype="bfloat16"
            ),
            constant("eye tri", "left_out", 3),
            constant("arange", "fractions", 0.5, 2.0, 0.25),
            constant("linspace logspace geomspace", "scalars", 0.5, 2.0, num=4),
            constant("linspace logspace geomspace", "open", 0.5, 2.0, num=4, endpoint=False),
            constant("linspace", "step", 0.5, 2.0, num=4, retstep=True),
            constant("linspace", "open_step", 0.5, 2.0, num=4, endpoint=False, retstep=True),
            constant("logspace", "base", 0.5, 2.0, num=4, base=2.0),
            constant("geomspace", "negative", -0.5, -8.0, num=4),
        ),
        *op(
            "isin",
            [dealt(2, 4, of=range(8)), given([6, -1, 3, 0])],
            {"assume_unique": [True], "invert": [False, True]},
            **_OWN,
        ),
        *op(
            "unique",
            Tensor(3, 4, values=values.integers(-9, 9)),
            {"sorted": [False]},
            how=_in_order,
            exact=True,
            **_OWN,
        ),
        *op(
            "unstack",
            Tensor("batch", 4),
            {"num": [4], "axis": [1]},
            lambda x, num, axis: list(x.T),
            **_OWN,
        ),
        *op(
            "dot_product_attention",
            numbers(2, 3, 2, 4),
            {"flash_attention": [False]},
            lambda x, key, value, flash_attention: _attended(x, flash_attention),
            lambda f, x, **args: f(x, x, x, **args),
            **_OWN,
        ),
    ]
)
