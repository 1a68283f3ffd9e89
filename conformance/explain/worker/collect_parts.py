"""Watches a case build its model, and writes the model, its weights and its inputs as source."""

import functools
from dataclasses import replace
from typing import Any

from ... import trees
from ...cases.case import Case
from ...cases.grid import Kind
from ...cases.tensors import Tensor
from ...cases.weights_and_inputs import Data, Sample, case_seed
from ...paths import reference_of
from ...records import law_names
from ...records.verdicts import FORMULA
from ...tasks import WorkerContext
from ...worker import build, laws, original
from ...worker.build_recorder import Recording, record
from ...worker.case_loader import find_case
from ...worker.observe import scene
from ..program import Program
from ..repro_parts import FEW_VALUES, CollectReproParts, ReproParts
from ..value_source import NoSource, SourceWriter, array_source
from .first_values import first_values, note_first_values
from .hook_source import RANKS, formula_call, property_call
from .recording_to_program import to_program


def collect(task: CollectReproParts, context: WorkerContext) -> ReproParts | str:
    case = find_case(task.case, task.sources).edited(task.edit)
    note_first_values()
    try:
        return replace(_collect(task, case, {}), twin=_twin(task, case))
    except NoSource as error:
        return f"{task.case} passes Keras {error}, for which no source can be written"


def _twin(task: CollectReproParts, case: Case) -> ReproParts | None:
    if task.failed_law == law_names.OTHER_LAYOUT:
        return _collect(task, laws.channels_last(case), {})
    if task.failed_law == law_names.OTHER_ARGUMENTS:
        return _collect(task, case, case.ask(case.grid.expects.same_as))
    # The first call changes a seed or a state, so the second needs a new model.
    has_state = case.training or case.ask(case.grid.behaviour.repeat) > 1
    if task.failed_law == law_names.SAME_SEED or (task.failed_law and has_state):
        return _collect(task, case, {})
    return None


def _collect(task: CollectReproParts, case: Case, changed: dict[str, Any]) -> ReproParts:
    is_routine, writer = case.grid.kind is Kind.ROUTINE, SourceWriter(first_values)
    recording = Recording() if is_routine else record(case, **changed)
    model, seed = recording.model, case_seed(case, task.seed)
    variables = [] if model is None else model.weights
    data = Data(case, seed, variables)
    check = property_call(case, task.failed_property, writer) if task.failed_property else ""
    bare = trees.map_leaves(Tensor.without_values, case.structure)
    program = None
    if is_routine:
        program = _routine_program(case, changed, writer)
    elif not case.edit.program:
        program = to_program(recording, len(case.tensors), writer)
    formula = formula_call(case) if FORMULA in task.against else None
    samples = data.samples(task.sizes)
    # Stated outputs mean little unless the reader sees the inputs too.
    are_stated = task.against not in ((), (str(reference_of(task.runner.backend)),)) and not formula
    is_written_out = are_stated and sum(each.values.size for each in samples) <= FEW_VALUES
    return ReproParts(
        program=program,
        scene=replace(scene(case, model, task.runner), inputs=bare),
        seed=seed,
        weights=[]
        if not any(data.draws)
        else [
            draw.source(tuple(weight.shape)) if draw else f"model.get_weights()[{index}]"
            for index, (draw, weight) in enumerate(zip(data.draws, variables, strict=True))
        ],
        finalize=model is not None and bool(build.caching_layers(model)),
        inputs=[
            array_source(sample.values) if is_written_out else _input_source(tensor, sample)
            for tensor, sample in zip(case.tensors, samples, strict=True)
        ],
        example=[_input_source(None, sample) for sample in data.traced()],
        check=check,
        formula=formula,
        returns_model=recording.returns_model,
        masked=tuple(map(case.masks, case.tensors)),
        channel_axes=tuple(map(case.channel_axis, range(RANKS))),
        is_routine=is_routine,
        watching=_watching(),
    )


@functools.cache
def _watching() -> tuple[str, ...]:
    writer = SourceWriter()
    writer.spell([original.state_of, original.changes])
    return tuple(writer.definitions.values())


def _routine_program(case: Case, changed: dict[str, Any], writer: SourceWriter) -> Program:
    """One call of the case's function, whose source the script then holds."""
    several = len(case.inputs) > 1
    given = [f"{name}=x{f'[{index}]' * several}" for index, name in enumerate(case.inputs)]
    arguments = build.arguments(case, **changed)
    given += [f"{name}={writer.spell(value)}" for name, value in arguments.items()]
    call = f"{writer.spell(case.grid.function)}({', '.join(given)})"
    return Program(0, (), call, tuple(writer.imports), tuple(writer.definitions.values()))


def _input_source(tensor: Any, sample: Sample) -> str:
    """With its tensor, the dimensions that are `None` are spelled by name."""
    if sample.draw is None:
        return array_source(sample.values)
    source = sample.draw.source(sample.values.shape)
    if tensor is not None and sample.kept is None and tensor.axes:
        axes = [str(getattr(axis, "name", axis)) for axis in tensor.axes]
        source = source.replace(
            f"{sample.values.shape})", f"({', '.join(axes)}{',' * (len(axes) == 1)}))"
        )
    if sample.kept is not None:
        spread = ", None" * (sample.values.ndim - 2)
        source = f"({source} * np.array({sample.kept.astype(int).tolist()})[...{spread}])"
    return f'{source}.astype("{sample.values.dtype.name}")'
