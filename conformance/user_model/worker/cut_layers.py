"""Cuts a user's model into its layers and ops, with the inputs that each one got."""

import json
from pathlib import Path
from typing import Any

import keras
import msgspec
import numpy as np

from ... import trees
from ...cases.weights_and_inputs import case_seed
from ...records.observation import Failure
from ...tasks import WorkerContext
from ...worker import build
from ...worker.attempt import attempt
from ...worker.case_loader import find_case
from ...worker.seeded_model import SeededModel
from ...worker.to_numpy import to_outputs
from ..blame.layer_graph import FILE, MARK, LayerCall, LayerGraph
from ..sources import PARTS, whole_model
from ..tasks import CutLayers, FindReloadDifference
from .call_tracer import is_tensor, trace
from .compare_reload import ReloadDifference, find_difference


def cut_layers(task: CutLayers, context: WorkerContext) -> LayerGraph | None:
    case = find_case(task.case, [whole_model(task.folder)])
    seeded = SeededModel(case, case_seed(case, task.seed))
    traces: list[tuple[dict[str, int], list[Any]]] = []
    for sizes in case.sizes:
        seeded.reset()
        steps = attempt("run", trace, seeded.model, build.feed(seeded.data.inputs(sizes)))
        # A loop over a dimension makes more calls at other sizes; then only the first counts.
        if isinstance(steps, Failure) or (traces and _route(steps) != _route(traces[0][1])):
            continue
        traces.append((sizes, steps))
    if not traces:
        return None
    folder = Path(task.folder, PARTS)
    folder.mkdir(exist_ok=True)
    graph = _Cutter(folder, traces).cut(build.is_functional(seeded.model), seeded.model.name)
    (folder / FILE).write_bytes(msgspec.json.encode(graph))
    return graph


def find_reload_difference(
    task: FindReloadDifference, context: WorkerContext
) -> tuple[str, str] | None:
    case = find_case(task.case, [whole_model(task.folder)])
    seeded, file = SeededModel(case, case_seed(case, task.seed)), f"{context.scratch}/copy.keras"
    model, inputs = seeded.model, seeded.data.inputs(case.sizes[0])
    attempt("export", model.save, file)
    loss = attempt("load", find_difference, model, file, build.custom_classes(model), inputs)
    return (loss.name, loss.kind) if isinstance(loss, ReloadDifference) else None


def _route(steps: list[Any]) -> list[int]:
    return [id(step.operation) for step in steps]


class _Cutter:
    def __init__(self, folder: Path, traces: list[tuple[dict[str, int], list[Any]]]) -> None:
        self._folder, self._sizes = folder, [sizes for sizes, _ in traces]
        self._calls = list(zip(*(steps for _, steps in traces), strict=True))
        self._numbers: dict[int, int] = {}  # By the `id` of the tensor at the first sizes.
        self._shapes: dict[int, list[tuple[int, ...]]] = {}
        self._dtypes: dict[int, str] = {}
        self._stored: set[int] = set()

    def cut(self, functional: bool, name: str) -> LayerGraph:
        def is_custom(step: Any) -> bool:
            return not type(step.operation).__module__.startswith("keras.")

        inner = [calls for calls in self._calls if calls[0].parent is not None]
        chosen = [calls for calls in inner if not calls[0].children]
        chosen += [calls for calls in inner if calls[0].children and is_custom(calls[0])]
        layer_calls: list[LayerCall] = []
        kept: list[Any] = []
        ops = dict(self._calls[0][0].ops) if self._calls else {}
        for calls in chosen:
            holds = [index for index, step in enumerate(kept) if _is_within(step, calls[0])]
            # What cannot be serialised cannot be rebuilt alone, and is blamed with its parent.
            layer_call = attempt("export", self._layer_call, calls, len(layer_calls), holds)
            if isinstance(layer_call, LayerCall):
                layer_calls.append(layer_call)
                kept.append(calls[0])
            else:
                ops |= calls[0].ops
        return LayerGraph(
            layer_calls, self._shapes, self._dtypes, self._sizes, functional, name, ops
        )

    def _number(self, tensors: tuple[Any, ...], *, made: bool = False) -> int:
        if made or id(tensors[0]) not in self._numbers:
            self._numbers[id(tensors[0])] = number = len(self._shapes)
            self._shapes[number] = [tuple(map(int, tensor.shape)) for tensor in tensors]
            self._dtypes[number] = keras.backend.standardize_dtype(tensors[0].dtype)
        number = self._numbers[id(tensors[0])]
        if not made and number not in self._stored:
            self._stored.add(number)
            np.savez(self._folder / f"tensor-{number}.npz", *map(_array, tensors))
        return number

    def _layer_call(self, calls: tuple[Any, ...], index: int, holds: list[int]) -> LayerCall:
        first, operation = calls[0], calls[0].operation
        takes, masks, marked = [], {}, []
        for column in zip(*(trees.flatten(step.arguments) for step in calls), strict=True):
            if not is_tensor(column[0]):
                marked.append(column[0])
                continue
            takes.append(self._number(column))
            marked.append(MARK.format(takes[-1]))
            if id(column[0]) in first.masks:
                carried = (step.masks[id(t)] for step, t in zip(calls, column, strict=True))
                masks[takes[-1]] = self._number(tuple(carried))
        args, kwargs = trees.pack(first.arguments, marked)
        kwargs = {k: v for k, v in kwargs.items() if k != "training" and v is not None}
        results = zip(*(trees.flatten(step.result) for step in calls), strict=True)
        gives = [self._number(r, made=not holds) if is_tensor(r[0]) else None for r in results]
        weights = [_array(weight) for weight in getattr(operation, "weights", [])]
        np.savez(self._folder / f"weights-{index}.npz", *weights)
        serialised = keras.saving.serialize_keras_object([operation, [args, kwargs]])
        if hasattr(operation, "get_vocabulary") and "vocabulary" in serialised[0]["config"]:
            # An adapted vocabulary is saved apart from the config.
            words = np.array(operation.get_vocabulary(include_special_tokens=False)).tolist()
            serialised[0]["config"]["vocabulary"] = words or None
        config, arguments = json.loads(json.dumps(serialised))
        name, kind = operation.name, type(operation).__name__
        fits_one = self._fits_one(calls)
        traits = (len(weights), fits_one)
        return LayerCall(
            name, kind, config, arguments, takes, gives, masks, *traits, holds, first.ops
        )

    def _fits_one(self, calls: tuple[Any, ...]) -> bool:
        def smallest(*column: Any) -> Any:
            if not is_tensor(column[0]):
                return column[0]
            sizes = zip(*(tensor.shape for tensor in column), strict=True)
            shape = [int(each[0]) if len(set(map(int, each))) == 1 else 1 for each in sizes]
            return keras.KerasTensor(shape, keras.backend.standardize_dtype(column[0].dtype))

        flat = map(smallest, *(trees.flatten(step.arguments) for step in calls))
        args, kwargs = trees.pack(calls[0].arguments, flat)
        found = attempt("run", lambda: calls[0].operation.compute_output_spec(*args, **kwargs))
        shapes = (getattr(spec, "shape", ()) for spec in trees.flatten(found))
        return not isinstance(found, Failure) and all(0 not in shape for shape in shapes)


def _is_within(step: Any, outer: Any) -> bool:
    return step is not None and (step is outer or _is_within(step.parent, outer))


def _array(tensor: Any) -> np.ndarray:
    """The tensor's values, in a type that an .npz file holds without pickle."""
    return to_outputs(tensor)[0].values
