"""Turns a row about a function of `keras.ops` into a grid. docs/cases.md describes a row."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np
from keras import ops

from conformance import Tensor, trees
from conformance.cases.grid import Grid, Kind, Table, call_by_name, make_grid
from conformance.cases.sizes import choose_sizes

Function = Callable[..., Any]
# These choose the inputs, and are not passed to the op.
_ABOUT_INPUTS = ("input", "rank", "other", "form", "dims")
# The options of an op whose output moves in steps: it does no rounding, and has no slope.
STEPS: dict[str, Any] = {"exact": True, "differentiable": False}

# Sets of hard variants. An op has those to which its twin's answer is the one right answer.
CALLS = ("numpy_inputs", "variable_inputs")
SIZES = (*CALLS, "empty", "long")
SPECIALS = (*SIZES, "edges", "infinite", "nan")
EXTREMES = (*SPECIALS, "scalar", "huge", "tiny")
EXACT = (*EXTREMES, "limits")  # For an op whose integer results cannot overflow.


class Inside(keras.layers.Layer):
    """For ops that take no symbolic tensor, which users call in a layer of their own."""

    def __init__(self, function: Function) -> None:
        super().__init__(autocast=False)
        self.function = function

    def call(self, tensors: list[Any]) -> Any:
        return self.function(*tensors)


class Wrapped(Inside):
    """Calls the op on real tensors, but leaves the inference of shapes to the op's own code."""

    def compute_output_spec(self, tensors: list[Any]) -> Any:
        return self.function(*tensors)


class OnArrays(Wrapped):
    def call(self, tensors: list[Any]) -> Any:
        return self.function(*map(ops.convert_to_numpy, tensors))


class OnVariables(Wrapped):
    def call(self, tensors: list[Any]) -> Any:
        return self.function(*(keras.Variable(t, dtype=t.dtype, trainable=False) for t in tensors))


_CALLERS = {"in_layer": Wrapped, "numpy_inputs": OnArrays, "variable_inputs": OnVariables}


def plainly(f: Function, *tensors: Any, **args: Any) -> Any:
    return f(*tensors, **args)


def by_position(f: Function, *tensors: Any, **args: Any) -> Any:
    """For ops whose arguments have other names in NumPy."""
    return f(*tensors, *args.values())


def listed(f: Function, *tensors: Any, **args: Any) -> Any:
    """For ops whose first argument is a list of tensors."""
    return f(list(tensors), **args)


@dataclass(frozen=True)
class _Twin:
    """An op's formula: another function, which is called as the op is."""

    name: str
    function: Function | None
    how: Function
    passed: Callable[[dict[str, Any]], dict[str, Any]]

    def __call__(self, x: Any, **args: Any) -> Any:
        return self.how(self.function or getattr(np, self.name), *_each(x), **self.passed(args))

    def source(self, spell: Callable[[Any], str], tensors: str, args: dict[str, Any]) -> str:
        """The same call, for a repro."""
        function = spell(self.function) if self.function else f"np.{self.name}"
        function = f"({function})" if function.startswith("lambda") else function
        given = ", ".join([tensors, *(f"{k}={spell(v)}" for k, v in self.passed(args).items())])
        if self.how is plainly:
            return f"{function}({given})"
        return f"({spell(self.how)})({function}, {given})"


def op(
    names: str,
    x: Any,
    vary: Mapping[str, Any] | None = None,
    twin: Function | None = None,
    how: Function = plainly,
    **options: Any,
) -> list[Grid]:
    return [_grid(name, x, vary or {}, twin, how, **options) for name in names.split()]


def in_float32(dtype: str | None) -> bool:
    """Whether a result of this dtype has a gradient with the precision of the inputs."""
    return dtype in (None, "float32")


def table(*rows: Iterable[Grid], hard: Sequence[str] = ()) -> Table:
    """`hard` holds the hard variants of each row that states none of its own."""
    return Table([_hardened(grid, grid.abilities.hard or hard) for row in rows for grid in row])


def _hardened(grid: Grid, hard: Sequence[str]) -> Grid:
    def illegal(variant: frozenset[str], training: bool, **args: Any) -> bool:
        others = {"variant": variant, "training": training}
        if grid.illegal and call_by_name(grid.illegal, args, others):
            return True
        if "scalar" in variant and args.get("axis") is not None:
            return True
        return not variant.isdisjoint(("empty", "scalar")) and not _has_answer(grid, variant, args)

    if not (hard and (grid.expects.formula or grid.expects.properties)):
        return grid
    return replace(grid, illegal=illegal, abilities=replace(grid.abilities, hard=hard))


def _has_answer(grid: Grid, variant: frozenset[str], args: dict[str, Any]) -> bool:
    """Where NumPy raises or warns, as for the mean of nothing, Keras promises nothing either."""
    given = grid.inputs["x"]
    given = call_by_name(given, args, {}) if callable(given) else given
    dims = [dim.name for tensor in _each(given) for dim in tensor.dims]
    sizes = choose_sizes(_each(given))[0] | dict.fromkeys(dims[:1], 0)
    x = trees.map_leaves(
        lambda t: np.ones(() if "scalar" in variant else t.shape(sizes), t.dtype), given
    )
    if grid.expects.formula is None:
        return False
    try:
        with warnings.catch_warnings(action="error"):
            return grid.expects.formula(x, **args) is not None
    except (ValueError, IndexError, TypeError, ZeroDivisionError, Warning):
        return False


def _grid(
    name: str,
    x: Any,
    vary: Mapping[str, Any],
    twin: Function | None,
    how: Function,
    inside: bool = False,
    voted: bool = False,
    fixed: bool = False,
    defined_by: Function | None = None,
    **options: Any,
) -> Grid:
    withheld = set(_ABOUT_INPUTS).difference(inspect.signature(how).parameters)

    def passed(args: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in args.items() if key not in withheld}

    def function(x: Any, called: str = "", **args: Any) -> Any:
        f, given = getattr(ops.image if hasattr(ops.image, name) else ops, name), passed(args)
        if inside or called:
            layer = Inside if inside else _CALLERS[called]
            return layer(lambda *tensors: how(f, *tensors, **given))(_each(x))
        return how(f, *_each(x), **given)

    if fixed:
        x, vary = _also_fixed(x), {**vary, "dims": ["fixed", "dynamic"]}
    if inside:
        options["illegal"] = lambda variant: not variant.isdisjoint(_CALLERS)
    if defined_by:  # Many results are right, as with random values.
        options |= {"properties": [defined_by], "random": True}
    elif not voted:
        options["formula"] = _Twin(name, twin, how, passed)
    options = {"mixes_rows": True, "precision": _asked_precision, **options}
    return make_grid(function, name, {"x": x}, vary=vary, kind=Kind.OP, **options)


def _asked_precision(dtype: str | None = None) -> str:
    return dtype if dtype in ("float16", "bfloat16") else "float32"


def _also_fixed(x: Any) -> Function:
    """Adds a form with static axes, so an op that rejects `None` still has its values checked."""

    def tensors(dims: str, **args: Any) -> Any:
        given = call_by_name(x, args, {}) if callable(x) else x
        sizes = choose_sizes(_each(given))[0] if dims == "fixed" else {}

        def settled(tensor: Tensor) -> Tensor:
            return tensor.with_axes([sizes.get(getattr(a, "name", ""), a) for a in tensor.axes])

        return trees.map_leaves(settled, given)

    return tensors


def _each(x: Any) -> list[Any]:
    return x if isinstance(x, list) else [x]
