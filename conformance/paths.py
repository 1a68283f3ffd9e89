"""What a path is, how paths are discovered, and how runners are named."""

import enum
import functools
import pathlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from . import trees
from .cases.grid import Kind
from .cases.ranks import Rank
from .cases.tensors import Tensor
from .errors import UsageError, suggest
from .plugins import members
from .records.observation import Extras, Output, Spec
from .remedy import OPTION as REMEDY
from .remedy import remedies_in

LIFE = "after"  # The option that says what the model has been through before it is exported.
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
class Cost:
    """What a cell of a path costs, and how far each tier reaches on it.

    `seconds` is a rough figure of CPU time, by which work is ordered and shared out. Each tier has
    the last rank of the cases that the path gets, or `None` for no case.
    """

    seconds: float
    smoke: Rank | None
    standard: Rank | None
    full: Rank
    built_in_only: bool = False  # Other cases get it only when `--path` names it.
    # The full tier also gives it the hard variants and the dtypes, though not their whole ranks.
    with_hard_cases: bool = False

    def reaching(self, standard: Rank) -> "Cost":
        """For an export, which the full tier gives every value of every argument."""
        return replace(self, standard=standard, full=max(self.full, Rank.VALUES))

    # These have names. A `SIDE` path is less used than another that does the same job. A `MINOR`
    # one runs little of Keras that another does not.
    REFERENCE: ClassVar["Cost"]
    CHEAP: ClassVar["Cost"]
    COPY: ClassVar["Cost"]
    SIDE_COPY: ClassVar["Cost"]
    QUICK_EXPORT: ClassVar["Cost"]
    QUICK_SIDE_EXPORT: ClassVar["Cost"]
    QUICK_GRADIENT: ClassVar["Cost"]
    SIDE_EXPORT: ClassVar["Cost"]
    COMPILED_GRADIENT: ClassVar["Cost"]
    MINOR_EXPORT: ClassVar["Cost"]
    EXPORT: ClassVar["Cost"]
    SLOW_EXPORT: ClassVar["Cost"]
    SLOW_MINOR_EXPORT: ClassVar["Cost"]
    SLOW_SIDE_EXPORT: ClassVar["Cost"]
    COMPILER: ClassVar["Cost"]


Cost.REFERENCE = Cost(0.1, Rank.FIRST, Rank.CROSSED, Rank.ALL)
Cost.CHEAP = Cost(0.11, Rank.SMOKE, Rank.VARIANTS, Rank.VARIANTS)
Cost.COPY = Cost(0.11, None, Rank.VALUES, Rank.VALUES, built_in_only=True)
Cost.SIDE_COPY = Cost(0.11, None, Rank.FIRST, Rank.FIRST, built_in_only=True)
Cost.QUICK_EXPORT = Cost(0.12, Rank.SMOKE, Rank.PAIRS, Rank.PAIRS)
Cost.QUICK_SIDE_EXPORT = Cost(0.13, Rank.SMOKE, Rank.MAIN, Rank.PAIRS)
Cost.QUICK_GRADIENT = Cost(0.14, None, Rank.VALUES, Rank.PAIRS)
Cost.SIDE_EXPORT = Cost(0.3, None, Rank.FIRST, Rank.VALUES)
Cost.COMPILED_GRADIENT = Cost(0.3, None, Rank.FIRST, Rank.FIRST)
Cost.MINOR_EXPORT = Cost(0.45, Rank.SMOKE, Rank.FIRST, Rank.VALUES)
Cost.EXPORT = Cost(0.5, Rank.SMOKE, Rank.MAIN, Rank.VALUES)
Cost.SLOW_EXPORT = Cost(2, Rank.SMOKE, Rank.FIRST, Rank.FIRST)
Cost.SLOW_MINOR_EXPORT = Cost(2, Rank.SMOKE, Rank.SMOKE, Rank.FIRST)
Cost.SLOW_SIDE_EXPORT = Cost(2, None, Rank.SMOKE, Rank.FIRST)
Cost.COMPILER = Cost(20, None, None, Rank.SMOKE)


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
    # Says where the names, order or dtypes of its inputs and outputs are not as promised.
    interface: Callable[[], list[str]] | None = None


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
    interface: str = ""  # An expression for what `Loaded.interface` returns.
    readying: int = 0  # So many lines at the start of `prepare` do what `Path.ready` does.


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
    file: str = ""  # The artifact, within the subject's folder.
    shipped: bool = False  # `check` tries it by default.
    alternatives: Sequence[str] = ()  # Other paths to the same format, for `check` to try instead.
    role: Role = Role.COPY
    runtime: str = ""  # What a user must do as `load` does, for `check`'s verdict to hold.
    kinds: Sequence[Kind] = (Kind.MODEL, Kind.OP)  # Of the cases that it takes.
    # Names that it calls and that their package has retired, so `--require` accepts their absence.
    retired: Sequence[str] = ()
    # Backends on which it only runs Keras, and so may share a process and a build with its like.
    together_on: Sequence[str] = ()
    changes_model: bool = False  # The next path in that process then gets a model of its own.
    packs_on: Sequence[str] = ()  # Backends on which several cases may go into one export.
    # What it needs, as pip calls it, with the GitHub repository of each. Runs note their versions.
    packages: Mapping[str, str] = field(default_factory=dict)
    standard_ops_on: Sequence[str] = ()  # Those of `ops_on` on which the standard tier does so too.
    # Does to the model what comes before it is saved or exported, such as `compile`.
    ready: Callable[[Subject], Subject] | None = None
    compiles: bool = False  # It is meant to change the model, which a save or an export is not.

    def cost(self, backend: str) -> Cost | None:
        return self.costs.get(backend, self.costs.get("*"))

    def is_together_on(self, backend: str) -> bool:
        return backend in self.together_on or "*" in self.together_on

    def modules(self, backend: str) -> list[str]:
        return [*self.requires.get("*", ()), *self.requires.get(backend, ())]


@dataclass(frozen=True, order=True)
class Runner:
    backend: str
    path: str
    options: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        if not self.options:
            return f"{self.backend}/{self.path}"
        listed = ",".join(f"{name}={value}" for name, value in self.options)
        return f"{self.backend}/{self.path}" + f"[{listed}]"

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
