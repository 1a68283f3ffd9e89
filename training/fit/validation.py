"""`fit`: which rows it validates on, and after which epochs."""

from typing import Any

from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions

from ._model import REGRESSION, ROWS, compiled, linear, outcome
from ._reference import in_batches, regression
from ._sources import arrays, py_dataset

# The rows before this one are trained on, and the others are held out.
KEPT = 6


def by_split(data: tuple[Any, ...]) -> dict[str, Any]:
    """The fraction is 4.95 rows, which is nearest to five, and is five if rounded up."""
    return {**arrays(data, 2), "validation_split": 0.45}


def by_arrays(data: tuple[Any, ...]) -> dict[str, Any]:
    """`validation_data` overrides the split."""
    kept, held_out = tuple(a[:KEPT] for a in data), tuple(a[KEPT:] for a in data)
    return {**arrays(kept, 2), "validation_data": held_out, "validation_split": 0.5}


def by_dataset(data: tuple[Any, ...]) -> dict[str, Any]:
    kept, held_out = tuple(a[:KEPT] for a in data), tuple(a[KEPT:] for a in data)
    return {**py_dataset(kept, 2), "validation_data": py_dataset(held_out, 2)["x"]}


def validated(x: Any, y: Any, w: Any, kernel: Any, bias: Any, held_out: Any, **args: Any) -> Any:
    model = compiled(linear(kernel, bias))
    run = model.fit(**held_out((x, y, w)), epochs=4, shuffle=False, verbose=0, **args)
    return outcome(run.history, model.weights)


def _validated(
    x: Any,
    y: Any,
    w: Any,
    kernel: Any,
    bias: Any,
    validation_freq: int,
    validation_steps: int | None,
    validation_batch_size: int | None,
    initial_epoch: int,
) -> Any:
    reference, logs = regression(x, y, w, kernel, bias), []
    held_out = in_batches(ROWS, validation_batch_size or 2, start=KEPT)[:validation_steps]
    for epoch in range(initial_epoch + 1, 5):
        logs.append(reference.run(in_batches(KEPT, 2), True))
        if epoch % validation_freq == 0:
            logs.append({f"val_{k}": v for k, v in reference.run(held_out, False).items()})
    return reference.outcome(logs)


CASES = Table(
    [
        routine(
            validated,
            "fit_validation",
            REGRESSION,
            vary={
                "held_out": functions(by_split, by_arrays, by_dataset),
                "validation_freq": [1, 2],
                "validation_steps": [None, 1],
                "validation_batch_size": [None, 3],
                "initial_epoch": [0, 1],
            },
            # A dataset makes its own batches.
            illegal=lambda held_out, validation_batch_size: (
                held_out == "by_dataset" and validation_batch_size is not None
            ),
            formula=_validated,
            differentiable=False,
        )
    ]
)
