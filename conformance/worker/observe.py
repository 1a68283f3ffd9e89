"""Runs one cell and notes what it did."""

import contextlib
import functools
import importlib
import pathlib
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from .. import trees
from ..cases import ids
from ..cases.case import Case
from ..cases.grid import Kind
from ..cases.weights_and_inputs import case_seed
from ..errors import UsageError
from ..paths import LIFE, Cost, Loaded, Path, Role, Runner, Scene, Subject, path_named
from ..records.error_text import headline
from ..records.observation import Call, Expectation, Failure, Observation, Output
from ..records.spread import MOVES, distance, nudged, with_spread
from ..records.verdicts import FORMULA
from ..tasks import Observe, WorkerContext
from . import build, eager_evidence, formulas, remedied, trivial_models, without_keras
from .attempt import attempt
from .case_loader import load
from .original import Watch
from .seeded_model import SeededModel
from .to_numpy import to_specs
from .trace import functions_run

FollowUp = Callable[[SeededModel, Subject, Observation], Observation]


def observe(task: Observe, context: WorkerContext, then: FollowUp | None = None) -> Observation:
    """`then` may add to the observation, while the model and its artifact are still there."""
    for earlier, runner in task.after:
        observe(Observe(earlier, Runner.parse(runner), task.sources, task.seed), context)
    grids = trivial_models.GRIDS if task.case in trivial_models.GRIDS else load(task.sources)
    case = ids.parse(task.case, grids).edited(task.edit)
    started = time.process_time()
    with functions_run() if task.traces else contextlib.nullcontext(set[str]()) as functions:
        try:
            seen = _observe(case, case_seed(case, task.seed), task, context, then)
        except UsageError as error:
            if task.case not in trivial_models.GRIDS:
                raise
            # A third party's runner need not expect a model that nobody asked for.
            seen = Observation(
                case.id, str(task.runner), Failure("load", "", str(error), kind="blocked")
            )
    seen = replace(seen, functions=tuple(functions))
    return replace(seen, seconds=round(time.process_time() - started, 3))


def _observe(
    case: Case, seed: int, task: Observe, context: WorkerContext, then: FollowUp | None
) -> Observation:
    """Each stage is announced to the controller, since that is all that a crash leaves behind."""
    runner = task.runner
    seen = Observation(case.id, str(runner), borrows_spread=task.borrows_spread)
    path = path_named(runner.path)
    context.announce("load")
    for module in path.modules(runner.backend if task.exports else "*"):
        imported = attempt("load", importlib.import_module, module)
        if isinstance(imported, Failure):
            return replace(seen, failure=replace(imported, kind="error"))
    context.announce("build")
    with build.settings(case):
        seeded = attempt("build", lambda: SeededModel(case, seed))
        if isinstance(seeded, Failure):
            return replace(seen, failure=seeded)
        seen = on_path(seeded, task, context, seen, then)
        return eager_evidence.complete(seeded, seen) if runner.role is Role.REFERENCE else seen


def on_path(
    seeded: SeededModel,
    task: Observe,
    context: WorkerContext,
    seen: Observation,
    then: FollowUp | None = None,
) -> Observation:
    """Takes a model that is built through the task's path."""
    runner, path = task.runner, path_named(task.runner.path)
    seen = replace(seen, layers=seeded.layer_names)
    if runner.role is Role.INFERENCE:
        return _infer(seeded, seen)
    with _folder(task, context) as folder:
        subject = make_subject(seeded, runner, pathlib.Path(folder))
        if isinstance(readied := _ready(path, subject), Failure):
            return replace(seen, failure=readied)
        subject, saves = readied, task.exports and runner.role in (Role.COPY, Role.RELOAD)
        if path.export and task.exports:
            context.announce("export")
        example = _warm_up(seeded, path, subject) if task.exports else None
        # `check` is asked whether an artifact computes what the model does, and no more.
        audits = all(source.has_case_files for source in task.sources)
        watch = Watch(seeded, subject, example) if audits and saves and not path.compiles else None
        if task.exports and (failure := _export(path, subject)):
            return replace(seen, failure=failure)
        if runner.is_bare:
            return _execute_bare(seeded, path, subject, seen)
        if task.loads:
            # A user's own artifact was made from another object, whose weights had other names.
            foreign = not task.exports and not path.is_keras
            subject = replace(subject, model=None) if foreign else subject
            seen = _execute(seeded, path, subject, seen, context, task.shows_graph, watch)
            seen = then(seeded, subject, seen) if then and not seen.failure else seen
    return seen


@contextlib.contextmanager
def _folder(task: Observe, context: WorkerContext) -> Iterator[str]:
    if task.folder:
        yield task.folder
    elif task.runner.role is Role.REFERENCE or Kind.MODEL not in path_named(task.runner.path).kinds:
        # It writes nothing.
        yield context.scratch
    else:
        with tempfile.TemporaryDirectory(prefix="conformance-cell-", dir=context.scratch) as folder:
            yield folder


def make_subject(seeded: SeededModel, runner: Runner, folder: pathlib.Path) -> Subject:
    case = seeded.case
    return Subject(
        **vars(scene(case, seeded.model, runner)),
        model=seeded.model,
        example=trees.pack(case.structure, [each.values for each in seeded.data.traced()]),
        folder=folder,
        classes=build.custom_classes(seeded.model),
        outputs=seeded.structure,
        rebuild=lambda: SeededModel(case, seeded.data.seed).model,
    )


def scene(case: Case, model: Any | None, runner: Runner) -> Scene:
    exports = model is not None and not path_named(runner.path).is_keras
    own = model.inputs if model is not None and build.is_functional(model) else []
    shapes = [tensor.symbolic_shape for tensor in case.tensors]
    return Scene(
        backend=runner.backend,
        inputs=case.structure,
        names=[tensor.name for tensor in own] or build.input_names(case),
        options=dict(runner.options),
        training=case.training,
        custom_objects=[] if model is None else sorted(build.custom_classes(model)),
        trains_by_default=exports and build.trains_by_default(model),
        traced=case.sizes[0],
        functional=model is None or [tuple(tensor.shape) for tensor in own] == shapes,
    )


def _ready(path: Path, subject: Subject) -> Subject | Failure:
    if path.ready is None:
        return subject
    readied = attempt("load", path.ready, subject)
    if isinstance(readied, Failure) and LIFE in subject.options:  # Another path reports that.
        reason = f"{LIFE}={subject.options[LIFE]}, which raises {headline(readied.text)}"
        return Failure("build", "", reason, kind="blocked")
    return readied


def _warm_up(seeded: SeededModel, path: Path, subject: Subject) -> list[Output] | None:
    """Exporters want a model that has run. If it cannot, the eager cell says so."""
    if path.export is None or path.is_keras:
        return None
    call = functools.partial(subject.model, training=subject.training)
    outputs = attempt("run", seeded.run, subject.example, call)
    attempt("run", seeded.reset)
    return None if isinstance(outputs, Failure) else outputs


def _export(path: Path, subject: Subject) -> Failure | None:
    return attempt("export", remedied.export, path, subject) if path.export else None


def _sizes(case: Case, path: Path, subject: Subject) -> list[dict[str, int]]:
    backend = subject.backend
    if path.role is Role.GRADIENTS or backend in path.static_on:
        return case.sizes[:1]
    # A static compilation, then a dynamic one; with an option, which every layer gets, the first.
    if path.cost(backend) is Cost.COMPILER:
        return case.sizes[:1] if subject.options else case.sizes[::2]
    return case.sizes


def _execute(
    seeded: SeededModel,
    path: Path,
    subject: Subject,
    seen: Observation,
    context: WorkerContext,
    graph: bool,
    watch: Watch | None,
) -> Observation:
    loaded: Loaded | None = None
    calls = []
    for sizes in _sizes(seeded.case, path, subject):
        if loaded is None or seeded.has_state:  # An artifact is reset by loading it again.
            context.announce("load")
            fresh = attempt("load", remedied.load, path, subject)
            if watch and loaded is None:  # Some paths save and load in one step.
                seen = replace(seen, spoilt=watch.changes())
            if isinstance(fresh, Failure):
                return replace(seen, failure=fresh)
            loaded = fresh
            context.announce("run")
        calls.append(_call(seeded, path, loaded, sizes))
    assert loaded is not None
    if watch:
        broken = attempt("load", loaded.interface) if loaded.interface else []
        if isinstance(broken, Failure):
            return replace(seen, failure=broken)
        seen = replace(seen, broken_promises=broken)
    return replace(
        seen,
        calls=calls,
        declared_inputs=None if loaded.inputs is None else list(loaded.inputs),
        declared=None if loaded.outputs is None else list(loaded.outputs),
        via=loaded.via,
        compression=loaded.compression,
        freezes=tuple(loaded.freezes),
        graph=loaded.graph() if graph and loaded.graph else "",
    )


def _execute_bare(
    seeded: SeededModel, path: Path, subject: Subject, seen: Observation
) -> Observation:
    rows = _sizes(seeded.case, path, subject)
    answers = without_keras.run(path.name, subject, list(map(seeded.data.inputs, rows)))
    if isinstance(answers, Failure):
        return replace(seen, failure=answers)
    calls = [
        Call(sizes, failure=answer) if isinstance(answer, Failure) else Call(sizes, answer)
        for sizes, answer in zip(rows, answers, strict=True)
    ]
    return replace(seen, calls=calls)


def _call(seeded: SeededModel, path: Path, loaded: Loaded, sizes: dict[str, int]) -> Call:
    inputs = seeded.data.inputs(sizes)
    changed = set()

    def watched(fed: Any) -> Any:
        result = loaded.call(fed)
        for given, original in zip(trees.flatten(fed), trees.flatten(inputs), strict=True):
            if isinstance(given, np.ndarray) and given.tobytes() != original.tobytes():
                changed.add("its input")
        return result

    outputs = attempt("run", lambda: seeded.run(inputs, watched))
    if isinstance(outputs, Failure):
        return Call(sizes, failure=outputs)
    if len(weights_now := seeded.model.weights) > len(seeded.data.weights):
        raise UsageError(
            f"{seeded.case.id}: the model made weights in its first call, too late to be seeded."
            " Make them in `build`, or call the model once before returning it."
        )
    for variable, drawn in zip(weights_now, seeded.data.weights, strict=True):
        if seeded.case.training or drawn is None:
            continue
        now = keras.ops.convert_to_numpy(variable)
        if now.tobytes() != drawn.tobytes() and not np.array_equal(now, drawn, equal_nan=True):
            changed.add(f"the weight '{variable.name}'")
    if loaded.from_formula:
        weights = seeded.weight_values()
        if stated := loaded.from_formula(
            lambda x: formulas.formula(seeded.case, x, weights), inputs
        ):
            if _strays(outputs[-1], stated[-1]):  # Only then is it worth three more runs.
                outputs = with_own_spread(seeded, loaded.call, inputs, outputs)
            return Call(sizes, outputs, formula=Expectation(FORMULA, stated))
    if path.role is Role.GRADIENTS:
        outputs = with_own_spread(seeded, loaded.call, inputs, outputs)
    extras = attempt("run", loaded.examine, build.feed(inputs)) if loaded.examine else None
    if isinstance(extras, Failure):
        return Call(sizes, failure=extras)
    holding = _properties_of_copy(seeded, inputs, outputs) if path.role is Role.COPY else {}
    return Call(sizes, outputs, properties=holding, changed=sorted(changed), extras=extras)


def _properties_of_copy(seeded: SeededModel, inputs: Any, outputs: list[Output]) -> dict[str, bool]:
    """Where many answers are right. Properties are written for the model's own shapes."""
    if not seeded.case.ask(seeded.case.grid.behaviour.random):
        return {}
    own = attempt("run", seeded.run, inputs)
    if isinstance(own, Failure) or [o.values.shape for o in own] != [
        o.values.shape for o in outputs
    ]:
        return {}
    return eager_evidence.properties(seeded, inputs, outputs)


def _strays(gradients: Output, slopes: Output) -> bool:
    gaps = distance(slopes.values, gradients.values) - (
        0 if slopes.spread is None else slopes.spread
    )
    return bool((gaps > 2e-6 * np.abs(slopes.values).max(initial=0)).any())


def with_own_spread(
    seeded: SeededModel,
    call: Callable[[Any], Any] | None,
    inputs: Any,
    outputs: list[Output],
    dtype: str = "float32",
) -> list[Output]:
    moved = []
    for move, direction in MOVES:
        rng = np.random.default_rng([seeded.data.seed, move])
        seeded.reset()
        seeded.assign(nudged(seeded.data.weights, dtype, rng, direction))
        x = seeded.nudged_inputs(inputs, dtype, rng, direction)
        moved.append(attempt("run", seeded.run, x, call))
    seeded.reset()
    seeded.assign(seeded.data.weights)
    return with_spread(outputs, [each for each in moved if not isinstance(each, Failure)])


def _infer(seeded: SeededModel, seen: Observation) -> Observation:
    """With `None` axes much of Keras's shape arithmetic never runs, so ask at each size too."""
    case, calls = seeded.case, []
    if isinstance(seeded.symbolic_outputs, Failure):
        return replace(seen, failure=seeded.symbolic_outputs)
    for sizes in case.sizes:
        tensors = [keras.KerasTensor(t.shape(sizes), t.dtype) for t in case.tensors]
        symbolic = trees.pack(case.structure, tensors)
        found = attempt("build", lambda x: to_specs(seeded.model(x)), symbolic)
        calls.append(
            Call(sizes, failure=found)
            if isinstance(found, Failure)
            else Call(sizes, inferred=found)
        )
    return replace(seen, calls=calls, declared=to_specs(seeded.symbolic_outputs))
