"""Records the script of a case, or of an example."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from ... import trees
from ...cases import variants
from ...cases.case import Case
from ...cases.grid import Kind
from ...cases.weights_and_inputs import Data, case_seed
from ...errors import UsageError
from ...explain.value_source import NoSource
from ...records.observation import Output
from ...tasks import WorkerContext
from ...worker import build, formulas
from ...worker.case_loader import find_case
from ..script import EXAMPLE, Array, Code, Script
from ..tasks import AskFormula, RecordScripts
from . import examples, run
from .recorder import Recorder

_SECONDS = 20


def record_scripts(task: RecordScripts, context: WorkerContext) -> list[Script | None]:
    run.prepare(context.scratch)
    found = []
    with run.sandbox(context.scratch):
        for name in task.cases:
            context.announce("run")
            run.start_afresh(trains=False)
            if EXAMPLE.fullmatch(name):
                script = _of_example(name)
            else:
                script = _of_case(find_case(name, task.sources), task.seed)
            found.append(script if script.steps else None)
    return found


def _recorded(name: str, recorder: Recorder, action: Callable[[], Any]) -> tuple[Script, Any]:
    results = []

    def recorded() -> None:
        with recorder.recording():
            results.append(action())

    raised = run.execute("recorded()", {"recorded": recorded}, _SECONDS)
    script = Script(
        name, tuple(recorder.steps), recorder.arrays, recorder.head, raised=bool(raised)
    )
    return script, results[0] if results else None


def _of_example(name: str) -> Script:
    script, _ = _recorded(name, Recorder(), examples.action(name))
    return script


def _inputs(case: Case, seed: int) -> list[np.ndarray]:
    return trees.flatten(Data(case, case_seed(case, seed), ()).inputs(case.sizes[0]))


def _of_case(case: Case, seed: int) -> Script:
    recorder, kind = Recorder(is_about_ops=case.grid.kind is Kind.OP), case.grid.kind
    given, names = [], []
    for origin, (name, tensor, values) in enumerate(
        zip(build.input_names(case), case.tensors, _inputs(case, seed), strict=True)
    ):
        if kind is Kind.MODEL:
            given.append(
                keras.Input(batch_shape=tensor.symbolic_shape, dtype=tensor.dtype, name=name)
            )
        else:
            is_numpy = kind is Kind.ROUTINE or values.dtype.kind == "U"
            given.append(values.copy() if is_numpy else keras.ops.convert_to_tensor(values.copy()))
        free = tuple(axis for axis, size in enumerate(tensor.symbolic_shape) if size is None)
        array = Array(values, "numpy" if kind is Kind.ROUTINE else "tensor", free, origin)
        names.append(recorder.feed(name, given[-1], array))
    with build.settings(case):
        script, result = _recorded(case.id, recorder, lambda: build.outputs_of(case, given, {}))
    layout = ["channels_first"] * ("global_channels_first" in case.variant)
    policy = filter(None, [variants.on_axis(case.variant, "policy")])
    behaviour = case.grid.behaviour
    is_random = bool(case.ask(behaviour.random)) or case.ask(behaviour.repeat) > 1
    # A cell passes `training=False`. A script leaves the default, with which some layers draw.
    is_random |= any(s.arguments.get("training") is True for s in script.steps)
    script = replace(script, settings=(*layout, *policy), training=case.training, random=is_random)
    if kind is not Kind.MODEL or not script.steps:
        return script.pruned()
    outputs = None
    with contextlib.suppress(NoSource):
        outputs = recorder.value(result)
    last = [step for step in script.steps if step.makes == "value"] or script.steps
    outputs = outputs or Code(last[-1].name)
    return replace(script, inputs=trees.pack(case.structure, names), outputs=outputs)


def ask_formula(task: AskFormula, context: WorkerContext) -> list[Output] | None:
    case = replace(find_case(task.case, task.sources))
    if not task.arguments.keys() <= case.args.keys():
        return None
    vars(case)["args"] = case.args | dict(task.arguments)
    try:
        own = _inputs(case, task.seed)
        inputs = [task.inputs.get(i, each) for i, each in enumerate(own)]
        # Only an op promises to broadcast. Elsewhere NumPy would make sense of labels that misfit.
        shapes = {(a.shape, b.shape) for a, b in zip(own, inputs, strict=True)}
        if case.grid.kind is not Kind.OP and len(shapes) > len(dict(shapes)):
            return None
        found = formulas.formula(case, trees.pack(case.structure, inputs), task.weights)
        # An argument of `None` may end up among its numbers.
        return None if any(each.values.dtype == object for each in found or ()) else found
    except (UsageError, ValueError, TypeError, IndexError):  # It was written for other calls.
        return None
