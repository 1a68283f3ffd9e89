"""Tensors made from sizes. Each gets the length of an input, which is `None` to Keras."""

from typing import Any

import numpy as np
from keras import ops

from ._inputs import NUMBERS, at_least, indices, positive, several, signed
from ._table import SIZES, Function, in_float32, op, table

DTYPES = {"dtype": [None, "int32", "float16"]}
SPACING = {"num": [5, 1], "endpoint": [True, False], "axis": [0, -1]}
_CONSTANT: dict[str, Any] = {"vacuous": True, "differentiable": False}
ends = several(positive("steps"), positive("steps"))


def length(x: Any) -> Any:
    return len(x) if isinstance(x, np.ndarray) else ops.shape(x)[0]


def sized(names: str, vary: dict[str, Any], how: Function) -> Any:
    return op(names, signed("steps"), vary, None, how, inside=True, **_CONSTANT)


def _range(f: Function, x: Any, form: str, dtype: str | None) -> Any:
    n = length(x)
    given = {"stop": (n,), "start": (2, n + 3), "step": (1, 3 * n, 2), "down": (n, -2, -1)}
    return f(*given[form], dtype=dtype)


OPS = table(
    sized("zeros ones", DTYPES, lambda f, x, dtype: f((length(x), 3), dtype=dtype)),
    sized(
        "full",
        DTYPES | {"fill_value": [2.0, [1.0, 2.0, 3.0]]},
        lambda f, x, **args: f((length(x), 3), **args),
    ),
    # These ops may return any values, so only their shape and dtype are checked.
    sized("empty", DTYPES, lambda f, x, dtype: f((length(x), 3), dtype=dtype)[:, :0]),
    op(
        "empty_like",
        signed(),
        NUMBERS | DTYPES,
        how=lambda f, x, dtype: f(x, dtype)[..., :0],
        **_CONSTANT,
    ),
    sized("arange", DTYPES | {"form": ["stop", "start", "step", "down"]}, _range),
    sized(
        "eye tri",
        DTYPES | {"M": [None, 4], "k": [0, 1, -2]},
        lambda f, x, **args: f(length(x), **args),
    ),
    sized("identity", DTYPES, lambda f, x, dtype: f(length(x), dtype=dtype)),
    sized("bartlett blackman hamming hanning", {}, lambda f, x: f(length(x))),
    sized("kaiser", {"beta": [5.0, 0.5]}, lambda f, x, beta: f(length(x), beta)),
    op("zeros_like ones_like", signed(), NUMBERS | DTYPES, **_CONSTANT),
    op("full_like", signed(), NUMBERS | {"fill_value": [3, -2]} | DTYPES, **_CONSTANT),
    op("linspace", ends, SPACING | DTYPES | {"retstep": [False, True]}, differentiable=in_float32),
    op("geomspace", ends, SPACING | DTYPES, differentiable=in_float32),
    op(
        "logspace",
        ends,
        SPACING | {"base": [10, 2.0]} | DTYPES,
        differentiable=in_float32,
    ),
    op("vander", signed(at_least(2)), NUMBERS | {"N": [3, None], "increasing": [False, True]}),
    op("size ndim", indices("batch", "steps", below=5), how=lambda f, x: x + f(x), inside=True),
    op("shape", indices("batch", "steps", below=5), how=lambda f, x: x + f(x)[1], inside=True),
    hard=SIZES,
)
