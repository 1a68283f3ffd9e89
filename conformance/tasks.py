"""What the controller asks of a worker. A task imports Keras only when it is performed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

from .cases import ids
from .cases.case_files import load
from .cases.edits import Edit
from .cases.weights_and_inputs import case_seed
from .paths import Runner
from .records.observation import Observation, Stage
from .worker.trivial_models import PROBES


@dataclass(frozen=True)
class Bench:
    """What a worker offers to the task at hand."""

    scratch: str
    announce: Callable[[Stage], None]


class Task(Protocol):
    def perform(self, bench: Bench) -> Any: ...


@dataclass(frozen=True)
class Observe:
    case: str
    runner: Runner
    folders: tuple[str, ...]
    seed: int
    edit: Edit = Edit()
    folder: str | None = None  # For the artifact, when it is to outlive the cell.
    exports: bool = True  # Otherwise `folder` already holds the artifact.
    loads: bool = True
    shows_graph: bool = False

    def perform(self, bench: Bench) -> Observation:
        from .worker.observe import observe

        case = ids.parse(self.case, PROBES if self.case in PROBES else load(self.folders))
        case, seed = case.edited(self.edit), case_seed(case, self.seed)
        started = time.process_time()
        seen = observe(case, seed, self, bench)
        return replace(seen, seconds=round(time.process_time() - started, 3))
