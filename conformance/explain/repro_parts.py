"""Everything that a script needs to rebuild a case, as source; and the task that collects it."""

from dataclasses import dataclass
from typing import ClassVar

from ..cases.case_files import CaseSource
from ..cases.edits import Edit
from ..paths import Runner, Scene
from .program import Program

FEW_VALUES = 24  # A reader can take in this many, so a script writes them out.


@dataclass(frozen=True)
class ReproParts:
    program: Program | None  # None for an edited program, whose program the caller already has.
    scene: Scene
    seed: int
    weights: list[str]  # An expression for each.
    finalize: bool  # Some layer computes from copies of its weights.
    inputs: list[str]  # At the failing sizes, which they spell by name.
    example: list[str]  # At the traced sizes.
    check: str = ""  # The call of the property that failed.
    formula: Program | None = None  # The call of the case's formula, if that is short.
    returns_model: bool = False  # The case made the model itself, and not its outputs.
    twin: "ReproParts | None" = None  # The second model, for a law that needs one.
    masked: tuple[bool, ...] = ()  # For each input, whether the variant masks it.
    channel_axes: tuple[int | None, ...] = ()  # By rank: where the variant puts the channels.
    is_routine: bool = False  # The program's outputs are then a function, which stands for a model.
    watching: tuple[str, ...] = ()  # The functions that tell whether the model has changed.


@dataclass(frozen=True)
class CollectReproParts:
    """Returns the `ReproParts` of a cell, or the reason why its source cannot be written."""

    entry: ClassVar[str] = "conformance.explain.worker.collect_parts:collect"

    sources: tuple[CaseSource, ...]
    case: str
    runner: Runner
    seed: int
    sizes: dict[str, int]
    edit: Edit = Edit()
    failed_property: str = ""
    failed_law: str = ""
    against: tuple[str, ...] = ()  # The references from which the outputs differ.
