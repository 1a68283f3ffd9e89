"""What a path is, how paths are discovered, and how runners are named."""

import enum
import functools
import pathlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import trees
from .cases.grid import Kind
from .cases.ranks import Rank
from .cases.tensors import Tensor
from .errors import UsageError, suggest
from .plugins import members
from .records.observation import Extras, Output, Spec
from .remedy import OPTION as REMEDY
from .remedy import remedies_in

BARE = ("keras", "absent")  # The option that loads an artifact in a process without Keras.
Formula = Callable[[Any], list[Output] | None]  # A case's right outputs for these inputs, if known.


class Role(enum.Enum):
    """What a path's outputs are for. The engine goes by this, and never by a path's name."""

    REFERENCE = enum.auto()  # The model itself, which the other paths are compared with.
    INFERENCE = enum.auto()  # No outputs, only the shapes and dtypes that Keras infers.
    GRADIENTS = enum.auto()  # They are compared with finite differences, and across backends.
    RELOAD = enum.auto()  # A saved and loaded model, which also draws the same random numbers.
    COPY = enum.auto()  # Any other way to get the reference's outputs, such as an export.


@dataclass(frozen=True)
class Reach:
    """For each tier, the highest rank of the cases that a path gets. `None` is no case."""

    smoke: Rank | None
    standard: Rank | None
    full: Rank


class Cost(enum.Enum):
    """How many cases each tier gives a path: the slower or the less used it is, the fewer.

    The value is a rough figure of CPU seconds for a cell, by which work is ordered and shared out.
    A `SIDE` path is less used than another that does the same job, so it gets fewer cases.
    A `MINOR` one runs little of Keras that another does not, so most of its cases are in `full`.
    """

    REFERENCE = 0.1, Reach(Rank.FIRST, Rank.CROSSED, Rank.ALL)
    CHEAP = 0.11, Reach(Rank.SMOKE, Rank.VARIANTS, Rank.VARIANTS)
    COPY = 0.111, Reach(None, Rank.VALUES, Rank.VALUES)
    SIDE_COPY = 0.112, Reach(None, Rank.FIRST, Rank.FIRST)
    QUICK_EXPORT = 0.12, Reach(Rank.SMOKE, Rank.PAIRS, Rank.PAIRS)
    QUICK_SIDE_EXPORT = 0.13, Reach(Rank.SMOKE, Rank.MAIN, Rank.PAIRS)
    QUICK_GRADIENT = 0.14, Reach(None, Rank.VALUES, Rank.PAIRS)
    SIDE_EXPORT = 0.3, Reach(None, Rank.FIRST, Rank.VALUES)
    COMPILED_GRADIENT = 0.31, Reach(None, Rank.FIRST, Rank.FIRST)
    MINOR_EXPORT = 0.45, Reach(Rank.SMOKE, Rank.FIRST, Rank.VALUES)
    EXPORT = 0.5, Reach(Rank.SMOKE, Rank.MAIN, Rank.VALUES)
    SLOW_EXPORT = 2.0, Reach(Rank.SMOKE, Rank.FIRST, Rank.FIRST)
    SLOW_MINOR_EXPORT = 2.05, Reach(Rank.SMOKE, Rank.SMOKE, Rank.FIRST)
    SLOW_SIDE_EXPORT = 2.1, Reach(None, Rank.SMOKE, Rank.FIRST)
    COMPILER = 20.0, Reach(None, None, Rank.SMOKE)

    seconds: float
    reach: Reach

    def __new__(cls, seconds: float, reach: Reach) -> "Cost":
        cost = object.__new__(cls)
        cost._value_, cost.seconds, cost.reach = seconds, seconds, reach
        return cost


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
    traced: Mapping[str, int]  # The sizes to trace on.
    functional: bool  # The model itself declares `inputs`. Otherwise exporters must be told.

    @property
    def tensors(self) -> list[Tensor]:
        return trees.flatten(self.inputs)


@dataclass(frozen=True)
class Subject(Scene):
    """A built model with its weights, which has been called once."""

    model: Any
    example: Any  # NumPy inputs at the sizes to trace on.
    folder: pathlib.Path  # Empty, and removed after the cell.
    classes: Mapping[str, Any]  # The custom objects, by name.
    outputs: Any  # The structure of the model's outputs.
    rebuild: Callable[[], Any]  # Gives another model with the same weights.

    def pack(self, outputs: Sequence[Any]) -> Any:
        """Flat outputs in the model's structure. A wrong count stays flat, for the judge to see."""
        like = self.outputs
        return trees.pack(like, outputs) if len(outputs) == len(trees.flatten(like)) else outputs


@dataclass(frozen=True)
class Loaded:
    """An artifact, ready to be called with NumPy inputs in the model's structure."""

    call: Callable[[Any], Any]
    inputs: Sequence[Spec | None] | None = None  # What it declares; `None` for a dropped input.
    outputs: Sequence[Spec] | None = None
    via: str = ""
    examine: Callable[[Any], Extras] | None = None  # Gets the inputs, after each call.
    graph: Callable[[], str] | None = None  # For people to read.
    compression: str = ""  # `int8` or `float16`, for a user's own artifact that holds such numbers.
    # Of `values` and `sizes`: a Python decision by these was made once, when the file was traced.
    freezes: Sequence[str] = ()
    # For `Role.GRADIENTS`: what `call` should return for these inputs. It then replaces `examine`.
    from_formula: Callable[[Formula, Any], list[Output] | None] | None = None


@dataclass(frozen=True)
class Script:
    """A path as a user would write it: from `model` and `x` to `actual`."""

    prepare: Sequence[str]  # May use `example`, the inputs at the traced sizes.
    run: str  # An expression.
    imports: Sequence[str] = ()
    declared: str = ""  # An expression: for each output, its declared shape.
    definitions: Sequence[str] = ()  # The source of functions that the others call.
    audit: str = ""  # An expression: the false claims, or the lost weights.
    pairs: Mapping[str, str] = field(default_factory=dict)  # Lines to `actual` and `expected`.
    examine: str = ""  # A statement that raises where `Loaded.examine` did.
    backend: str = ""  # An expression for KERAS_BACKEND, when it is not just the runner's.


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
    # By backend: options such as `opset=17`, which the full tier shares out among the layers.
    variations: Mapping[str, Sequence[str]] = field(default_factory=dict)
    static_on: Sequence[str] = ()  # Backends whose artifact is documented to have one size.
    apart_on: Sequence[str] = ()  # Backends on which it needs an environment of its own.
    ops_on: Sequence[str] = ()  # Backends on which the full tier gives it the main cases of ops.
    standalone: bool = False  # Its artifact promises to run without Keras.
    learns: bool = False  # The same as `role=Role.GRADIENTS`.
    file: str = ""  # The artifact, within the subject's folder.
    shipped: bool = False  # `check` tries it by default.
    alternatives: Sequence[str] = ()  # Other paths to the same format, for `check` to try instead.
    role: Role = Role.COPY
    runtime: str = ""  # What a user must do as `load` does, for `check`'s verdict to hold.
    kinds: Sequence[Kind] = (Kind.MODEL, Kind.OP)  # Of the cases that it takes.
    # Names that it calls and that their package has retired, so `--require` accepts their absence.
    retired: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.learns:
            object.__setattr__(self, "role", Role.GRADIENTS)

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

    @property
    def role(self) -> Role:
        """A stored run may hold a third party's path that is no longer installed."""
        return all_paths()[self.path].role if self.path in all_paths() else Role.COPY

    @property
    def is_keras(self) -> bool:
        return self.path in all_paths() and all_paths()[self.path].is_keras

    @property
    def origin(self) -> str | None:
        """The other backend that writes the artifact."""
        return dict(self.options).get("from")

    @property
    def release(self) -> str | None:
        """The older Keras that writes the artifact."""
        return dict(self.options).get("release")

    @property
    def is_bare(self) -> bool:
        return BARE in self.options

    def with_option(self, name: str, value: str) -> "Runner":
        options = dict(self.options) | {name: value}
        return Runner(self.backend, self.path, tuple(sorted(options.items())))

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
    paths = members("conformance.runners", Path)
    if not paths:
        raise UsageError("No path is registered. Install the package: `pip install -e .`")
    paths.sort(key=lambda p: (not p.is_keras, min(c.seconds for c in p.costs.values()), p.name))
    return {path.name: path for path in paths}


def path_named(name: str) -> Path:
    if name not in all_paths():
        raise UsageError(f"No path is called '{name}'.{suggest(name, all_paths())}")
    return all_paths()[name]


@functools.cache
def runner_for(role: Role, backend: str) -> Runner:
    return Runner(backend, next(name for name, path in all_paths().items() if path.role is role))


def reference_of(backend: str) -> Runner:
    return runner_for(Role.REFERENCE, backend)


def role_of(runner: str) -> Role:
    return Runner.parse(runner).role


def check_runner(runner: Runner) -> None:
    path = path_named(runner.path)
    if path.cost(runner.backend) is None:
        offered = ", ".join(path.costs)
        raise UsageError(f"{runner.backend} has no path '{path.name}'. It exists on: {offered}.")
    for name, value in runner.options:
        if (name, value) == BARE and path.standalone:
            continue
        if name == REMEDY and not path.is_keras and remedies_in({name: value}):
            continue
        if name not in path.options:
            raise UsageError(f"{path.name} has no option '{name}'.{suggest(name, path.options)}")
        if value not in path.options[name]:
            raise UsageError(f"{path.name}: {name} must be one of {', '.join(path.options[name])}.")
