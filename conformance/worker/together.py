"""Runs one case on the paths that only run Keras, with one build for as many as can share it."""

import os
import time
from dataclasses import replace

from ..cases.weights_and_inputs import case_seed
from ..paths import Role, Runner, path_named
from ..records.observation import Failure, Observation
from ..tasks import Observe, ObserveTogether, WorkerContext
from . import build, changed_lines, eager_evidence, quick_compiler
from .attempt import attempt
from .case_loader import find_case
from .observe import on_path
from .seeded_model import SeededModel


def observe_together(task: ObserveTogether, context: WorkerContext) -> list[Observation]:
    if os.environ["KERAS_BACKEND"] in ("jax", "numpy"):
        quick_compiler.turn_on(context.scratch)
    case, found = find_case(task.case, task.sources), []
    seeded: SeededModel | Failure | None = None
    with build.settings(case):
        for runner in sorted(task.runners, key=_turn):
            started, seen = (
                time.process_time(),
                Observation(case.id, str(runner), shortcut="together"),
            )
            seeded = seeded or attempt("build", SeededModel, case, case_seed(case, task.seed))
            if isinstance(seeded, Failure):
                found.append(replace(seen, failure=seeded))
                continue
            seen = on_path(seeded, Observe(case.id, runner, task.sources, task.seed), context, seen)
            if runner.role is Role.REFERENCE:
                seen = eager_evidence.complete(seeded, seen, measures=task.measures)
            seconds = round(time.process_time() - started, 3)
            found.append(replace(seen, seconds=seconds, arcs=changed_lines.take()))
            raised = seen.failure or any(call.failure for call in seen.calls)
            is_used_up = seeded.has_state or case.ask(case.grid.behaviour.random) or raised
            is_nudged = runner.role is Role.REFERENCE and not seen.lacks_spread
            if is_used_up or is_nudged or path_named(runner.path).changes_model:
                seeded = None
    return found


def _turn(runner: Runner) -> tuple[bool, bool, bool]:
    """Copies are made first, so that each path is the first to call its model, as when alone."""
    changes = path_named(runner.path).changes_model
    return changes, runner.role is Role.REFERENCE, runner.role is Role.INFERENCE
