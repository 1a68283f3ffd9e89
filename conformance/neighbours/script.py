"""A script: the calls that a case makes to Keras's public API, as data that can be edited."""

import ast
import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from .. import trees

EXAMPLE = re.compile(r"(docstring|signature)/([\w.]+)\[(\d+)\]")
_BEFORE_AN_EDIT = re.compile(r"~(?=[\w.]+[=:])")
# A script that calls one of these runs a model by itself, so no context is put around it.
LOOPS = ("fit", "evaluate", "predict", "train_on_batch", "test_on_batch", "predict_on_batch")


@dataclass(frozen=True)
class Code:
    """A value that is written as source: a variable of the script, or a function's name."""

    text: str


@dataclass(frozen=True, eq=False)
class Array:
    values: np.ndarray
    holder: str = "tensor"  # What Keras gets it as. `source.py` has the choices.
    free: tuple[int, ...] = (0,)  # The axes that are `None` where it is symbolic.
    origin: int | None = None  # Its place among the inputs of its case.


@dataclass(frozen=True)
class Step:
    """`name = callee(arguments)`. A call is that of an object, such as a layer."""

    name: str
    kind: Literal["function", "constructor", "call", "method"]
    callee: str
    title: str  # What an id calls it.
    given: Mapping[str, Any]  # By parameter.
    positional: tuple[str, ...] = ()  # The parameters that are given without their name.
    defaults: Mapping[str, Any] = field(default_factory=dict)  # Of the other parameters.
    choices: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # Seen elsewhere.
    makes: Literal["nothing", "value", "layer", "model", "object"] = "value"

    @property
    def arguments(self) -> dict[str, Any]:
        """Each parameter's value, given or left at its default."""
        return {**self.defaults, **self.given}

    @property
    def mentions(self) -> set[str]:
        leaves = trees.flatten(list(self.given.values()))
        texts = [self.callee, *(leaf.text for leaf in leaves if isinstance(leaf, Code))]
        return set().union(*map(names_in, texts))

    def with_argument(self, name: str, value: Any) -> "Step":
        return replace(self, given={**self.given, name: value})


@dataclass(frozen=True)
class Script:
    case: str  # The id of the case, or of the example, that it was recorded from.
    steps: tuple[Step, ...]
    arrays: Mapping[str, Array]
    head: str = ""  # Imports, and the source of custom layers and functions.
    # For a case that builds a model: the arrays that are its inputs, and what it returns.
    inputs: Any = None
    outputs: Any = None
    training: bool = False
    random: bool = False  # Or stateful: a second call need not give what the first gave.
    raised: bool = False  # The recording ended in an error, so later steps are missing.
    settings: tuple[str, ...] = ()  # Such as a dtype policy.
    context: str = ""
    life: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return "~".join([self.case, *self.edits])

    @property
    def runs_a_model(self) -> bool:
        return any(step.kind == "method" and step.title in LOOPS for step in self.steps)

    @property
    def subject(self) -> str:
        """The last thing that it makes, or else calls, which is what most cases are about."""
        public = [step for step in self.steps if step.callee.startswith("keras.")]
        made = [step for step in public if step.kind == "constructor"]
        return (made or public or self.steps)[-1].callee

    def with_step(self, old: Step, *new: Step) -> "Script":
        steps = (each for step in self.steps for each in (new if step is old else [step]))
        return replace(self, steps=tuple(steps))

    def with_arrays(self, arrays: Mapping[str, Array]) -> "Script":
        return replace(self, arrays={**self.arrays, **arrays})

    def pruned(self) -> "Script":
        """Without the arrays that nothing takes. A model keeps all its inputs."""
        used = names_in(self.head).union(*(step.mentions for step in self.steps))
        arrays = {name: array for name, array in self.arrays.items() if name in used}
        return self if self.inputs is not None else replace(self, arrays=arrays)

    def titled(self) -> Iterator[tuple[str, Step]]:
        """Each step with a title of its own: the second `Dense` is `Dense2`."""
        seen: dict[str, int] = {}
        for step in self.steps:
            count = seen[step.title] = seen.get(step.title, 0) + 1
            yield step.title + (str(count) if count > 1 else ""), step


@functools.lru_cache(4096)
def names_in(source: str) -> frozenset[str]:
    nodes = list(ast.walk(ast.parse(source)))
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    return frozenset({node.id for node in nodes if isinstance(node, ast.Name)} - own)


def is_neighbour(text: str) -> bool:
    """An example's id is no case's, with or without edits."""
    return bool(split_id(text)[1]) or EXAMPLE.fullmatch(text) is not None


def split_id(neighbour: str) -> tuple[str, list[str]]:
    """The case's id, and the edits. A plain case has none."""
    case, *edits = _BEFORE_AN_EDIT.split(neighbour)
    return case, edits
