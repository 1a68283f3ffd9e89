"""A checked model's folder as a source of cases: the whole model, or layers cut out of it."""

from pathlib import Path

from ..cases.case_files import CaseSource
from .profile import FILE

PARTS = "parts"  # The folder of the layers that were cut out, within the model's.


def whole_model(folder: Path | str) -> CaseSource:
    return CaseSource(str(folder), "conformance.user_model.worker.load_model:model_grids")


def layer_cuts(folder: Path | str) -> CaseSource:
    return CaseSource(str(folder), "conformance.user_model.worker.subgraph_case:subgraph_grids")


def written_by_check(folder: Path) -> CaseSource | None:
    """For `--cases RUN/model` and `--cases RUN/model/parts`."""
    if (folder / FILE).exists():
        return whole_model(folder)
    return layer_cuts(folder) if folder.name == PARTS and (folder.parent / FILE).exists() else None
