"""Lets a routine stand where the engine expects a model."""

from collections.abc import Callable
from typing import Any

from .. import trees
from ..cases.case import Case


class Routine:
    """It keeps nothing between calls: each makes its own arguments and Keras objects."""

    weights = variables = ()

    def __init__(self, case: Case, arguments: Callable[[], dict[str, Any]]) -> None:
        self._case, self._arguments = case, arguments
        self.about = tuple(sorted(case.ask(case.grid.about)))
        self.structure: Any = 0  # That of the latest outputs, with `0` at each leaf.

    def __call__(self, inputs: Any, training: bool = False) -> Any:
        outputs = self._case.grid.function(**self._case.by_name(inputs), **self._arguments())
        self.structure = trees.map_leaves(lambda leaf: 0, outputs)
        return outputs
