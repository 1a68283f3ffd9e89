"""The task that loads a user's model and finds out how to feed it."""

import functools
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from ... import trees
from ...cases.case import Case
from ...cases.sizes import distinct
from ...cases.tensors import BATCH
from ...cases.weights_and_inputs import Data, case_seed
from ...errors import UsageError, storage_errors
from ...records.error_text import headline
from ...records.observation import Failure, Output
from ...records.spread import change
from ...tasks import WorkerContext
from ...worker import noise
from ...worker.attempt import attempt
from ...worker.build import all_layers, feed
from ...worker.own_code import has_own_code
from ...worker.remedied import output_names
from ...worker.seeded_model import SeededModel
from ...worker.states import states_of
from ...worker.to_numpy import to_outputs
from .. import as_case
from ..profile import EXAMPLE, WEIGHTS, ModelProfile
from ..real_sizes import real_rows, with_maximum
from ..size_search import Shapes, Sizer, asked_rows, check_fits, choose_rows
from ..tasks import NEEDS_TENSORFLOW, MakeProfile
from .call_tracer import watch_numerics
from .example_batches import Batches, check_answers
from .infer_values import infer_values, plain_guess, with_audio
from .landmarks import landmarks
from .late_weights import why_lost
from .load_model import load_model, why_not_loaded
from .read_inputs import first_rows, read_inputs
from .try_shapes import ShapeTester

_LEAST_CHANGE = 1e-3  # Other inputs must move an output by this share of its scale: 100 tolerances.


def make_profile(task: MakeProfile, context: WorkerContext) -> ModelProfile | str:
    model = attempt("load", load_model, task.source)
    if isinstance(model, Failure):
        return why_not_loaded(task.source, model)
    was_built, loaded = model.built, list(model.weights)
    weights = ("own",) if was_built else ("seeded",)
    if was_built and task.source.function:
        _share_weights(model, task.folder)
    structure, inputs, seen, keys = read_inputs(model, task.example)
    example, has_rows = first_rows(inputs, list(map(task.example.array, keys)))
    if example:
        seen = [array.shape for array in example.values()]
        np.savez(Path(task.folder, EXAMPLE), *example.values())
    inputs = [plain_guess(model, each) for each in inputs]
    tester = ShapeTester(model, structure, inputs, example)
    largest = {name: max(sizes) for name, sizes in task.asked.items()}

    def runs(shapes: Shapes) -> bool:
        if any(size in shape for size in largest.values() for shape in shapes):
            check_fits(largest, sum(map(math.prod, shapes)), task.gigabytes)
        return tester.runs(shapes)

    # A file that declared the edges of a graph as many as its nodes would fail where they are not.
    indices = [at for at, each in enumerate(inputs) if at and "int" in each.dtype]
    sizer = Sizer(inputs, runs, task.asked, indices if task.for_export and not example else ())
    if (start := sizer.start(seen)) is None:
        flag = "Check the example." if example else "Give --dim NAME=SIZE or --example FILE.npz."
        if any(each.dtype == "string" for each in inputs) and "Invalid dtype" in tester.error:
            flag = NEEDS_TENSORFLOW
        shapes = "; ".join(f"{each.name} {each.axes}".replace("'", "") for each in inputs)
        return f"The model ran at no size that was tried, for {shapes}: {tester.error}. {flag}"
    if was_built and (reason := why_lost(model, loaded)):
        if not task.source.function:
            return f"{reason}."
        _share_weights(model, task.folder)
    inputs, dims, sizes = sizer.explore(start)

    def takes(row: dict[str, int]) -> bool:
        return runs(tuple(each.shape(row) for each in inputs))

    if task.asked:  # From here on, a worker that runs out of memory or time does so for `--dim`.
        context.announce("run")
    rows = choose_rows(inputs, dims, takes, sizes)
    usual = rows[0] if rows else sizes
    rows = distinct([*asked_rows(rows or [sizes], dims, task.asked, takes), *rows])
    if example:
        own = {a: n for i in inputs for a, n in zip(i.axes, example[i.name].shape, strict=True)}
        row = {dim.name: own[dim.name] for dim in dims}
        rows += [row] if row not in rows and takes(row) else []
    else:
        inputs = infer_values(model, structure, inputs, rows[0])
    if task.real_sizes:
        context.announce("export")  # If these sizes end the worker, the task is tried without them.
        numbers, inputs = landmarks(model), [with_audio(model, each, dims) for each in inputs]
        dims = [with_maximum(inputs, dim, numbers, usual, takes) for dim in dims]
        rows = distinct([*rows, *real_rows(inputs, dims, numbers, usual, takes)])
        context.announce("build")
    # What was asked for, or seen to run, is legal, whatever rule the search inferred.
    dims = [
        dim
        if all(dim.allows(row[dim.name]) for row in rows)
        else replace(dim, min=1, max=None, multiple=1)
        for dim in dims
    ]
    profile = ModelProfile(task.source, inputs, repr(structure), dims, rows, weights)
    profile = replace(profile, output_axes=_output_axes(profile, model, tester))
    profile = _with_traits(task, profile, model)
    profile = _with_noise_held(task, profile, model)
    if has_rows:
        profile = replace(profile, example_keys=tuple(keys))
    _check_answers(task, profile, model)
    return _with_telling_weights(task, profile, model)


def _output_axes(
    profile: ModelProfile, model: Any, tester: ShapeTester
) -> dict[str, list[str | None]]:
    rows = profile.sizes
    seen = [tester.outputs[tuple(each.shape(row) for each in profile.inputs)] for row in rows]
    varied = {dim.name: tuple(row[dim.name] for row in rows) for dim in profile.dims}
    names = {sizes: name for name, sizes in reversed(varied.items()) if len(set(sizes)) > 1}
    outputs = zip(*map(trees.flatten, seen), strict=True)
    return {
        name: [names.get(sizes) for sizes in zip(*(each.sizes for each in shapes), strict=False)]
        for name, shapes in zip(
            output_names(model, seen[0], [each.name for each in profile.inputs]),
            outputs,
            strict=True,
        )
    }


def _first_inputs(task: MakeProfile, profile: ModelProfile, model: Any) -> Any:
    case = Case(as_case.whole(profile, Path(task.folder), lambda: model), (0,))
    return feed(Data(case, 0, []).inputs(case.sizes[0]))


def _with_noise_held(task: MakeProfile, profile: ModelProfile, model: Any) -> ModelProfile:
    """Also notes whether a call changes a variable."""
    draws, source = [], noise.fixed_source()

    def draw(kind: noise.Kind, shape: tuple[int, ...]) -> np.ndarray:
        draws.append(kind)
        return source(kind, shape)

    inputs = _first_inputs(task, profile, model)
    with noise.drawn_from(draw):
        states = attempt("run", states_of, model, lambda: model(inputs, training=False))
    if samples := bool(draws and task.for_export):
        noise.hold(model)
    has_states = bool(states) and not isinstance(states, Failure)
    return replace(profile, samples=samples, stateful=profile.stateful or has_states)


def _share_weights(model: Any, folder: str) -> None:
    """A function may draw or train other weights at each call, so all workers get these."""
    with storage_errors(folder):
        np.savez(Path(folder, WEIGHTS), *(w.values for w in to_outputs(model.get_weights())))


def _check_answers(task: MakeProfile, profile: ModelProfile, model: Any) -> None:
    example = task.example
    if example.labels is None and not example.expected and example.min_agreement is None:
        return
    if not profile.example_keys:
        raise UsageError(
            "--labels, --expected and --min-agreement need an example whose inputs all have one"
            " row for each sample."
        )
    batches = Batches(profile, example)
    outputs = attempt(
        "run", lambda: to_outputs(model(feed(batches.inputs(batches.places(0))), training=False))
    )
    check_answers(batches, _raise_if_failed(outputs))


def _with_telling_weights(task: MakeProfile, profile: ModelProfile, model: Any) -> ModelProfile:
    """If the outputs would prove nothing, it tries positive inputs, and then seeded weights."""
    reason = _vacuity(task, profile, model, 0)
    if reason and "finite" in reason and any(each.kind == "normal" for each in profile.inputs):
        inputs = [replace(i, kind="positive") if i.kind == "normal" else i for i in profile.inputs]
        if not _vacuity(task, positive := replace(profile, inputs=inputs), model, 0):
            return positive
    if reason and profile.example_keys and "finite" not in reason:
        _take_in_a_telling_row(task, profile, model)
        reason = _vacuity(task, profile, model, 0)
    if reason is None:
        return profile
    profile = replace(profile, vacuous={profile.weights[0]: reason})
    if profile.weights == ("own",):
        profile = replace(profile, weights=("own", "seeded"))
        if reason := _vacuity(task, profile, model, 1):
            profile.vacuous["seeded"] = reason
    return profile


def _take_in_a_telling_row(task: MakeProfile, profile: ModelProfile, model: Any) -> None:
    """The first rows may all be of one class. Every other one gives way to the most unlike row."""
    batches = Batches(profile, task.example)
    first, furthest = None, (0.0, 0)
    for start in range(0, batches.count, batches.size):
        places = batches.places(start)
        call = functools.partial(model, feed(batches.inputs(places)), training=False)
        if isinstance(found := attempt("run", call), Failure):
            continue
        scores = to_outputs(found)[0].values
        if scores.dtype.kind == "f" and scores.shape[:1] == places.shape:
            first = scores[0] if first is None else first
            gaps = np.abs(scores - first).reshape(len(places), -1).max(1, initial=0)
            furthest = max(furthest, (float(gaps.max()), int(places[gaps.argmax()])))
    places = batches.places(0)
    places[1::2] = furthest[1]
    np.savez(Path(task.folder, EXAMPLE), *trees.flatten(batches.inputs(places)))


def _vacuity(task: MakeProfile, profile: ModelProfile, model: Any, weights: int) -> str | None:
    """Why the outputs would prove nothing, if they would not."""
    case = Case(as_case.whole(profile, Path(task.folder), lambda: model), (weights,))
    seeded = SeededModel(case, case_seed(case, task.seed))
    inputs = seeded.data.inputs(case.sizes[0])
    other = seeded.data.inputs(case.sizes[0], other=1)
    if task.example:
        other = trees.map_leaves(lambda values: np.flip(values).copy(), inputs)
    runs = [attempt("run", seeded.run, each) for each in (inputs, inputs, other)]
    first, again, moved = (_raise_if_failed(run) for run in runs)
    if any(change(a, b) > _LEAST_CHANGE for a, b in zip(first, again, strict=True)):
        raise UsageError(
            "The model gives other outputs at each call, so nothing can be compared. Check a"
            " model without its random step, such as a Dropout that is forced to train."
            + " `export` can make that step's noise an input."
            * (not task.for_export)
        )
    floats = [output.values for output in first if output.values.dtype.kind == "f"]
    # A few rows may all lie within a logarithm's domain by chance, so the largest batch is tried.
    widest = max(case.sizes, key=lambda sizes: sizes.get(BATCH, 0))
    many = _raise_if_failed(attempt("run", seeded.run, seeded.data.inputs(widest)))
    floats += [output.values for output in many if output.values.dtype.kind == "f"]
    if any(np.isnan(values).any() for values in floats):
        return "the outputs are not finite"
    least = 100 * profile.resolution / _LEAST_CHANGE
    if (
        max((change(a, b, least) for a, b in zip(first, moved, strict=True)), default=0)
        < _LEAST_CHANGE
    ):
        return "the outputs hardly depend on the inputs"
    return None


def _with_traits(task: MakeProfile, profile: ModelProfile, model: Any) -> ModelProfile:
    layers = [model, *all_layers(model)]
    parts = [*layers, *(each for layer in layers for each in getattr(layer, "operations", ()))]
    dtypes = {getattr(part, "compute_dtype", getattr(part, "dtype", None)) for part in parts}
    case = Case(as_case.whole(profile, Path(task.folder), lambda: model), (0,))
    data, largest = Data(case, 0, []), max(case.sizes, key=lambda row: max(row.values(), default=0))
    with keras.StatelessScope():  # The model's state stays as it is.
        traits = attempt("run", watch_numerics, model, feed(data.inputs(largest)))
    narrow, longest_resized = (set(), 0) if isinstance(traits, Failure) else traits
    dtypes |= narrow
    names = {getattr(getattr(part, "activation", type(part)), "__name__", "") for part in parts}
    return replace(
        profile,
        stateful=any(getattr(layer, "stateful", False) for layer in layers),
        precision=next((each for each in ("bfloat16", "float16") if each in dtypes), "float32"),
        longest_resized=longest_resized,
        has_own_code=has_own_code(model),
        has_sigmoid=not names.isdisjoint(("sigmoid", "Sigmoid")),
    )


def _raise_if_failed(run: list[Output] | Failure) -> list[Output]:
    if isinstance(run, Failure):
        raise UsageError(
            f"The model raises on the inferred inputs: {headline(run.text)}. Give --example."
        )
    return run
