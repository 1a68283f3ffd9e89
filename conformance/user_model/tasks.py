"""What `check` asks of a worker."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .profile import Source


@dataclass(frozen=True)
class MakeProfile:
    """Returns a `ModelProfile`; or, when the model does not load on this backend, the reason."""

    entry: ClassVar[str] = "conformance.user_model.worker.make_profile:make_profile"

    source: Source
    folder: str
    asked: Mapping[str, Sequence[int]]  # The values of `--dim`.
    example: Mapping[str, np.ndarray]
    seed: int
    own_weights: bool
    gigabytes: float = math.inf  # The value of `--memory`.


@dataclass(frozen=True)
class CutLayers:
    """Stores each layer with the inputs that it got, and returns the `LayerGraph`."""

    entry: ClassVar[str] = "conformance.user_model.worker.cut_layers:cut_layers"

    folder: str
    case: str
    seed: int


@dataclass(frozen=True)
class FindReloadDifference:
    """Returns the name and the class of the first layer that a save and a load change."""

    entry: ClassVar[str] = "conformance.user_model.worker.cut_layers:find_reload_difference"

    folder: str
    case: str
    seed: int
