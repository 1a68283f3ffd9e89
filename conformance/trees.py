"""Nested lists, tuples and dicts, in Keras's order, for code that must not import Keras."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any


def walk(tree: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Each leaf with its place, written as Python indexing: `[0]['boxes']`."""
    if isinstance(tree, Mapping):
        for key in sorted(tree):
            yield from walk(tree[key], f"{place}[{key!r}]")
    elif isinstance(tree, list | tuple):
        for index, branch in enumerate(tree):
            yield from walk(branch, f"{place}[{index}]")
    else:
        yield place, tree


def flatten(tree: Any) -> list[Any]:
    if isinstance(tree, list | tuple):
        return [leaf for branch in tree for leaf in flatten(branch)]
    return flatten([tree[key] for key in sorted(tree)]) if isinstance(tree, Mapping) else [tree]


def pack(like: Any, leaves: Iterable[Any]) -> Any:
    """The inverse of `flatten`. Dicts keep their insertion order, which some exporters follow."""
    supply = iter(leaves)

    def fill(tree: Any) -> Any:
        if isinstance(tree, Mapping):
            filled = {key: fill(tree[key]) for key in sorted(tree)}
            return {key: filled[key] for key in tree}
        if isinstance(tree, list | tuple):
            branches = [fill(branch) for branch in tree]
            return tuple(branches) if isinstance(tree, tuple) else branches
        return next(supply)

    return fill(like)


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    return pack(tree, [function(leaf) for leaf in flatten(tree)])


def in_insertion_order(tree: Any) -> list[Any]:
    """The leaves as torch and OpenVINO take them."""
    if isinstance(tree, Mapping | list | tuple):
        branches = tree.values() if isinstance(tree, Mapping) else tree
        return [leaf for branch in branches for leaf in in_insertion_order(branch)]
    return [tree]
