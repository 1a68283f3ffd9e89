"""What `explore` asks of a worker."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

from ..cases.case_files import CaseSource


@dataclass(frozen=True)
class Generate:
    """Returns new models, and `tried` with their pairs of layers counted in.

    Model `n` depends on the seed and on the models before it, and on no result.
    """

    entry: ClassVar[str] = "conformance.explore.worker.generate:generate"

    sources: tuple[CaseSource, ...]
    seed: int
    numbers: range
    tried: Counter[tuple[str, str]]  # How often each layer has fed each other layer so far.
