"""A user's model as the calls of layers and ops that it makes, as `CutLayers` stores it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

FILE, MARK = "parts.json", "<tensor {}>"


@dataclass(frozen=True)
class LayerCall:
    """One call of a layer or an op. Each tensor is identified by a number."""

    name: str
    kind: str  # Its class.
    config: dict[str, Any]  # As Keras serialises it.
    arguments: Any  # The same, with a mark for each tensor.
    takes: list[int]
    gives: list[int | None]
    masks: dict[int, int]  # For a tensor that it takes, the mask that came with it.
    weights: int  # How many weights it has.
    fits_one: bool  # It runs when each of its dimensions is 1, as some exporters trace it.
    holds: list[int] = field(default_factory=list)  # The calls inside a custom layer.
    ops: dict[str, str] = field(default_factory=dict)  # The line at which its own code calls each.


class LayerGraph(msgspec.Struct, frozen=True, rename={"calls": "pieces"}):
    calls: list[LayerCall]  # In order. Custom layers that hold other layers come last.
    shapes: dict[int, list[tuple[int, ...]]]  # Of each tensor, at each choice of sizes.
    dtypes: dict[int, str]
    sizes: list[dict[str, int]]
    functional: bool
    name: str  # The model's.
    ops: dict[str, str] = {}  # As for a call, in the model's own code and in layers with no config.


def read(folder: Path) -> LayerGraph:
    return msgspec.json.decode((folder / FILE).read_bytes(), type=LayerGraph)
