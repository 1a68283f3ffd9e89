"""Labels that need care: a missing last axis, high class ids, and ids that name no class."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from ._formulas import reduced
from ._inputs import AXES, CLASSES, sizes, tensor
from ._table import LOSSES

# Keras lines up the ranks in every class, but only in the functions for regression.
_FUNCTIONS = ["MeanSquaredError", "MeanAbsoluteError", "MeanAbsolutePercentageError"]
_FUNCTIONS += ["MeanSquaredLogarithmicError", "Huber", "LogCosh", "CosineSimilarity"]
_CLASSES = ["MeanSquaredError", "Hinge", "Poisson", "BinaryCrossentropy", "Dice"]
_ROWS = {cls: LOSSES[cls] for cls in _CLASSES} | {LOSSES[c].function: LOSSES[c] for c in _FUNCTIONS}


def one_output(y_true: Any, y_pred: Any, loss: str, column: str, rank: int) -> Any:
    return keras.ops.mean(keras.losses.get(loss)(y_true, y_pred))


def _side(name: str) -> Any:
    def declare(loss: str, column: str, rank: int) -> Tensor:
        row = _ROWS[loss]
        domain = {"y_true": row.truths, "y_pred": row.guesses}[name].split()[0]
        # One number for each row could otherwise give a loss of zero.
        domain = "chances" if loss == "Dice" or (name, loss) == ("y_pred", "Hinge") else domain
        return tensor(domain, (*AXES[rank][:-1], *[1] * (column in (name, "both"))))

    return declare


def _as_columns(y_true: Any, y_pred: Any, loss: str) -> Any:
    return _ROWS[loss].values(y_true.reshape(-1, 1), y_pred.reshape(-1, 1), {}).mean()


def high_ids(y_true: Any, y_pred: Any, loss: str, dtype: str | None) -> Any:
    """No 16-bit float holds every whole number above 2048."""
    y_pred = np.pad(y_pred, [(0, 0), (2048, 0)])
    return getattr(keras.losses, loss)(reduction=None, dtype=dtype)(y_true + 2048, y_pred)


def stray_ids(y_true: Any, y_pred: Any, **args: Any) -> Any:
    losses = keras.losses.sparse_categorical_focal_crossentropy(y_true, y_pred, **args)
    return {"is_nan": keras.ops.isnan(losses), "others": keras.ops.nan_to_num(losses)}


def _nan_for_strays(y_true: Any, y_pred: Any, **args: Any) -> Any:
    losses = LOSSES["SparseCategoricalFocalCrossentropy"].values(y_true, y_pred, args)
    is_stray = ((y_true < 0) | (y_true >= CLASSES)) & (y_true != args["ignore_class"])
    return {"is_nan": is_stray, "others": reduced(losses, None)}


def _every_id(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.permuted(np.resize(np.arange(-1, CLASSES + 1), shape))


CASES = Table(
    [
        routine(
            one_output,
            "one_output",
            {"y_true": _side("y_true"), "y_pred": _side("y_pred")},
            vary={"loss": list(_ROWS), "column": ["y_pred", "y_true", "both"], "rank": [2, 3]},
            # Keras does not say which axis is then the last, and a cosine depends on that.
            illegal=lambda loss, rank: loss == "cosine_similarity" and rank == 3,
            formula=_as_columns,
            # The cosine of two numbers is their sign, which has no slope to compare with.
            differentiable=lambda loss: loss != "cosine_similarity",
            only_sizes=sizes,
            about=lambda loss: [f"losses.{loss}"],
        ),
        routine(
            high_ids,
            "high_ids",
            {"y_true": tensor("ids", (7, CLASSES)), "y_pred": tensor("distribution", (7, CLASSES))},
            vary={
                "loss": [
                    "SparseCategoricalCrossentropy",
                    "SparseCategoricalFocalCrossentropy",
                    "CategoricalGeneralizedCrossEntropy",
                ],
                "dtype": [None, "float16", "bfloat16"],
            },
            formula=lambda y_true, y_pred, loss: reduced(
                LOSSES[loss].values(y_true, y_pred, {}), None
            ),
            precision=lambda dtype: dtype or "float32",
            about=lambda loss: [f"losses.{loss}"],
            differentiable=False,
        ),
        routine(
            stray_ids,
            "stray_ids",
            {
                "y_true": Tensor(3, 5, dtype="int32", values=_every_id),
                "y_pred": Tensor(3, 5, CLASSES, values=values.uniform(0.05, 0.95)),
            },
            vary={"ignore_class": [None, -1], "alpha": [0.25, [0.2, 0.9, 0.5, 1.4]]},
            formula=_nan_for_strays,
            about=["losses.sparse_categorical_focal_crossentropy"],
        ),
    ]
)
