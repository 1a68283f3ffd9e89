"""Sparse tensors. An input is made from labels by `one_hot`, which needs no backend's own types."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from keras import ops

from conformance import Tensor, values
from conformance.cases.grid import Table

from .._table import Function, op
from ._calls import Call, call, calls
from ._inputs import dealt, numbers, positives

LABELS = dealt(3, 2, of=[0, 3, 1, 3, 2])
SHAPE = ("batch", 2, 4)


def _named(name: str) -> Function:
    return lambda *x, **args: getattr(ops, name)(*x, **args)


def _keras(f: Function, count: int) -> Function:
    """Each of the first `count` inputs is the labels of a sparse tensor of scaled ones."""
    return lambda scale, *x, **args: f(
        *[ops.multiply(ops.one_hot(v, 4, sparse=True), scale) for v in x[:count]],
        *x[count:],
        **args,
    )


def _numpy(f: Function, count: int) -> Function:
    return lambda scale, *x, **args: f(
        *[np.eye(4)[v] * scale for v in x[:count]], *x[count:], **args
    )


def sparse(
    names: str, form: str, *others: Tensor, twin: Function | None = None, **args: Any
) -> Iterator[Call]:
    labels = dealt(*SHAPE[:2], of=[0, 3, 1, 3, 2])
    count = 2 if form == "both" else 1
    x = [dealt(*SHAPE, of=[0.3, -0.7, 0.9, -0.2, 0.6], dtype="float32"), *[labels] * count, *others]
    for name in names.split():
        pair = _named(name), twin or getattr(np, name)
        f, g = map(_swapped, pair) if form == "second" else pair
        yield from call(name, form, x, _numpy(g, count), subject=_keras(f, count), **args)


def _swapped(f: Function) -> Function:
    return lambda x, y: f(y, x)


def _one_hot(x: np.ndarray, num_classes: int, axis: int, sparse: bool) -> np.ndarray:
    return np.moveaxis(x[..., None] == np.arange(num_classes), -1, axis) * 1.0


def _converted(f: Function, x: Any, **args: Any) -> Any:
    hot = np.eye(4)[x] if isinstance(x, np.ndarray) else ops.one_hot(x, 4, sparse=True)
    return f(hot, **args)


def _perhaps_dense(f: Function, x: Any, form: str, **args: Any) -> Any:
    y = f(x, **args)
    as_it_is = form == "sparse" or isinstance(x, np.ndarray)
    return y if as_it_is else ops.convert_to_tensor(y, sparse=False)


def _plain(variant: frozenset[str]) -> bool:
    return bool(variant)


_OWN: dict[str, Any] = {"illegal": _plain, "differentiable": False}
_SPARSE = {"sparse": [True], "num_classes": [4]}
_KEEPING = "abs negative square sin sinh tan tanh arcsin arcsinh arctan arctanh expm1 log1p"

CASES = Table(
    [
        calls(
            "sparse",
            sparse(f"{_KEEPING} copy sign ceil floor real conj", "alone"),
            sparse("exp cos arccos", "alone"),
            sparse("zeros_like ones_like", "alone", vacuous=True),
            sparse("sum mean", "alone"),
            sparse("sum mean", "axis", axis=1),
            sparse("sum mean", "keepdims", axis=(0, -1), keepdims=True),
            sparse("transpose", "axis", axes=(2, 0, 1)),
            sparse("expand_dims", "axis", axis=1),
            sparse(
                "reshape", "alone", twin=lambda x, newshape: x.reshape(newshape), newshape=(-1, 4)
            ),
            sparse("add subtract multiply maximum minimum", "both"),
            sparse("add subtract multiply maximum minimum", "first", numbers(*SHAPE)),
            sparse("add subtract multiply maximum minimum", "second", numbers(*SHAPE)),
            sparse("multiply", "stretched", numbers(4)),
            sparse("divide true_divide", "first", positives(*SHAPE)),
            sparse("matmul", "first", numbers("batch", 4, 5)),
            sparse("matmul", "second", numbers("batch", 5, 2)),
        ),
        *op("one_hot", LABELS, _SPARSE | {"axis": [-1, 0, 1]}, _one_hot, **_OWN),
        *op(
            "multi_hot",
            dealt(3, 4, of=[0, 3, 1, 3, 2]),
            _SPARSE,
            lambda x, num_classes, sparse: np.eye(num_classes)[x].max(1),
            **_OWN,
        ),
        *op(
            "bincount",
            Tensor(9, dtype="int32", values=values.one_of([0, 3, 5])),
            {"sparse": [True], "minlength": [0, 8], "form": ["sparse", "densified"]},
            lambda x, sparse, minlength: np.bincount(x, minlength=minlength),
            _perhaps_dense,
            **_OWN,
        ),
        *op(
            "convert_to_tensor",
            LABELS,
            {"sparse": [None, True, False], "ragged": [None, False]},
            lambda x, **_: x,
            _converted,
            **_OWN,
        ),
    ]
)
