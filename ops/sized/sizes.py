"""Each op gets `n`, the size of the axis `count`. In an export that is a symbol or a tensor.

The ops that make a tensor from a size alone, such as `arange`, get one in `ops/creation.py`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from keras import ops

from conformance import Dim, Tensor
from conformance.cases.grid import Grid
from conformance.layers.image._resampling import resize

from .._inputs import at_least, indices, positive, signed
from .._table import Function, op, table
from ..creation import length

SHORT = Dim("count", min=2, max=6)
ROWS = signed.tensor("batch", 6)
SEVERAL = at_least(2, "count")
STEPS = signed.tensor("batch", SEVERAL, 4)
SCORES = signed.tensor("batch", SEVERAL)
PICTURES = positive.tensor("batch", at_least(2, "height"), at_least(2, "width"), 3)


def sized(
    names: str,
    x: Tensor | list[Tensor],
    call: Function,
    twin: Function | None = None,
    count: Dim = Dim("count"),  # noqa: B008
) -> list[Grid]:
    """`call` gets the op, `n` and the tensors. If none has the axis, one more input brings it."""
    given = x if isinstance(x, list) else [x]
    taken = len(given)
    if SEVERAL not in given[-1].axes:
        given = [*given, indices("batch", count, below=5)]

    def how(f: Function, *tensors: Any) -> Any:
        last = tensors[-1]
        shape = last.shape if isinstance(last, np.ndarray) else ops.shape(last)
        return call(f, shape[1], *tensors[:taken])

    grids = op(names, given, twin=twin, how=how, inside=True, differentiable=False)
    return [replace(grid, illegal=lambda variant: bool(variant)) for grid in grids]


def _cut(x: np.ndarray, starts: Any, shape: Any) -> np.ndarray:
    return x[tuple(slice(a, a + n) for a, n in zip(starts, shape, strict=True))]


def _written(x: np.ndarray, starts: Any, new: np.ndarray) -> np.ndarray:
    _cut(x, starts, new.shape)[...] = new
    return x


def _added(places: np.ndarray, new: np.ndarray, shape: Any) -> np.ndarray:
    total = np.zeros(shape)
    np.add.at(total, tuple(places.T), new)
    return total


def _repeated(lower: int, upper: int, body: Function, x: np.ndarray) -> np.ndarray:
    for index in range(lower, upper):
        x = body(index, x)
    return x


def _cropped(x: np.ndarray, top: int, left: int, target_height: int, target_width: int) -> Any:
    return x[:, top : top + target_height, left : left + target_width]


OPS = table(
    sized("reshape", STEPS, lambda f, n, x: f(x, (length(x), n * 2, 2))),
    sized("broadcast_to", signed.tensor("batch", 1, 4), lambda f, n, x: f(x, (length(x), n, 4))),
    sized("tile", ROWS, lambda f, n, x: f(x, (1, n))),
    sized("repeat", ROWS, lambda f, n, x: f(x, n, 1)),
    sized("pad", ROWS, lambda f, n, x: f(x, ((0, 0), (1, n)))),
    sized("roll", ROWS, lambda f, n, x: f(x, n, 1)),
    sized("tril triu", signed.tensor("batch", 7, 8), lambda f, n, x: f(x, n - 2), count=SHORT),
    sized("get_item", STEPS, lambda f, n, x: f(x, (slice(None), slice(n // 2))), lambda x, k: x[k]),
    sized("slice", STEPS, lambda f, n, x: f(x, (0, 1, 0), (length(x), n - 1, 4)), _cut),
    sized(
        "slice_update",
        [ROWS, signed.tensor("batch", 1)],
        lambda f, n, x, new: f(x, (0, n - 1), new),
        _written,
        SHORT,
    ),
    sized(
        "scatter",
        [Tensor(2, 1, dtype="int32", values=lambda rng, shape: np.array([[1], [0]])), Tensor(2, 4)],
        lambda f, n, places, new: f(places, new, (n + 1, 4)),
        _added,
    ),
    sized(
        "segment_sum",
        [ROWS, indices("batch", below=2)],
        lambda f, n, x, ids: f(x, ids, n + 1),
        lambda x, ids, count: _added(ids[:, None], x, (count, 6)),
    ),
    sized(
        "one_hot",
        indices("batch", 6, below=3),
        lambda f, n, x: f(x, n + 2),
        lambda x, classes: np.eye(classes)[x],
    ),
    sized("top_k", SCORES, lambda f, n, x: f(x, n - 1)[0], lambda x, k: [-np.sort(-x)[:, :k]]),
    sized(
        "linspace", [signed.tensor("batch")] * 2, lambda f, n, start, stop: f(start, stop, n + 1)
    ),
    sized(
        "resize",
        PICTURES,
        lambda f, n, x: f(x, (n + 1, 2 * n)),
        lambda x, size: resize(x, size, "bilinear", False),
    ),
    sized(
        "crop_images",
        positive.tensor("batch", SEVERAL, 8, 3),
        lambda f, n, x: f(x, 1, 2, target_height=n - 1, target_width=5),
        _cropped,
    ),
    sized("fori_loop", ROWS, lambda f, n, x: f(0, n, lambda i, v: v * 0.5 + 1, x), _repeated),
    # Here the size is a number to compute with.
    sized("add multiply divide minimum", ROWS, lambda f, n, x: f(x, n)),
    sized("mod floor_divide", indices("batch", 6, below=40), lambda f, n, x: f(x, n + 1)),
    sized("sqrt", ROWS, lambda f, n, x: x / f(n)),
    sized("cast", ROWS, lambda f, n, x: x * f(n, "float32"), lambda n, dtype: float(n)),
)
