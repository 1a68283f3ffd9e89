"""Grids in which each case is one call of an op. The arguments `op` and `form` choose the call."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from keras import ops

from conformance import Lazy, Tensor
from conformance.cases.grid import Grid, Kind, make_grid, routine
from conformance.cases.sizes import choose_sizes

from .._table import Function, Inside, plainly


def unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Call:
    op: str
    form: str
    x: list[Tensor]
    args: dict[str, Any]
    twin: Function | None
    how: Function
    make: Function  # Gives the first argument its form. The twin gets it as it is written.
    inside: bool
    vacuous: bool
    subject: Function | None  # What is called, if that is no function of `keras.ops`.

    @property
    def function(self) -> Function:
        return self.subject or getattr(ops.image if hasattr(ops.image, self.op) else ops, self.op)


def call(
    names: str,
    form: str,
    x: Tensor | list[Tensor],
    twin: Function | None = None,
    how: Function = plainly,
    *,
    make: Function = unchanged,
    inside: bool = False,
    vacuous: bool = False,
    subject: Function | None = None,
    **args: Any,
) -> list[Call]:
    """As a row of `ops/`, but the other keywords are the op's arguments."""
    tensors = x if isinstance(x, list) else [x]
    return [
        Call(name, form, tensors, args, twin, how, make, inside, vacuous, subject)
        for name in names.split()
    ]


@dataclass(frozen=True)
class _Twins:
    chosen: Callable[..., Call]

    def __call__(self, x: list[Any], **choice: str) -> Any:
        found = self.chosen(**choice)
        return found.how(found.twin or getattr(np, found.op), *x, **found.args)

    def source(self, spell: Callable[[Any], str], tensors: str, choice: dict[str, str]) -> str:
        """The same call, for a repro."""
        found = self.chosen(**choice)
        twin = f"({spell(found.twin)})" if found.twin else f"np.{found.op}"
        given = ", ".join([tensors, *(f"{k}={spell(v)}" for k, v in found.args.items())])
        if found.how is plainly:
            return f"{twin}({given})"
        return f"({spell(found.how)})({twin}, {given})"


def _applied(x: list[Any], call: tuple[Any, ...]) -> Any:
    how, f, make, args = call
    return how(f, *x, **{k: v if at else make(v) for at, (k, v) in enumerate(args.items())})


def _eagerly(x: list[Any], call: tuple[Any, ...]) -> Any:
    return _applied([ops.convert_to_tensor(each) for each in x], call)


def _parts(found: Call) -> tuple[Any, ...]:
    return found.how, found.function, found.make, found.args


def _by_label(rows: Iterable[Iterable[Call]]) -> dict[str, Call]:
    listed = [found for row in rows for found in row]
    table = {f"{found.op}_{found.form}": found for found in listed}
    if len(table) < len(listed):
        raise ValueError("two calls have the same op and form")
    return table


def calls(name: str, *rows: Iterable[Call]) -> Grid:
    """An op grid. A form is the point of each call, so it runs at one size and has no variants."""
    table = _by_label(rows)

    def chosen(op: str, form: str) -> Call:
        return table[f"{op}_{form}"]

    def function(x: list[Any], op: str, form: str) -> Any:
        found = chosen(op, form)
        if found.inside:
            how, f, args = found.how, found.function, found.args
            return Inside(lambda *tensors: how(f, *tensors, **args))(x)
        return _applied(x, _parts(found))

    pairs = {(found.op, found.form) for found in table.values()}
    return make_grid(
        function,
        name,
        {"x": lambda op, form: chosen(op, form).x},
        vary={
            "op": list(dict.fromkeys(found.op for found in table.values())),
            "form": list(dict.fromkeys(found.form for found in table.values())),
        },
        kind=Kind.OP,
        illegal=lambda op, form, variant: bool(variant) or (op, form) not in pairs,
        formula=_Twins(chosen),
        only_sizes=lambda op, form: choose_sizes(chosen(op, form).x)[:1],
        vacuous=lambda op, form: chosen(op, form).vacuous,
        differentiable=False,
        mixes_rows=True,
    )


def eager_calls(
    name: str, *rows: Iterable[Call], has_slope: Callable[[Call], bool] | None = None
) -> Grid:
    """A routine, for calls that no model can hold. Its one argument is `<op>_<form>`."""
    table = _by_label(rows)

    def lazy(label: str) -> Lazy:
        return Lazy(label, lambda: _parts(table[label]))

    return routine(
        _eagerly,
        name,
        {"x": lambda call: table[call].x},
        vary={"call": list(map(lazy, table))},
        formula=_Twins(lambda call: table[call]),
        vacuous=lambda call: table[call].vacuous,
        precision=lambda call: "bfloat16" if call.endswith("bfloat16") else "float32",
        differentiable=lambda call: has_slope is not None and has_slope(table[call]),
        about=lambda call: [] if table[call].subject else [f"ops.{table[call].op}"],
    )
