"""What the controller asks of a worker.

A task is plain data, so the controller can make one without importing Keras. Its `entry` names the
function that performs it, which the worker imports and calls with the task and a `WorkerContext`.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from .cases.case_files import CaseSource
from .cases.edits import Edit
from .cases.ranks import Rank
from .paths import Runner
from .records.observation import CellName, Stage

# Two unrelated one-layer models. A runner that raises on both is broken for every model.
TRIVIAL_CASES = ("_probe/dense", "_probe/relu")


class Task(Protocol):
    @property
    def entry(self) -> str: ...


@dataclass(frozen=True)
class WorkerContext:
    """What a worker offers to the task at hand."""

    scratch: str  # A folder that is removed when the command ends.
    # Tells the controller where a crash would have happened. A second `run` restarts the clock.
    announce: Callable[[Stage], None]


@dataclass(frozen=True)
class Observe:
    """Runs one cell, and returns its `Observation`."""

    entry: ClassVar[str] = "conformance.worker.observe:observe"

    case: str
    runner: Runner
    sources: tuple[CaseSource, ...]
    seed: int
    edit: Edit = Edit()
    folder: str | None = None  # For the artifact, when it is to outlive the cell.
    exports: bool = True  # Otherwise `folder` already holds the artifact.
    loads: bool = True
    shows_graph: bool = False
    borrows_spread: bool = False  # A reference runs once, and gets another backend's tolerance.
    traces: bool = False  # Whether to note which of Keras's functions run.
    after: tuple[CellName, ...] = ()  # Cells to run first, for what they leave in the process.


@dataclass(frozen=True)
class ObserveTogether:
    """Runs one case on several paths that only run Keras, and returns an `Observation` of each."""

    entry: ClassVar[str] = "conformance.worker.together:observe_together"

    case: str
    runners: tuple[Runner, ...]
    sources: tuple[CaseSource, ...]
    seed: int
    measures: bool  # Whether the reference measures its spread even where nothing asks for it.


@dataclass(frozen=True)
class ObservePack:
    """Exports several cases as one model. Returns an `Observation` of each, or none at all."""

    entry: ClassVar[str] = "conformance.worker.packs:observe_pack"

    cases: tuple[str, ...]
    runner: Runner
    sources: tuple[CaseSource, ...]
    seed: int


@dataclass(frozen=True)
class ObserveLines(Observe):
    """Also records, with coverage.py, which of Keras's lines and branches the cell executes."""

    entry: ClassVar[str] = "conformance.worker.measure_lines:observe_lines"

    data_file: str = ""  # Each worker adds a suffix of its own.


@dataclass(frozen=True)
class TraceCase:
    """Returns the names of Keras's functions that a case runs when it is built and called."""

    entry: ClassVar[str] = "conformance.worker.trace_case:trace_case"

    case: str
    sources: tuple[CaseSource, ...]


@dataclass(frozen=True)
class Watching:
    """Performs a task, and adds to its answer the way that it took through some functions."""

    entry: ClassVar[str] = "conformance.worker.changed_lines:perform"

    task: Task
    spans: Mapping[str, Sequence[tuple[int, int]]]  # The first and last lines, by file.


@dataclass(frozen=True)
class Select:
    """Returns a `CaseInfo` for each case that the patterns, the layers and the rank select."""

    entry: ClassVar[str] = "conformance.worker.select:select"

    sources: tuple[CaseSource, ...]
    patterns: tuple[str, ...] = ()
    layers: tuple[str, ...] = ()
    up_to: Rank = Rank.CROSSED
    file: str | None = None  # Select only the cases of this file.
    without: frozenset[str] = frozenset()  # The names of grids to leave out.
    notes: Path | None = None  # Where to keep which layers each case contains.


@dataclass(frozen=True)
class Resolve:
    """Returns the `CaseInfo` of one id, or the reason why there is no such case."""

    entry: ClassVar[str] = "conformance.worker.select:resolve"

    sources: tuple[CaseSource, ...]
    case: str
    edit: Edit = Edit()


@dataclass(frozen=True)
class ListOwnLayers:
    """Returns the arguments of each layer class that the cases bring, and that is not Keras's."""

    entry: ClassVar[str] = "conformance.worker.api_census:list_own_layers"

    sources: tuple[CaseSource, ...]


@dataclass(frozen=True)
class ListUses:
    """Returns each case's layers or op and, as `Layer.argument`, the arguments that it sets."""

    entry: ClassVar[str] = "conformance.worker.api_census:list_uses"

    sources: tuple[CaseSource, ...]
    cases: tuple[str, ...]


@dataclass(frozen=True)
class Ask:
    """A question that needs no arguments. Its function says what it returns."""

    entry: str


LIST_LAYERS = Ask("conformance.worker.api_census:list_layers")
LIST_OPS = Ask("conformance.worker.api_census:list_ops")
LIST_TRAINING_API = Ask("conformance.worker.api_census:list_training_api")
TRACE_IMPORT = Ask("conformance.worker.trace:trace_import")
SEES_GPU = Ask("conformance.worker.gpu:sees_gpu")


def worker_command(role: str, channel: int, lifeline: int, scratch: str) -> list[str]:
    # -P keeps the user's folder, and any `keras.py` or `layers.py` in it, off the import path.
    module = "conformance.worker.main"
    return [sys.executable, "-P", "-m", module, role, str(channel), str(lifeline), scratch]
