"""The task that loads a user's model and finds out how to feed it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ... import trees
from ...cases.case import Case
from ...cases.weights_and_inputs import case_seed
from ...errors import UsageError
from ...records.error_text import headline
from ...records.observation import Failure, Output
from ...records.spread import change
from ...worker.attempt import attempt
from .. import as_case
from ..profile import EXAMPLE, Source, Study
from ..size_search import Sizer, choose_rows

_HEARD = 1e-3  # Other inputs must move an output by this share of its scale: 100 tolerances.


@dataclass(frozen=True)
class Examine:
    """A study; or, when the model does not load on this backend, the reason."""

    source: Source
    folder: str
    asked: Mapping[str, Sequence[int]]
    example: Mapping[str, np.ndarray]
    seed: int
    own_weights: bool

    def perform(self, bench: object) -> Study | str:
        from . import infer_values, load_model, read_inputs
        from .try_shapes import Trial

        model = attempt("load", load_model.load_model, self.source)
        if isinstance(model, Failure):
            return load_model.explain(self.source, model)
        structure, inputs, seen = read_inputs.read_inputs(model, self.example)
        example = read_inputs.by_input(model, self.example) if self.example else {}
        if example:
            np.savez(Path(self.folder, EXAMPLE), *example.values())
        inputs = [infer_values.plain_guess(model, each) for each in inputs]
        trial = Trial(model, structure, inputs, example)
        sizer = Sizer(inputs, trial.runs, self.asked)
        if (start := sizer.start(seen)) is None:
            flag = (
                "Check the example." if example else "Give --dim NAME=SIZE or --example FILE.npz."
            )
            if any(each.dtype == "string" for each in inputs) and "Invalid dtype" in trial.error:
                flag = "Only TensorFlow takes text: add --backend tensorflow."
            shapes = "; ".join(f"{each.name} {each.axes}".replace("'", "") for each in inputs)
            return f"The model ran at no size that was tried, for {shapes}: {trial.error}. {flag}"
        inputs, dims, sizes = sizer.explore(start)

        def takes(row: dict[str, int]) -> bool:
            return trial.runs(tuple(each.shape(row) for each in inputs))

        rows = choose_rows(inputs, dims, self.asked, takes, sizes)
        if example and not self.asked:
            own = {a: n for i in inputs for a, n in zip(i.axes, example[i.name].shape, strict=True)}
            row = {dim.name: own[dim.name] for dim in dims}
            rows += [row] if row not in rows and takes(row) else []
        elif not example:
            inputs = infer_values.infer_values(model, structure, inputs, rows[0])
        # What was asked for, or seen to run, is legal, whatever rule the probes suggested.
        dims = [
            dim
            if all(dim.allows(row[dim.name]) for row in rows)
            else replace(dim, min=1, max=None, multiple=1)
            for dim in dims
        ]
        weights = ("own",) if self.own_weights else ("seeded",)
        study = Study(self.source, inputs, repr(structure), dims, rows, weights)
        return self._listen(_with_traits(study, model), model)

    def _listen(self, study: Study, model: Any) -> Study:
        reason = self._vacuity(study, model, 0)
        if reason and "finite" in reason and any(each.kind == "normal" for each in study.inputs):
            inputs = [
                replace(i, kind="positive") if i.kind == "normal" else i for i in study.inputs
            ]
            if not self._vacuity(positive := replace(study, inputs=inputs), model, 0):
                return positive
        if reason is None:
            return study
        study = replace(study, vacuous={study.weights[0]: reason})
        if study.weights == ("own",):
            study = replace(study, weights=("own", "seeded"))
            if reason := self._vacuity(study, model, 1):
                study.vacuous["seeded"] = reason
        return study

    def _vacuity(self, study: Study, model: Any, weights: int) -> str | None:
        from ...worker.seeded_model import Specimen

        case = Case(as_case.whole(study, Path(self.folder), lambda: model), (weights,))
        specimen = Specimen(case, case_seed(case, self.seed))
        inputs = specimen.data.inputs(case.sizes[0])
        other = specimen.data.inputs(case.sizes[0], other=1)
        if self.example:
            other = trees.map_leaves(lambda values: np.flip(values).copy(), inputs)
        runs = [attempt("run", specimen.run, each) for each in (inputs, inputs, other)]
        first, again, moved = (_raise_if_failed(run) for run in runs)
        if any(change(a, b) > _HEARD for a, b in zip(first, again, strict=True)):
            raise UsageError(
                "The model gives other outputs at each call, so nothing can be compared. Check a"
                " model without its random step, such as a Dropout that is forced to train."
            )
        floats = [output.values for output in first if output.values.dtype.kind == "f"]
        if any(np.isnan(values).any() for values in floats):
            return "the outputs are not finite"
        least = 100 * study.resolution / _HEARD
        if (
            max((change(a, b, least) for a, b in zip(first, moved, strict=True)), default=0)
            < _HEARD
        ):
            return "the outputs hardly depend on the inputs"
        return None


def _with_traits(study: Study, model: Any) -> Study:
    from ...worker.build import all_layers

    layers = [model, *all_layers(model)]
    parts = [*layers, *(each for layer in layers for each in getattr(layer, "operations", ()))]
    dtypes = {getattr(part, "compute_dtype", getattr(part, "dtype", None)) for part in parts}
    names = {getattr(getattr(part, "activation", type(part)), "__name__", "") for part in parts}
    return replace(
        study,
        stateful=any(getattr(layer, "stateful", False) for layer in layers),
        precision=next((each for each in ("bfloat16", "float16") if each in dtypes), "float32"),
        has_sigmoid=not names.isdisjoint(("sigmoid", "Sigmoid")),
    )


def _raise_if_failed(run: list[Output] | Failure) -> list[Output]:
    if isinstance(run, Failure):
        raise UsageError(
            f"The model raises on the inferred inputs: {headline(run.text)}. Give --example."
        )
    return run
