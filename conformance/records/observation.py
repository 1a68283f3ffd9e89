"""What a cell did. An observation holds no opinion."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .rows import Rows

CellName = tuple[str, str]  # A case's id and a runner.
# A step from one line to the next, in a file below `keras/src`. Minus a function's first line is
# its entry, and 0 its exit.
Arc = tuple[str, int, int]
Stage = Literal["build", "export", "load", "run"]
# How a cell saved time: with other paths of its case in one task, or in a pack of several cases.
Shortcut = Literal["", "together", "pack"]
FailureKind = Literal[
    "error",
    "crash",
    "timeout",
    "missing_api",  # Of Keras's.
    "dropped_api",  # A framework or a runtime lacks something that a runner or a remedy calls.
    "not_installed",
    "blocked",
]


@dataclass(frozen=True)
class Spec:
    """A declared shape and dtype. `None` is an unknown size, an unknown rank or no dtype."""

    shape: tuple[int | None, ...] | None
    dtype: str | None
    place: str = ""


@dataclass(frozen=True)
class Output:
    place: str  # In the output's structure: `[0]['boxes']`.
    dtype: str  # As the runtime gave it. `values` holds 16-bit floats as float32.
    values: np.ndarray
    spread: np.ndarray | None = None  # How far each element moved under one-ulp changes.
    is_tensor: bool = False  # It came as a framework's tensor, and not from NumPy or Python.


@dataclass(frozen=True)
class Failure:
    stage: Stage
    type: str
    message: str
    traceback: str = ""
    kind: FailureKind = "error"
    lacks: str = ""  # Such as `torch 2.16.0 has no torch.jit.trace`, whoever asked for it.

    @property
    def text(self) -> str:
        return f"{self.type}: {self.message}" if self.type else self.message


@dataclass(frozen=True)
class Expectation:
    """What the formula or a law says that the outputs should be."""

    source: str
    outputs: list[Output]


@dataclass(frozen=True)
class Pair:
    """Two results that a path has worked out in different ways, and that should agree."""

    source: str  # Of `expected`.
    actual: list[Output]
    expected: list[Output]
    precision: str = "float32"  # The dtype whose tolerance they get.


@dataclass(frozen=True)
class Extras:
    """What a path has seen besides the outputs."""

    false_claims: list[str] = field(default_factory=list)  # About the inside of its graph.
    lost_weights: list[str] = field(default_factory=list)
    unoptimised: list[Output] | None = None  # With the runtime's optimisations off.
    pairs: list[Pair] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)  # Why a check could not be made.
    undeclared: list[str] = field(default_factory=list)  # What its graph should say, and does not.


@dataclass(frozen=True)
class Call:
    """A cell at one choice of sizes."""

    sizes: dict[str, int]
    outputs: list[Output] | None = None
    failure: Failure | None = None
    inferred: list[Spec] | None = None  # By Keras, for inputs of exactly these sizes.
    stated: list[Spec] | None = None  # By the case.
    formula: Expectation | None = None
    laws: list[Expectation] = field(default_factory=list)
    properties: dict[str, bool] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)  # What the call should have left alone.
    extras: Extras | None = None
    unchecked: list[str] = field(default_factory=list)  # Each law that raised, with its error.


@dataclass(frozen=True)
class Batch:
    """Some rows of a user's example. With a `failure` and nothing `expected`, the model raised."""

    first: int
    count: int
    expected: list[Output] = field(default_factory=list)
    actual: list[Output] = field(default_factory=list)
    failure: Failure | None = None


@dataclass(frozen=True)
class Use:
    """Another way to use a user's model than a call with every input, and how that went."""

    what: str
    expected: list[Output] = field(default_factory=list)
    actual: list[Output] = field(default_factory=list)
    failure: Failure | None = None
    unmasked: tuple[str, ...] = ()  # Layers that take a mask, and did not get their input's.


@dataclass(frozen=True)
class Observation:
    case: str
    runner: str
    failure: Failure | None = None  # Before any call.
    calls: list[Call] = field(default_factory=list)
    layers: tuple[str, ...] = ()
    declared_inputs: list[Spec | None] | None = None
    declared: list[Spec] | None = None
    listens: bool | None = None  # Whether other inputs gave other outputs.
    via: str = ""  # The exporter that really ran.
    inherited: bool = False  # From a runner that fails on trivial models; this cell never ran.
    seconds: float = 0.0
    graph: str = ""  # The artifact's, when it was asked for.
    functions: tuple[str, ...] = ()  # Those of Keras's that ran, if it was traced. Not stored.
    arcs: frozenset[Arc] = frozenset()  # Through changed functions, if watched. Not stored.
    after: tuple[CellName, ...] = ()  # What was run first on purpose, in the same fresh process.
    previous: CellName | None = None  # What a warm worker happened to run just before.
    shortcut: Shortcut = ""
    lacks_spread: bool = False  # None was measured, so its tolerance is the floor.
    spoilt: list[str] = field(default_factory=list)  # What saving changed in the original model.
    broken_promises: list[str] = field(default_factory=list)  # Of the artifact's interface.
    # These are for `check`.
    compression: str = ""  # `int8` or `float16`, if a given artifact holds such numbers.
    export_call: tuple[str, ...] = ()  # As source.
    has_arguments: bool = False  # That call has more than a plain `model.export`.
    rows: Rows | None = None
    batches: list[Batch] = field(default_factory=list)  # The few that are furthest off.
    borrows_spread: bool = False
    uses: list[Use] = field(default_factory=list)
    freezes: tuple[str, ...] = ()  # As `Loaded.freezes`.
    doubts: list[str] = field(default_factory=list)  # Why right outputs prove too little.

    def call_at(self, sizes: dict[str, int]) -> Call | None:
        return next((call for call in self.calls if call.sizes == sizes), None)
