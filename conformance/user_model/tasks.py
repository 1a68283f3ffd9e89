"""What `check` asks of a worker."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from ..tasks import Observe
from .example import Example
from .profile import Source

NEEDS_TENSORFLOW = "Only TensorFlow takes text: add --backend tensorflow."


@dataclass(frozen=True)
class MakeProfile:
    """Returns a `ModelProfile`; or, when the model does not load on this backend, the reason."""

    entry: ClassVar[str] = "conformance.user_model.worker.make_profile:make_profile"

    source: Source
    folder: str
    asked: Mapping[str, Sequence[int]]  # The values of `--dim`.
    example: Example
    seed: int
    gigabytes: float = math.inf  # The value of `--memory`.
    real_sizes: bool = True
    for_export: bool = False


@dataclass(frozen=True)
class FindDecisions:
    """Returns more sizes to try, and each `Decision` that no tried input takes the other way."""

    entry: ClassVar[str] = "conformance.user_model.worker.find_decisions:find_decisions"
    folder: str
    seed: int
    probes: bool = True  # Whether to call the model at sizes that are not in its profile.


@dataclass(frozen=True)
class ObserveModel(Observe):
    """Also notes the export's call, and compares every row of the example."""

    entry: ClassVar[str] = "conformance.user_model.worker.observe_model:observe_model"

    example: Example = field(default_factory=Example)


@dataclass(frozen=True)
class CopyExternalData:
    """Copies the files in which an ONNX model keeps its weights."""

    entry: ClassVar[str] = "conformance.user_model.worker.external_data:copy_external_data"

    file: str
    folder: str


@dataclass(frozen=True)
class CutLayers:
    """Stores each layer with the inputs that it got, and returns the `LayerGraph`."""

    entry: ClassVar[str] = "conformance.user_model.worker.cut_layers:cut_layers"

    folder: str
    case: str
    seed: int


@dataclass(frozen=True)
class FindReloadDifference(CutLayers):
    """Returns the name and the class of the first layer that a save and a load change."""

    entry: ClassVar[str] = "conformance.user_model.worker.cut_layers:find_reload_difference"
