"""The task that loads a user's model and finds out how to feed it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import trees
from ..cases.data import case_seed
from ..cases.point import Case
from ..errors import UsageError
from ..execute.failures import attempt
from ..execute.observation import Failure, Output
from ..judge.headlines import headline
from . import grids
from .sizing import Sizer, choose_rows
from .study import EXAMPLE, Source, Study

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
        from ..cases import building
        from . import loading, signature
        from .probing import Trial

        model = attempt("load", loading.load_model, self.source)
        if isinstance(model, Failure):
            return loading.explain(self.source, model)
        structure, inputs, seen = signature.read_inputs(model, self.example)
        example = signature.by_input(model, self.example) if self.example else {}
        if example:
            np.savez(Path(self.folder, EXAMPLE), *example.values())
        inputs = [signature.plain_guess(model, each) for each in inputs]
        trial = Trial(model, structure, inputs, example)
        sizer = Sizer(inputs, trial.runs, self.asked)
        if (start := sizer.start(seen)) is None:
            flag = (
                "Check the example." if example else "Give --dim NAME=SIZE or --example FILE.npz."
            )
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
            inputs = signature.infer_values(model, structure, inputs, rows[0])
        # What was asked for, or seen to run, is legal, whatever rule the probes suggested.
        dims = [
            dim
            if all(dim.allows(row[dim.name]) for row in rows)
            else replace(dim, min=1, max=None, multiple=1)
            for dim in dims
        ]
        stateful = any(getattr(layer, "stateful", False) for layer in building.all_layers(model))
        weights = ("own",) if self.own_weights else ("seeded",)
        study = Study(self.source, inputs, repr(structure), dims, rows, weights, stateful=stateful)
        return self._listen(study, model)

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
        from ..execute.specimen import Specimen

        case = Case(grids.whole(study, Path(self.folder), lambda: model), (weights,))
        specimen = Specimen(case, case_seed(case, self.seed))
        inputs = specimen.data.inputs(case.sizes[0])
        other = specimen.data.inputs(case.sizes[0], other=1)
        if self.example:
            other = trees.map_leaves(lambda values: np.flip(values).copy(), inputs)
        runs = [attempt("run", specimen.run, each) for each in (inputs, inputs, other)]
        first, again, moved = (_raise_if_failed(run) for run in runs)
        if any(_change(a, b) > _HEARD for a, b in zip(first, again, strict=True)):
            raise UsageError(
                "The model gives other outputs at each call, so nothing can be compared. Check a"
                " model without its random step, such as a Dropout that is forced to train."
            )
        floats = [output.values for output in first if output.values.dtype.kind == "f"]
        if any(np.isnan(values).any() for values in floats):
            return "the outputs are not finite"
        if max(map(_change, first, moved), default=0) < _HEARD:
            return "the outputs hardly depend on the inputs"
        return None


def _raise_if_failed(run: list[Output] | Failure) -> list[Output]:
    if isinstance(run, Failure):
        raise UsageError(
            f"The model raises on the inferred inputs: {headline(run.text)}. Give --example."
        )
    return run


def _change(first: Output, second: Output) -> float:
    a, b = first.values, second.values
    if a.shape != b.shape or a.dtype.kind != "f":
        return float(not np.array_equal(a, b))
    finite = np.isfinite(a) & np.isfinite(b)
    return float(np.abs(a - b)[finite].max(initial=0) / (np.abs(a)[finite].max(initial=0) or 1))
