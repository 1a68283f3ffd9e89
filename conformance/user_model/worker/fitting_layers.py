"""Finds the layers of a user's model that remedies have something to do for."""

from pathlib import Path

from ...cases.case import first_case
from ...remedy import all_remedies
from ...tasks import WorkerContext
from ...worker import build, remedied
from ..tasks import FindFittingLayers
from .load_model import model_grids


def find_fitting_layers(task: FindFittingLayers, context: WorkerContext) -> dict[str, list[str]]:
    (grid,) = model_grids(Path(task.folder))
    model = build.make_model(first_case(grid))
    return {
        name: [layer.name for layer in remedied.fitting(remedy, model)]
        for name, remedy in all_remedies().items()
        if remedy.fits
    }
