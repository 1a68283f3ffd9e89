"""Reductions, sample weights and masks, which all losses share."""

from typing import Any

import keras
import numpy as np

from conformance import Lazy, Tensor, values
from conformance.cases.grid import Grid, Table, routine
from conformance.layers._routines import COPIES

from ._formulas import reduced
from ._inputs import AXES, sizes
from ._table import LOSSES, Loss


class OwnLoss(keras.losses.Loss):
    def call(self, y_true: Any, y_pred: Any) -> Any:
        return keras.ops.mean(keras.ops.square(y_true - y_pred), axis=-1)


def weighted(
    y_true: Any,
    y_pred: Any,
    given: Any,
    cls: Any,
    sample_weight: str | None,
    masked: bool,
    rank: int,
    copy: Any = None,
    **args: Any,
) -> Any:
    if masked:
        kept = keras.ops.convert_to_tensor(given["mask"])
        y_pred = keras.layers.Lambda(lambda x: x * 1, mask=lambda x, mask: kept)(y_pred)
    loss = copy(cls(**args)) if copy else cls(**args)
    return loss(y_true, y_pred, sample_weight=given.get("weights"))


def _some_kept(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """It drops one of the places that `ignore_class` drops, and one other, in every six."""
    return np.isin(np.arange(np.prod(shape)).reshape(shape) % 6, (1, 3), invert=True)


def _given(sample_weight: str | None, masked: bool, rank: int) -> dict[str, Tensor]:
    each = AXES[rank][:-1]
    axes = {"each": each, "column": (*each, 1), "scalar": (), "row": ("batch",)}
    axes["row_column"] = ("batch", 1)
    given = {"mask": Tensor(*each, dtype="bool", values=_some_kept)} if masked else {}
    if sample_weight:
        given["weights"] = Tensor(*axes[sample_weight], values=values.uniform(0.2, 3))
    return given


def _is_illegal(sample_weight: str | None, reduction: str | None, rank: int) -> bool:
    if rank == 2 and sample_weight in ("row", "row_column"):
        return True  # These are `each` and `column` again.
    # Keras does not say whether a weight that several losses share is summed once or for each.
    if sample_weight in ("scalar", "row", "row_column"):
        return reduction == "mean_with_sample_weight"
    # Nor does it say whether the result keeps the weights' last axis.
    return sample_weight == "column" and reduction in (None, "none")


def _sizes(rank: int) -> list[dict[str, int]]:
    """With as many steps as rows, weights on the wrong axis raise no error."""
    return [*sizes(rank), {"batch": 3, "steps": 3}] if rank == 3 else sizes(rank)


def _grid(name: str, row: Loss, cls: Lazy, about: str, **vary: Any) -> Grid:
    def formula(y_true: Any, y_pred: Any, given: Any, reduction: str | None, **args: Any) -> Any:
        losses = np.ma.array(row.values(y_true, y_pred, args))
        losses = np.ma.masked_where(np.logical_not(given.get("mask", True)), losses)
        weights = np.asarray(given.get("weights", 1.0))
        # Weights go by the first axes.
        return reduced(losses, reduction, weights.reshape((*weights.shape, 1, 1)[: losses.ndim]))

    reductions = ["sum_over_batch_size", "sum", "mean", "mean_with_sample_weight", "none", None]
    return routine(
        weighted,
        name,
        {
            "y_true": lambda rank, **args: row.y_true(rank, args),
            "y_pred": lambda rank, **args: row.y_pred(rank, args),
            "given": _given,
        },
        vary={
            "cls": [cls],
            "reduction": reductions,
            "sample_weight": [None, "each", "column", "scalar", "row", "row_column"],
            "masked": [False, True],
            "rank": [3, 2],
            **vary,
        },
        together=[("reduction", "sample_weight", "masked")] if about == "Loss" else [],
        illegal=_is_illegal,
        formula=formula,
        only_sizes=_sizes,
        about=[f"losses.{about}"],
        differentiable=lambda masked, **args: not masked and args.get("copy") != "from_config",
    )


def _ignoring(name: str, cls: str) -> Grid:
    """These losses make a mask of their own, which must be combined with that of the input."""
    lazy = Lazy(cls, lambda: getattr(keras.losses, cls))
    return _grid(name, LOSSES[cls], lazy, cls, ignore_class=[-1, None], **COPIES)


CASES = Table(
    [
        _grid("weighted", LOSSES["MeanSquaredError"], Lazy("OwnLoss", lambda: OwnLoss), "Loss"),
        _ignoring("weighted_sparse", "SparseCategoricalCrossentropy"),
        _ignoring("weighted_sparse_focal", "SparseCategoricalFocalCrossentropy"),
    ]
)
