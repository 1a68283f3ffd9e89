"""Notes which of Keras's functions a case runs, with one build and one call."""

import keras

from .. import trees
from ..cases.grid import Kind
from ..cases.weights_and_inputs import case_seed
from ..records.observation import Failure
from ..tasks import TraceCase, WorkerContext
from . import build, quick_compiler
from .attempt import attempt
from .case_loader import find_case
from .seeded_model import SeededModel
from .trace import functions_run


def trace_case(task: TraceCase, context: WorkerContext) -> set[str]:
    if keras.config.backend() in ("jax", "numpy"):
        quick_compiler.turn_on(context.scratch)
    case = find_case(task.case, task.sources)
    with build.settings(case), functions_run() as functions:
        seeded = attempt("build", SeededModel, case, case_seed(case, 0))
        if not isinstance(seeded, Failure):
            attempt("run", seeded.run, seeded.data.inputs(case.sizes[0]))
            if case.grid.kind is not Kind.ROUTINE:
                static = [keras.KerasTensor(t.shape(case.sizes[0]), t.dtype) for t in case.tensors]
                attempt("build", seeded.model, trees.pack(case.structure, static))
    return functions
