"""Consecutive calls of a model: what goes in, what comes out, and which sizes are the same."""

import functools
import json
from dataclasses import dataclass

from .layer_graph import MARK, LayerCall, LayerGraph

PART = "model/part"


@dataclass(frozen=True, eq=False)
class Subgraph:
    graph: LayerGraph
    at: int
    more: int = 0

    @property
    def id(self) -> str:
        settings = [f"{name}={n}" for name, n in (("at", self.at), ("more", self.more)) if n]
        return PART + (f"[{','.join(settings)}]" if settings else "")

    @property
    def calls(self) -> list[LayerCall]:
        return self.graph.calls[self.at : self.at + self.more + 1]

    @functools.cached_property
    def _taken(self) -> list[int]:
        made: set[int | None] = set()
        taken = []
        for call in self.calls:
            taken += [number for number in call.takes if number not in made]
            made.update(call.gives)
        return list(dict.fromkeys(taken))

    @property
    def masks(self) -> dict[int, int]:
        """The mask of each input that has one. It must be fed too, or the cut would lose it."""
        return {n: m for call in self.calls for n, m in call.masks.items() if n in self._taken}

    @property
    def inputs(self) -> list[int]:
        return list(dict.fromkeys([*self._taken, *self.masks.values()]))

    @property
    def outputs(self) -> list[int]:
        inside = {number for call in self.calls for number in call.takes}
        later = self.graph.calls[self.at + self.more + 1 :]
        needed = {number for call in later if not call.holds for number in call.takes}
        given = [number for call in self.calls for number in call.gives if number is not None]
        return [
            number for number in given if number not in inside or number in needed or not self.more
        ]

    @functools.cached_property
    def _names(self) -> dict[tuple[int, ...], str]:
        """Axes that have the same size in every row are one dimension."""
        rows = self.graph.sizes
        outer = {tuple(row[name] for row in rows): name for name in reversed(rows[0])}
        names: dict[tuple[int, ...], str] = {}
        for number in self.inputs:
            for sizes in zip(*self.graph.shapes[number], strict=True):
                if len(set(sizes)) > 1:
                    names.setdefault(sizes, outer.get(sizes, f"size{len(names)}"))
        return names

    def axes(self, number: int) -> list[int | str]:
        columns = zip(*self.graph.shapes[number], strict=True)
        return [self._names.get(sizes, sizes[0]) for sizes in columns]

    @property
    def sizes(self) -> list[dict[str, int]]:
        """The subgraph's own sizes, for each choice of sizes of the whole model."""
        rows = range(len(self.graph.sizes))
        return [{name: sizes[row] for sizes, name in self._names.items()} for row in rows]

    @property
    def likeness(self) -> str:
        """Equal for calls that differ only in name, weights and values."""
        (call,) = self.calls
        config = {key: value for key, value in call.config["config"].items() if key != "name"}
        text = json.dumps([call.kind, config, call.arguments, len(call.masks)])
        for place, number in enumerate(self.inputs):
            shapes = f"{place} {self.graph.shapes[number]} {self.graph.dtypes[number]}"
            text = text.replace(MARK.format(number), shapes)
        return text
