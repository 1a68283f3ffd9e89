"""Each loss against its definition, as a class and as a function."""

from typing import Any

import keras
import numpy as np
from scipy import special

from conformance import Lazy
from conformance.cases.grid import Grid, Table, routine
from conformance.layers._routines import from_config, functions, public

from ._formulas import circle, reduced
from ._inputs import DOMAINS, sizes
from ._table import LOSSES, Loss


def as_class(cls: Any, function: Any, **args: Any) -> Any:
    return cls(**args)


def as_copy(cls: Any, function: Any, **args: Any) -> Any:
    return from_config(cls(**args))


def as_function(cls: Any, function: Any, reduction: None, **args: Any) -> Any:
    return lambda y_true, y_pred: function(y_true, y_pred, **args)


def loss(y_true: Any, y_pred: Any, way: Any, rank: int, truth: str, guess: str, **args: Any) -> Any:
    if guess == "softmax":
        y_pred = keras.activations.softmax(y_pred, axis=args.get("axis", -1))
    if guess == "sigmoid":
        y_pred = keras.activations.sigmoid(y_pred)
    return way(**args)(y_true, y_pred)


def _is_illegal(way: str, reduction: str | None, guess: str, **args: Any) -> bool:
    if args.get("from_logits", "logits" in guess) != ("logits" in guess):
        return True
    return way == "as_function" and reduction is not None


def _has_slope(way: str, guess: str, remove_diagonal: bool = True, **args: Any) -> bool:
    """The cosine of a unit vector with itself is at the end of its range."""
    # A power of a chance of 0 or 1 has a slope only once it is clipped, and no doc says where.
    at_end = guess in ("some_0_or_1", "some_certain") and bool(args.keys() & {"gamma", "q"})
    return way != "as_copy" and remove_diagonal and not at_end


def _grid(row: Loss) -> Grid:
    def formula(y_true: Any, y_pred: Any, guess: str, reduction: str | None, **args: Any) -> Any:
        if guess == "softmax":
            y_pred = special.softmax(y_pred, args.get("axis", -1))
        if guess == "sigmoid":
            y_pred = special.expit(y_pred)
        return reduced(row.values(y_true, y_pred, args), reduction)

    return routine(
        loss,
        row.function,
        {
            "y_true": lambda rank, **args: row.y_true(rank, args),
            "y_pred": lambda rank, **args: row.y_pred(rank, args),
        },
        vary={
            "cls": public(f"losses.{row.cls}"),
            "function": public(f"losses.{row.function}"),
            "way": functions(as_class, as_function, as_copy),
            "rank": list(row.ranks),
            "truth": row.truths.split(),
            "guess": row.guesses.split(),
            **row.vary,
            "reduction": [None, "sum_over_batch_size"],
        },
        # An axis of 1 is the last one unless the rank is 3.
        together=[("rank", "axis", name) for name in ("way", "truth", "alpha") if _has(row, name)],
        illegal=_is_illegal,
        formula=formula,
        only_sizes=lambda rank: [{}] if row.axes else sizes(rank),
        about=lambda way, cls, function: [function if way == "as_function" else cls],
        differentiable=_has_slope,
    )


def _has(row: Loss, name: str) -> bool:
    return "axis" in row.vary and name in ("way", "truth", *row.vary)


_LABELS = np.array([2, 0, 1, 0, 2])
_EMBEDDINGS = DOMAINS["unit_vectors"](np.random.default_rng(0), (5, 4)).astype("float32")


def against_references(y_true: Any, y_pred: Any, **args: Any) -> Any:
    """Keras does not say what the diagonal means between two sets of embeddings."""
    return keras.losses.circle(y_true, y_pred, remove_diagonal=False, **args)


REFERENCES = routine(
    against_references,
    "circle_references",
    {"y_true": LOSSES["Circle"].y_true(2, {}), "y_pred": LOSSES["Circle"].y_pred(2, {})},
    vary={
        "ref_labels": [Lazy("five_labels", _LABELS.copy)],
        "ref_embeddings": [Lazy("five_vectors", _EMBEDDINGS.copy)],
        "gamma": [80.0, 3.0],
    },
    formula=lambda y_true, y_pred, gamma: reduced(
        circle(y_true, y_pred, gamma, 0.4, False, (_LABELS, _EMBEDDINGS)), None
    ),
    about=["losses.circle"],
)

CASES = Table(list(map(_grid, LOSSES.values())))
