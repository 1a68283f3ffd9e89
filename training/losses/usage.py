"""Every loss with its defaults, by its name, in 16 bits, and in a model."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from conformance import Lazy
from conformance.cases.grid import Grid, Table, routine
from conformance.layers._routines import COPIES, functions

from ._formulas import reduced
from ._inputs import sizes
from ._table import LOSSES, with_changed_arguments

_SHORT_NAMES = {
    "bce": "BinaryCrossentropy",
    "kld": "KLDivergence",
    "mae": "MeanAbsoluteError",
    "mape": "MeanAbsolutePercentageError",
    "mse": "MeanSquaredError",
    "msle": "MeanSquaredLogarithmicError",
}
_CLASS_OF = {
    **{cls: cls for cls in LOSSES},
    # This function has no default for `q`.
    **{row.function: cls for cls, row in LOSSES.items() if "q" not in row.vary},
    **_SHORT_NAMES,
    **{name.upper(): cls for name, cls in _SHORT_NAMES.items()},
}
# One class stands for all, which share the conversion of their inputs. `ctc` asks for tensors.
_ARRAYS_ONLY = {*LOSSES, "ctc"} - {"MeanSquaredError"}


def arrays(values: Any) -> Any:
    return values


def lists(values: Any) -> Any:
    return values.tolist()


def by_name(y_true: Any, y_pred: Any, loss: str, form: Any) -> Any:
    copy = keras.losses.deserialize(keras.losses.serialize(keras.losses.get(loss)))
    return copy(form(y_true), form(y_pred))


def _with_defaults(y_true: Any, y_pred: Any, loss: str) -> Any:
    values = LOSSES[_CLASS_OF[loss]].values(y_true, y_pred, {})
    return reduced(values, "mean" if loss in LOSSES else None)


def in_dtype(y_true: Any, y_pred: Any, loss: Any, copy: Any, name: str, dtype: str) -> Any:
    cls, args = loss
    made = copy(getattr(keras.losses, cls)(**args, reduction=None, name=name, dtype=dtype))
    values = made(y_true, y_pred)
    return {
        "values": values,
        "has_dtype": keras.ops.dtype(values) == made.dtype == dtype.removeprefix("mixed_"),
        "has_name": made.name == name,
    }


def _unreduced(y_true: Any, y_pred: Any, loss: str) -> Any:
    values = reduced(LOSSES[loss].values(y_true, y_pred, LOSSES[loss].changed), None)
    return {"values": values, "has_dtype": True, "has_name": True}


def evaluated(y_true: Any, y_pred: Any, loss: Any) -> Any:
    """The batches differ in every free axis, so that a graph cannot know their sizes."""
    cls, args = loss
    x = keras.Input((*[None] * (y_pred.ndim - 2), y_pred.shape[-1]))
    model = keras.Model(x, keras.layers.Identity()(x))
    model.compile(loss=getattr(keras.losses, cls)(**args))
    batches = zip(whole_and_part(y_pred, y_pred), whole_and_part(y_true, y_pred), strict=True)
    return model.evaluate((batch for batch in batches), steps=2, verbose=0)


def whole_and_part(values: Any, y_pred: Any) -> list[Any]:
    """The part lacks the first row, and any fifth step."""
    return [values, values[1:, :4] if y_pred.ndim == 3 else values[1:]]


def _over_batches(y_true: Any, y_pred: Any, loss: str) -> Any:
    row = LOSSES[loss]
    batches = list(zip(whole_and_part(y_true, y_pred), whole_and_part(y_pred, y_pred), strict=True))
    means = [reduced(row.values(y, p, row.changed), "mean") for y, p in batches]
    return np.average(means, weights=[len(y) for y, _ in batches])


def _grid(function: Callable[..., Any], losses: list[Any], vary: Any, **options: Any) -> Grid:
    """Each loss gets its usual inputs, at one size."""

    def setting(loss: str) -> tuple[int, dict[str, Any]]:
        row = LOSSES[_CLASS_OF[loss]]
        return max(row.ranks), row.changed if isinstance(losses[0], Lazy) else {}

    def only_sizes(loss: str) -> list[dict[str, int]]:
        return [{}] if LOSSES[_CLASS_OF[loss]].axes else sizes(setting(loss)[0])[:1]

    inputs = {
        "y_true": lambda loss: LOSSES[_CLASS_OF[loss]].y_true(*setting(loss)),
        "y_pred": lambda loss: LOSSES[_CLASS_OF[loss]].y_pred(*setting(loss)),
    }
    options = {"about": lambda loss: [f"losses.{loss}"], "only_sizes": only_sizes, **options}
    return routine(function, function.__name__, inputs, vary={"loss": losses, **vary}, **options)


CASES = Table(
    [
        _grid(
            by_name,
            list(_CLASS_OF),
            {"form": functions(arrays, lists)},
            formula=_with_defaults,
            illegal=lambda loss, form: form == "lists" and loss in _ARRAYS_ONLY,
            differentiable=lambda form: form == "arrays",
            about=["losses.get", "losses.serialize", "losses.deserialize"],
        ),
        _grid(
            in_dtype,
            with_changed_arguments(),
            {"dtype": ["float16", "mixed_bfloat16"], "name": ["mine"], **COPIES},
            formula=_unreduced,
            precision=lambda dtype: dtype.removeprefix("mixed_"),
        ),
        _grid(evaluated, with_changed_arguments(), {}, formula=_over_batches, differentiable=False),
    ]
)
