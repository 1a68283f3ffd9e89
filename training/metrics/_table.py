"""Turns a row of a table, which describes one metric, into its grids."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Grid, Table, call_by_name, routine
from conformance.cases.grid_options import Hook
from conformance.layers._routines import COPIES, as_made, from_config, functions, public

from . import _data
from ._ways import after_reset, at_once, in_batches, in_fit, repeated, stateless

# With fewer rows, a count would now and then be 0 by chance.
ROWS = 91
WAYS = functions(at_once, in_batches, after_reset, stateless, repeated)
WEIGHTINGS = [None, "rows", "scalar", "column", "each", "twos"]
RANKS = {"rank": [2, 3]}
LABEL_TYPES = {"label_type": ["float32", "int32"]}
# These arguments choose the data, and are not passed on.
CHOICES = ("weighting", "rank", "label_type", "form")


def own(args: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in args.items() if name not in CHOICES}


def measure(data: Any, make: Any, copy: Any, way: Any, **args: Any) -> Any:
    return way(copy(make(**own(args))), data)


def measure_copy(data: Any, make: Any, copy: Any, **args: Any) -> Any:
    metric = copy(make(**own(args)))
    result = metric(**data)
    return {
        "result": result,
        "keeps_name": metric.name == args["name"],
        "keeps_dtype": metric.dtype == args["dtype"],
        "result_has_dtype": keras.ops.dtype(result) == args["dtype"],
    }


def call(data: Any, function: Any, **args: Any) -> Any:
    return function(**data, **own(args))


def spread(w: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A weight for each element of this shape. The weights' axes are its first."""
    return np.broadcast_to(np.reshape(w, np.shape(w) + (1,) * (len(shape) - np.ndim(w))), shape)


def weighted_mean(values: np.ndarray, w: Any) -> Any:
    return np.average(values, weights=spread(w, values.shape))


@dataclass(frozen=True)
class Row:
    """Its hooks take, by name, the varied arguments, and a formula also the data and weights `w`.

    The second values of the arguments are used together, so they must be legal together.
    """

    cls: str
    data: Hook
    formula: Hook
    vary: Mapping[str, list[Any]] = field(default_factory=dict)
    illegal: Hook = lambda: False
    averaged: bool = False  # The formula gives values, and the metric is their weighted mean.
    function: str = ""  # The public function that gives those values.
    exact: bool = False  # It only compares and counts, so moving an input measures no rounding.
    fit: Hook = in_fit
    together: Sequence[Sequence[str]] = ()

    @property
    def name(self) -> str:
        words = re.findall(r"IoU|FBeta|[A-Z]+\d?(?![a-z])|[A-Z][a-z]+", self.cls)
        return "_".join(words).lower()

    def inputs(self, weighting: str | None = None, **args: Any) -> Any:
        data = call_by_name(self.data, args, {})
        weighed = data.pop("sample_weight").axes
        return data | ({"sample_weight": _data.weights(weighting, weighed)} if weighting else {})

    def values(self, data: Any, **args: Any) -> Any:
        return call_by_name(self.formula, args, {**data, "w": data.get("sample_weight", 1.0)})

    def result(self, data: Any, **args: Any) -> Any:
        found = self.values(data, **args)
        return weighted_mean(found, data.get("sample_weight", 1.0)) if self.averaged else found

    def result_of_copy(self, data: Any, **args: Any) -> Any:
        kept = dict.fromkeys(["keeps_name", "keeps_dtype", "result_has_dtype"], True)
        return {"result": self.result(data, **args), **kept}

    def is_illegal(self, **args: Any) -> bool:
        args = {"way": "at_once", "weighting": None, **args}
        way, weighting = args["way"], args["weighting"]
        if args.get("axis", -1) != -1 and args["rank"] == 2:
            return True  # It has no other axis to choose.
        if way == "repeated" or weighting == "twos":
            meant = way in ("repeated", "at_once") and weighting == "twos"
        else:
            # Resets and the stateless form never look at the shape of the weights.
            meant = weighting in (None, "rows") or way in ("at_once", "in_batches")
        if meant and weighting in ("column", "each"):
            meant = len(call_by_name(self.data, args, {})["sample_weight"].axes) > 1
        return not meant or bool(call_by_name(self.illegal, args, {}))


def grid(row: Row, suffix: str, run: Hook, vary: Any, rows: int = ROWS, **options: Any) -> Grid:
    usual = {"formula": row.result, "about": [f"metrics.{row.cls}"], "exact": row.exact}
    return routine(
        run,
        row.name + suffix,
        {"data": row.inputs},
        vary=vary,
        only_sizes=lambda: [{"batch": rows}],
        **usual | options,
        differentiable=False,
    )


def _grids(row: Row) -> list[Grid]:
    """One grid crosses the arguments with the ways. The dearer ways get single cases.

    Those have every argument at its first value or, where the name says `changed`, at its second.
    """
    make = {"make": public(f"metrics.{row.cls}")}
    first = {name: values[:1] for name, values in row.vary.items()}
    moved = [name for name in row.vary if name not in CHOICES or "axis" in row.vary]
    second = first | {name: row.vary[name][1:2] or first[name] for name in moved if name != "form"}
    ways = {"way": WAYS, "weighting": WEIGHTINGS, **COPIES}
    named = {"name": ["mine"], "dtype": ["float16"], "copy": functions(from_config)}
    # Each shape of a batch costs a compilation, so `fit` gets two equal batches.
    fit = {"way": functions(row.fit), "copy": functions(as_made)}
    weighted = {"weighting": ["twos" if row.fit is in_fit else None]}
    found = [
        grid(
            row,
            "",
            measure,
            {**make, **row.vary, **ways},
            illegal=row.is_illegal,
            together=row.together,
        ),
        grid(row, "_in_fit", measure, make | first | fit | weighted, rows=ROWS - 1),
        grid(
            row,
            "_changed",
            measure_copy,
            make | second | named,
            formula=row.result_of_copy,
            precision="float16",
        ),
    ]
    if second != first:
        found.append(grid(row, "_changed_in_fit", measure, make | second | fit, rows=ROWS - 1))
    if row.function:
        path = f"metrics.{row.function}"
        options: dict[str, Any] = {
            "formula": row.values,
            "about": [path],
            "illegal": row.is_illegal,
        }
        found.append(
            grid(row, "_function", call, {"function": public(path), **row.vary}, **options)
        )
    return found


def table(*rows: Row) -> Table:
    return Table([each for row in rows for each in _grids(row)])
