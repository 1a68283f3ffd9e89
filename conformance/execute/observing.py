"""Runs one cell and notes what it did. Workers only."""

import importlib
import pathlib
import tempfile
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from .. import trees
from ..cases import building
from ..cases.point import Case
from . import reference
from .failures import attempt
from .observation import Call, Failure, Observation, Stage
from .outputs import to_specs
from .paths import Loaded, Path, Runner, Scene, Subject, path_named
from .specimen import Specimen

Announce = Callable[[Stage], None]


def observe(case: Case, runner: Runner, seed: int, scratch: str, announce: Announce) -> Observation:
    """`announce` tells the controller each stage, which is all that a crash leaves behind."""
    seen, path = Observation(case.id, str(runner)), path_named(runner.path)
    announce("load")
    for module in path.modules(runner.backend):
        imported = attempt("load", importlib.import_module, module)
        if isinstance(imported, Failure):
            return replace(seen, failure=replace(imported, kind="error"))
    announce("build")
    with building.settings(case):
        specimen = attempt("build", lambda: Specimen(case, seed))
        if isinstance(specimen, Failure):
            return replace(seen, failure=specimen)
        seen = replace(seen, layers=building.class_names(specimen.model))
        if runner.path == "shapes":
            return _infer(specimen, seen)
        with tempfile.TemporaryDirectory(prefix="conformance-cell-", dir=scratch) as folder:
            subject = _subject(specimen, runner, pathlib.Path(folder))
            seen = _execute(specimen, path, subject, seen, announce)
        return reference.complete(specimen, seen) if runner.path == "eager" else seen


def _subject(specimen: Specimen, runner: Runner, folder: pathlib.Path) -> Subject:
    return Subject(
        **vars(scene(specimen.case, specimen.model, runner)),
        model=specimen.model,
        example=specimen.data.inputs(specimen.case.sizes[0]),
        folder=folder,
        classes=building.custom_classes(specimen.model),
    )


def scene(case: Case, model: Any | None, runner: Runner) -> Scene:
    return Scene(
        backend=runner.backend,
        inputs=case.structure,
        names=building.input_names(case),
        options=dict(runner.options),
        training=case.training,
        custom_objects=[] if model is None else sorted(building.custom_classes(model)),
        trains_by_default=model is not None and building.trains_by_default(model),
    )


def _execute(
    specimen: Specimen, path: Path, subject: Subject, seen: Observation, announce: Announce
) -> Observation:
    if (export := path.export) is not None:
        announce("export")
        if not path.is_keras:
            # Exporters want a model that has run. If it cannot, the eager cell says so.
            attempt("run", lambda: specimen.run(subject.example))
            specimen.reset()
        if isinstance(failure := attempt("export", lambda: export(subject)), Failure):
            return replace(seen, failure=failure)
    loaded: Loaded | None = None
    calls = []
    for sizes in specimen.case.sizes:
        if loaded is None or specimen.has_state:  # An artifact is reset by loading it again.
            announce("load")
            fresh = attempt("load", lambda: path.load(subject))
            if isinstance(fresh, Failure):
                return replace(seen, failure=fresh)
            loaded = fresh
            announce("run")
        calls.append(_call(specimen, loaded, sizes))
    assert loaded is not None
    return replace(
        seen,
        calls=calls,
        declared_inputs=None if loaded.inputs is None else list(loaded.inputs),
        declared=None if loaded.outputs is None else list(loaded.outputs),
        via=loaded.via,
    )


def _call(specimen: Specimen, loaded: Loaded, sizes: dict[str, int]) -> Call:
    inputs = specimen.data.inputs(sizes)
    changed = set()

    def watched(fed: Any) -> Any:
        result = loaded.call(fed)
        for given, original in zip(trees.flatten(fed), trees.flatten(inputs), strict=True):
            if isinstance(given, np.ndarray) and given.tobytes() != original.tobytes():
                changed.add("its input")
        return result

    outputs = attempt("run", lambda: specimen.run(inputs, watched))
    if isinstance(outputs, Failure):
        return Call(sizes, failure=outputs)
    for variable, drawn in zip(specimen.model.weights, specimen.data.weights, strict=True):
        if specimen.case.training or drawn is None:
            continue
        if not np.array_equal(keras.ops.convert_to_numpy(variable), drawn):
            changed.add(f"the weight '{variable.name}'")
    return Call(sizes, outputs, changed=sorted(changed))


def _infer(specimen: Specimen, seen: Observation) -> Observation:
    """With `None` axes much of Keras's shape arithmetic never runs, so ask at each size too."""
    case, calls = specimen.case, []
    for sizes in case.sizes:
        tensors = [keras.KerasTensor(t.shape(sizes), t.dtype) for t in case.tensors]
        symbolic = trees.pack(case.structure, tensors)
        found = attempt("build", lambda x: to_specs(specimen.model(x)), symbolic)
        calls.append(
            Call(sizes, failure=found)
            if isinstance(found, Failure)
            else Call(sizes, inferred=found)
        )
    return replace(seen, calls=calls, declared=to_specs(specimen.model.output))
