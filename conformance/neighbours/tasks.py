"""What the search for neighbours asks of a worker, and what a script did there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ..cases.case_files import CaseSource
from ..records.observation import Arc, Output, Spec
from ..tasks import Ask


@dataclass(frozen=True)
class Raised:
    type: str
    message: str
    on_purpose: bool = False  # By a `raise` in Keras's own code.
    fatal: bool = False  # It hung, crashed, or took all the memory that it may have.
    lacks_api: bool = False  # This Keras has no such name or argument.

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.type else self.message


@dataclass(frozen=True)
class Answer:
    """Each key is an expression that can be evaluated at the end of the script."""

    outputs: dict[str, Output] = field(default_factory=dict)
    specs: dict[str, Spec] = field(default_factory=dict)  # Of symbolic tensors.
    facts: dict[str, str] = field(default_factory=dict)  # Such as the entries of a config.
    raised: Raised | None = None
    arcs: frozenset[Arc] = frozenset()
    seconds: float = 0.0


@dataclass(frozen=True)
class Program:
    text: str
    arrays: Mapping[str, np.ndarray]
    watched: tuple[str, ...]
    seconds: float  # Of CPU time, after which it counts as hanging.


@dataclass(frozen=True)
class RunPrograms:
    """Returns an `Answer` for each."""

    entry: ClassVar[str] = "conformance.neighbours.worker.run:run_programs"

    programs: tuple[Program, ...]
    journal: str  # A file whose size says how many were begun, for when the worker is lost.


@dataclass(frozen=True)
class RecordScripts:
    """Returns the `Script` of each case, or `None` for one that makes no call to edit."""

    entry: ClassVar[str] = "conformance.neighbours.worker.record:record_scripts"

    sources: tuple[CaseSource, ...]
    cases: tuple[str, ...]
    seed: int


@dataclass(frozen=True)
class ListExamples:
    """Returns the ids of examples, for each public name that one of these functions is behind."""

    entry: ClassVar[str] = "conformance.neighbours.worker.examples:list_examples"

    functions: tuple[str, ...]  # As the map names them.


LIST_PUBLIC = Ask("conformance.neighbours.worker.examples:list_public")


@dataclass(frozen=True)
class AskFormula:
    """Returns what a case's formula gives for other inputs and arguments, if it takes them."""

    entry: ClassVar[str] = "conformance.neighbours.worker.record:ask_formula"

    sources: tuple[CaseSource, ...]
    case: str
    seed: int
    inputs: Mapping[int, np.ndarray]  # By their place among the case's.
    arguments: Mapping[str, Any]
    weights: tuple[np.ndarray, ...]
