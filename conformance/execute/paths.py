"""What a path is, how paths are discovered, and how runners are named."""

import enum
import functools
import importlib
import importlib.metadata
import pathlib
import pkgutil
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import trees
from ..cases.tensors import Tensor
from ..errors import UsageError, suggest
from .observation import Spec


class Cost(enum.Enum):
    """How dear a cell is, in rough CPU seconds. It decides how many cases a tier gives a path."""

    REFERENCE = 0.1  # What other paths are judged against: every case.
    CHEAP = 0.11
    QUICK_EXPORT = 0.12
    EXPORT = 0.5
    SLOW_EXPORT = 2.0


@dataclass(frozen=True)
class Scene:
    """What a path knows about a model without having it: enough to write a script."""

    backend: str
    inputs: Any  # The model's argument, with a `Tensor` for each leaf.
    names: Sequence[str]  # Of the inputs, in flat order.
    options: Mapping[str, str]
    training: bool
    custom_objects: Sequence[str]
    trains_by_default: bool  # A bare `model(x)` leaves layers such as RandomFlip in training mode.

    @property
    def tensors(self) -> list[Tensor]:
        return trees.flatten(self.inputs)


@dataclass(frozen=True)
class Subject(Scene):
    """A built model with its weights, which has been called once."""

    model: Any
    example: Any  # NumPy inputs at the sizes to trace on.
    folder: pathlib.Path  # Empty, and removed after the cell.
    classes: Mapping[str, type]  # The custom objects, by name.

    def pack(self, outputs: Sequence[Any]) -> Any:
        """Flat outputs in the model's structure. A wrong count stays flat, for the judge to see."""
        like = self.model.output
        return trees.pack(like, outputs) if len(outputs) == len(trees.flatten(like)) else outputs


@dataclass(frozen=True)
class Loaded:
    """An artifact, ready to be called with NumPy inputs in the model's structure."""

    call: Callable[[Any], Any]
    inputs: Sequence[Spec | None] | None = None  # What it declares; `None` for a dropped input.
    outputs: Sequence[Spec] | None = None
    via: str = ""


@dataclass(frozen=True)
class Script:
    """A path as a user would write it: from `model` and `x` to `actual`."""

    prepare: Sequence[str]  # May use `example`, the inputs at the traced sizes.
    run: str  # An expression.
    imports: Sequence[str] = ()
    declared: str = ""  # An expression: for each output, its declared shape.


@dataclass(frozen=True)
class Path:
    """A way to execute a model. The controller imports these, so import frameworks inside."""

    name: str
    costs: Mapping[str, Cost]  # By backend; `*` is any other.
    load: Callable[[Subject], Loaded]
    script: Callable[[Scene], Script]
    export: Callable[[Subject], None] | None = None
    requires: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Modules, by backend.
    options: Mapping[str, Sequence[str]] = field(default_factory=dict)  # The legal values.
    is_keras: bool = False  # What runs is a Keras model, and not a traced graph.
    needs_batch: bool = False
    can_train: bool = False

    def cost(self, backend: str) -> Cost | None:
        return self.costs.get(backend, self.costs.get("*"))

    def modules(self, backend: str) -> list[str]:
        return [*self.requires.get("*", ()), *self.requires.get(backend, ())]


@dataclass(frozen=True, order=True)
class Runner:
    backend: str
    path: str
    options: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        listed = ",".join(f"{name}={value}" for name, value in self.options)
        return f"{self.backend}/{self.path}" + (f"[{listed}]" if listed else "")

    @staticmethod
    @functools.cache
    def parse(text: str) -> "Runner":
        parts = re.fullmatch(r"([\w-]+)/(\w+)(?:\[(\w+=[^,\]]+(?:,\w+=[^,\]]+)*)\])?", text)
        if parts is None:
            raise UsageError(f"'{text}' is not a runner. Write backend/path, as in torch/onnx.")
        options = re.findall(r"(\w+)=([^,]+)", parts[3] or "")
        return Runner(parts[1], parts[2], tuple(sorted(options)))


@functools.cache
def all_paths() -> dict[str, Path]:
    """Every `Path` in the modules and packages that `conformance.runners` entry points name."""
    points = importlib.metadata.entry_points(group="conformance.runners")
    modules = [importlib.import_module(name) for name in sorted({p.module for p in points})]
    for package in list(modules):
        found = pkgutil.iter_modules(getattr(package, "__path__", []))
        names = [f"{package.__name__}.{info.name}" for info in found if info.name[0] != "_"]
        modules += map(importlib.import_module, names)
    paths = [item for module in modules for item in vars(module).values() if isinstance(item, Path)]
    if not paths:
        raise UsageError("No path is registered. Install the package: `pip install -e .`")
    paths.sort(key=lambda p: (not p.is_keras, min(c.value for c in p.costs.values()), p.name))
    return {path.name: path for path in paths}


def path_named(name: str) -> Path:
    if name not in all_paths():
        raise UsageError(f"No path is called '{name}'.{suggest(name, all_paths())}")
    return all_paths()[name]


def check_runner(runner: Runner) -> None:
    path = path_named(runner.path)
    if path.cost(runner.backend) is None:
        offered = ", ".join(path.costs)
        raise UsageError(f"{runner.backend} has no path '{path.name}'. It exists on: {offered}.")
    for name, value in runner.options:
        if name not in path.options:
            raise UsageError(f"{path.name} has no option '{name}'.{suggest(name, path.options)}")
        if value not in path.options[name]:
            raise UsageError(f"{path.name}: {name} must be one of {', '.join(path.options[name])}.")
