"""Finds the nodes of a loop's or a branch's body in a flat graph, of any format."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

Node = TypeVar("Node")
Needs = Mapping[Node, Iterable[Node]]  # For each node in order, those whose outputs it takes.


def needed(needs: Needs[Node], roots: Iterable[Node], without: Node | None = None) -> set[Node]:
    found = set(roots)
    for each in reversed(list(needs)):
        if each in found and each != without:
            found.update(needs[each])
    return found


def after(needs: Needs[Node], roots: Iterable[Node], without: Node) -> set[Node]:
    """The nodes that depend on the roots, other than through `without`."""
    found = set(roots)
    for each, taken in needs.items():
        if each != without and not found.isdisjoint(taken):
            found.add(each)
    return found


def only_for(
    needs: Needs[Node], side: Iterable[Node], others: Iterable[Node], marker: Node
) -> set[Node]:
    """The nodes that this side of the branch at `marker` needs, and none of the `others` do."""
    return needed(needs, side) - needed(needs, others, without=marker)
