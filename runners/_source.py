"""Python source for the scripts that paths write."""

import ast
import inspect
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


def source_of(*functions: Callable[..., Any]) -> list[str]:
    """Functions that a runner shares with its scripts. They may use only each other."""
    nodes = [ast.parse(inspect.getsource(function)) for function in functions]
    for node in (each for tree in nodes for each in ast.walk(tree)):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return list(map(ast.unparse, nodes))


def each_array(scene: Scene, name: str, function: str) -> str:
    if isinstance(scene.inputs, Tensor):
        return f"{function}({name})"
    return f"keras.tree.map_structure({function}, {name})"
