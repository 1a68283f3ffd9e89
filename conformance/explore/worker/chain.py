"""Joins cases into one model, and only where each gets the input that it declares."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import keras

from ... import trees
from ...cases.case import Case
from ...cases.grid import Grid, Kind
from ...cases.tensors import BATCH, Dim, Tensor, is_scalable, merge_dims
from ...records.observation import Failure
from ...worker import build
from ...worker.attempt import attempt

Shape = tuple[int | None, ...]
Pair = tuple[str, str]  # Two grids, of which the first feeds the second.
_DRAWS = 60  # Most cases do not fit a given tensor.
_BRANCHING = 0.25


@dataclass(frozen=True)
class Link:
    case: Case
    feeds: tuple[int, ...]  # For each of its inputs, the number of a node.


@dataclass(frozen=True)
class Node:
    """A tensor of the model. The model's input is the first."""

    tensor: Any
    shapes: tuple[Shape, ...]  # Its shape at each of the model's sizes.
    maker: str = ""


def can_link(grid: Grid) -> bool:
    whole = grid.sampling.deep or grid.expects.raises or grid.name.startswith("models/")
    return grid.kind is Kind.MODEL and not (whole or grid.seeding.own_weights)


def draw_case(grid: Grid, rng: random.Random, masked: bool) -> Case | None:
    """Draws any arguments of the grid. Returns `None` if that case cannot be part of a chain."""
    plain = Case(grid, tuple(rng.randrange(len(values)) for values in grid.vary.values()))
    if not plain.legal or plain.ask(grid.behaviour.repeat) > 1 or not plain.batched:
        return None
    if plain.ask(grid.behaviour.random) or plain.ask(grid.behaviour.vacuous):
        return None
    if masked and grid.abilities.masking and any(len(t.axes) > 2 for t in plain.declared_tensors):
        return under if (under := Case(grid, plain.choice, frozenset(["masked"]))).legal else None
    return plain


def apply(link: Link, tensors: Sequence[Any]) -> list[Any]:
    return trees.flatten(build.call_function(link.case, [tensors[n] for n in link.feeds], {}))


def outputs_of(links: Sequence[Link], x: Any) -> Any:
    """Applies the links to `x`, and returns every tensor that no later link takes."""
    tensors = [x]
    for link in links:
        tensors += apply(link, tensors)
    taken = {number for link in links for number in link.feeds}
    ends = [tensor for number, tensor in enumerate(tensors) if number not in taken]
    return ends[0] if len(ends) == 1 else ends


class Chain:
    """A model that is being generated, one link at a time."""

    def __init__(self, x: Tensor, sizes: Sequence[dict[str, int]], masked: bool) -> None:
        self.x, self.masked, self.links = x, masked, list[Link]()
        placeholder = keras.Input(batch_shape=x.symbolic_shape, dtype=x.dtype)
        self.nodes = [Node(placeholder, tuple(map(x.shape, sizes)))]

    def pairs(self, link: Link) -> list[Pair]:
        makers = (self.nodes[number].maker for number in link.feeds)
        return [(maker, link.case.grid.name) for maker in makers]

    def add(self, link: Link) -> bool:
        """Adds the link, and returns whether Keras could build it.

        A link that cannot be built stays in the model, since its error is a finding.
        """
        self.links.append(link)
        made = attempt("build", self._nodes_of, link)
        self.nodes += [] if isinstance(made, Failure) else made
        return not isinstance(made, Failure)

    def _nodes_of(self, link: Link) -> list[Node]:
        made, start = apply(link, [node.tensor for node in self.nodes]), self.nodes[0]
        so_far = keras.Function(start.tensor, made)
        rows = [so_far(keras.KerasTensor(shape, self.x.dtype)) for shape in start.shapes]
        shapes = ([tuple(row[index].shape) for row in rows] for index in range(len(made)))
        return [Node(t, tuple(s), link.case.grid.name) for t, s in zip(made, shapes, strict=True)]

    def choose(
        self, grids: Sequence[Grid], rng: random.Random, tried: Counter[Pair]
    ) -> Link | None:
        """Draws links that fit, and takes the one whose pair of layers has been tried least."""
        last = len(self.nodes) - 1
        source = rng.randint(0, last) if rng.random() < _BRANCHING else last
        cases = filter(
            None, (draw_case(rng.choice(grids), rng, self.masked) for _ in range(_DRAWS))
        )
        links = (link for case in cases for link in self._fitting(case, source, rng))
        return min(links, key=lambda link: min(tried[p] for p in self.pairs(link)), default=None)

    def _fitting(self, case: Case, source: int, rng: random.Random) -> Iterator[Link]:
        wanted, feeds = case.declared_tensors, [source]
        dims = merge_dims(wanted)
        for count in range(1, len(wanted) + 1):
            others = rng.sample(range(len(self.nodes)), len(self.nodes))
            # A tensor that is not fed yet comes first, so that merging layers join branches.
            options = sorted(others, key=feeds.__contains__) if count > 1 else [feeds.pop()]
            fits = (n for n in options if self._fit(wanted[:count], [*feeds, n], dims))
            if (number := next(fits, None)) is None:
                return
            feeds.append(number)
        yield Link(case, tuple(feeds))

    def _fit(self, wanted: Sequence[Tensor], feeds: Sequence[int], dims: dict[str, Dim]) -> bool:
        bound = {BATCH: tuple(shape[0] for shape in self.nodes[0].shapes)}
        for tensor, number in zip(wanted, feeds, strict=True):
            node = self.nodes[number]
            # A layer that wants pixels or tokens can only come first.
            if not (is_scalable(tensor) and tensor.dtype == node.tensor.dtype == "float32"):
                return False
            if len(tensor.axes) != len(node.tensor.shape):
                return False
            for index, axis in enumerate(tensor.axes):
                sizes = tuple(shape[index] for shape in node.shapes)
                if isinstance(axis, int):
                    fits = node.tensor.shape[index] == axis
                else:
                    fits = all(size and dims[axis.name].allows(size) for size in sizes)
                    fits = fits and bound.setdefault(axis.name, sizes) == sizes
                if not fits:
                    return False
        return True
