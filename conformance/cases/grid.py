"""`@case`: a function that builds a model, and the grid of arguments that it is tried with."""

import dataclasses
import enum
import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import suggest
from .grid_options import Abilities, Behaviour, Expectations, Hook, Numerics, Sampling, Seeding


class Kind(enum.StrEnum):
    """What a grid is about. The kind decides which variants and paths its cases get."""

    MODEL = "model"  # One layer, or several.
    OP = "op"  # A function of `keras.ops`.
    # Steps that no model can hold, such as those of an optimizer. The function gets real inputs.
    ROUTINE = "routine"


@dataclass(frozen=True)
class Lazy:
    """An argument that is built when its case runs, and is called `label` everywhere else."""

    label: str
    build: Callable[[], Any]


@dataclass(frozen=True, eq=False)
class Grid:
    """A decorated function. One choice of its arguments and variant is a case."""

    function: Hook
    name: str
    inputs: Mapping[str, Any]
    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    illegal: Hook | None = None
    kind: Kind = Kind.MODEL
    file: str = ""  # The case file, once it is loaded.
    about: Sequence[str] | Hook = ()  # What a routine tests, as in `losses.Huber`.
    expects: Expectations = field(default_factory=Expectations)
    abilities: Abilities = field(default_factory=Abilities)
    behaviour: Behaviour = field(default_factory=Behaviour)
    sampling: Sampling = field(default_factory=Sampling)
    seeding: Seeding = field(default_factory=Seeding)
    numerics: Numerics = field(default_factory=Numerics)

    @functools.cached_property
    def labels(self) -> dict[str, list[str]]:
        return {name: [label(value) for value in values] for name, values in self.vary.items()}

    @property
    def origin(self) -> str:
        code = self.function.__code__
        return f"{code.co_filename}:{code.co_firstlineno}" if self.kind is Kind.MODEL else self.file


@dataclass(frozen=True)
class Table:
    """Grids that a case file makes from rows, with no function written for each."""

    grids: Sequence[Grid]


_GROUPS: dict[str, Any] = {
    "expects": Expectations,
    "abilities": Abilities,
    "behaviour": Behaviour,
    "sampling": Sampling,
    "seeding": Seeding,
    "numerics": Numerics,
}
# These are the options of `@case`. The others are set only by the tables of ops and by `check`.
_OPTIONS = (
    *("name", "vary", "together", "illegal", "sizes", "smoke", "slow", "deep", "own_weights"),
    *("shape", "formula", "same_as", "properties", "output_mask", "raises"),
    *("spatial", "masking", "training", "only_moves", "differentiable", "standalone"),
    *("random", "vacuous", "mixes_rows", "repeat", "precision"),
)


def make_grid(function: Hook, name: str, inputs: Mapping[str, Any], **options: Any) -> Grid:
    """Puts each option into its group."""
    for field_name, group in _GROUPS.items():
        given = [each.name for each in dataclasses.fields(group) if each.name in options]
        options[field_name] = group(**{option: options.pop(option) for option in given})
    return Grid(function, name, inputs, **options)


def routine(function: Hook, name: str, inputs: Mapping[str, Any], **options: Any) -> Grid:
    """Declares a grid whose function gets NumPy inputs and computes its outputs at once."""
    options = {"mixes_rows": True, **options}
    grid = make_grid(function, name, inputs, kind=Kind.ROUTINE, **options)
    _validate(grid)
    return grid


def case(**given: Any) -> Callable[[Hook], Grid]:
    """Declares a grid of cases. A keyword that is not an option is an input: see docs/cases.md."""

    def declare(function: Hook) -> Grid:
        options = {name: value for name, value in given.items() if name in _OPTIONS}
        inputs = {name: value for name, value in given.items() if name not in _OPTIONS}
        grid = make_grid(function=function, inputs=inputs, **{"name": function.__name__, **options})
        _validate(grid)
        return grid

    return declare


def label(value: Any) -> str:
    """How an argument's value is written in an id."""
    if isinstance(value, Lazy):
        return value.label
    if isinstance(value, tuple):
        return f"({','.join(map(label, value))}{',' * (len(value) == 1)})"
    if isinstance(value, list):
        return f"[{','.join(map(label, value))}]"
    if isinstance(value, str | int | float | None):
        return str(value) or "''"
    raise TypeError(f"{value!r} has no short name for an id: write Lazy('name', lambda: ...)")


def plain(value: Any) -> Any:
    """An argument as hooks and the ledger see it: an object is its label."""
    return value.label if isinstance(value, Lazy) else value


def call_by_name(hook: Hook, args: Mapping[str, Any], others: Mapping[str, Any]) -> Any:
    """Calls a hook with the values that it names. Its `**kwargs` gets the other arguments."""
    names, takes_rest = _parameters(hook)
    offered = {**others, **args}
    named = {name: offered[name] for name in names if name in offered}
    return hook(**{**args, **named}) if takes_rest else hook(**named)


@functools.cache
def _parameters(hook: Hook) -> tuple[tuple[str, ...], bool]:
    parameters = inspect.signature(hook).parameters.values()
    names = tuple(p.name for p in parameters if p.kind is not p.VAR_KEYWORD)
    return names, len(names) < len(parameters)


def _validate(grid: Grid) -> None:
    if not re.fullmatch(r"\w+", grid.name):
        raise ValueError(f"a case's name is letters, digits and underscores, not {grid.name!r}")
    if not grid.inputs:
        raise ValueError("a case needs an input, such as x=Tensor('batch', 4)")
    parameters, _ = _parameters(grid.function)
    for name in grid.inputs:
        if name not in parameters:
            raise ValueError(
                f"'{name}' is neither an option of @case nor a parameter of {grid.name}()."
                + suggest(name, [*_OPTIONS, *parameters])
            )
    for name, values in grid.vary.items():
        if not isinstance(values, list | tuple) or not values:
            raise ValueError(f"vary['{name}'] must be a list of at least one value")
        labels = grid.labels[name]
        if len(set(labels)) < len(labels):
            raise ValueError(f"vary['{name}'] has two values with one label: {labels}")
        for text in labels:
            if re.search(r"[=@*\s]", text):
                raise ValueError(f"{text!r} cannot stand in an id: write Lazy('name', lambda: ...)")
    for name in (name for group in grid.sampling.together for name in group):
        if name not in grid.vary:
            raise ValueError(
                f"together names '{name}', which vary lacks.{suggest(name, grid.vary)}"
            )
