"""Python source for the scripts that paths write."""

from collections.abc import Callable
from typing import Any

from conformance import Scene, Tensor, trees


class Source(str):
    """Code that stands in a list or a dict without quotes."""

    def __repr__(self) -> str:
        return str(self)


def per_input(scene: Scene, write: Callable[[Tensor], Any]) -> str:
    """The model's input structure, with `write`'s value at each leaf."""
    return repr(trees.map_leaves(write, scene.inputs))


def each_array(scene: Scene, name: str, function: str) -> str:
    if isinstance(scene.inputs, Tensor):
        return f"{function}({name})"
    return f"keras.tree.map_structure({function}, {name})"
