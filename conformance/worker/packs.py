"""Exports several cases side by side in one model, since an exporter's cost is mostly by file."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from .. import trees
from ..cases.case import Case, first_case
from ..cases.grid import make_grid
from ..cases.tensors import Dim, Sizes, Tensor
from ..cases.weights_and_inputs import Data, Sample, case_seed
from ..records.observation import Call, Failure, Observation
from ..tasks import Observe, ObservePack, WorkerContext
from . import build
from .attempt import attempt
from .case_loader import find_case
from .observe import on_path
from .seeded_model import SeededModel


def observe_pack(task: ObservePack, context: WorkerContext) -> list[Observation] | Failure:
    """Empty if anything about the whole was wrong, since that cannot be put down to one case."""
    started, members = time.process_time(), []
    for index, name in enumerate(task.cases):
        case = replace(find_case(name, task.sources), prefix=f"case{index}_")
        if isinstance(
            seeded := attempt("build", SeededModel, case, case_seed(case, task.seed)), Failure
        ):
            return seeded
        members.append(seeded)
    members = list(filter(_is_plain, members))
    if not members or isinstance(pack := attempt("build", _Pack, members), Failure):
        return []
    whole = Observation("pack", str(task.runner), shortcut="pack")
    whole = on_path(pack, Observe("pack", task.runner, task.sources, task.seed), context, whole)
    if whole.failure or whole.spoilt or whole.broken_promises:
        return []
    if not all(_is_clean(call, len(pack.model.outputs)) for call in whole.calls):
        return []
    seconds = round((time.process_time() - started) / len(members), 3)
    return list(_split(replace(whole, seconds=seconds), members))


def _is_plain(member: SeededModel) -> bool:
    """Whether its model is one flat graph, in which every input is used and no output is one."""
    model = member.model
    if type(model) is not keras.src.models.Functional or build.trains_by_default(model):
        return False
    outputs, given = trees.flatten(member.symbolic_outputs), set(map(id, model.inputs))
    used = {
        id(t) for nodes in model._nodes_by_depth.values() for n in nodes for t in n.input_tensors
    }
    are_distinct = len(set(map(id, outputs)) - given) == len(outputs)
    return are_distinct and given <= used and all(t.name.startswith("case") for t in model.inputs)


def _is_clean(call: Call, outputs: int) -> bool:
    extras = call.extras
    complains = extras and (
        extras.false_claims or extras.undeclared or extras.lost_weights or extras.unchecked
    )
    return len(call.outputs or ()) == outputs and not (complains or call.changed)


def _own_sizes(case: Case, sizes: Sizes) -> dict[str, int]:
    return {name: sizes.get(case.prefix + name, fixed) for name, fixed in case.sizes[0].items()}


class _PackData(Data):
    def __init__(
        self, case: Case, members: Sequence[SeededModel], variables: Sequence[Any]
    ) -> None:
        super().__init__(case, 0, [])
        self._members = members
        drawn: dict[int, np.ndarray | None] = {
            id(variable): values
            for each in members
            for variable, values in zip(each.model.weights, each.data.weights, strict=True)
        }
        self.weights = [drawn[id(variable)] for variable in variables]

    def samples(self, sizes: Sizes, other: int = 0) -> list[Sample]:
        each = (m.data.samples(_own_sizes(m.case, sizes), other) for m in self._members)
        return list(itertools.chain(*each))


class _Pack(SeededModel):
    def __init__(self, members: Sequence[SeededModel]) -> None:
        cases = [member.case for member in members]
        inputs = [tensor for member in members for tensor in member.model.inputs]
        self.model = keras.Model(inputs, trees.flatten([m.symbolic_outputs for m in members]))
        tensors = [_renamed(tensor, case.prefix) for case in cases for tensor in case.tensors]
        rows = [
            {c.prefix + n: size for c in cases for n, size in c.sizes[row % len(c.sizes)].items()}
            for row in range(max(len(case.sizes) for case in cases))
        ]
        free = {dim.name for tensor in tensors for dim in tensor.dims}
        rows = [{name: size for name, size in row.items() if name in free} for row in rows]
        self.case = first_case(
            make_grid(observe_pack, "pack", {"x": tensors}, only_sizes=lambda: rows)
        )
        self.data = _PackData(self.case, members, self.model.weights)
        self.repeat, self.has_state, self._start = 1, False, []


def _renamed(tensor: Tensor, prefix: str) -> Tensor:
    axes = [replace(a, name=prefix + a.name) if isinstance(a, Dim) else a for a in tensor.axes]
    return tensor.with_axes(axes)


def _split(whole: Observation, members: Sequence[SeededModel]) -> Iterator[Observation]:
    inputs = outputs = slice(0, 0)
    for member in members:
        places = [place for place, _ in trees.walk(member.structure)]
        inputs = slice(inputs.stop, inputs.stop + len(member.case.tensors))
        outputs = slice(outputs.stop, outputs.stop + len(places))
        calls = [
            Call(
                sizes,
                [
                    replace(o, place=p)
                    for o, p in zip((call.outputs or [])[outputs], places, strict=True)
                ],
            )
            for sizes, call in zip(member.case.sizes, whole.calls, strict=False)
        ]
        yield replace(
            whole,
            case=member.case.id,
            calls=calls,
            layers=member.layer_names,
            declared_inputs=whole.declared_inputs and whole.declared_inputs[inputs],
            declared=whole.declared and whole.declared[outputs],
        )
