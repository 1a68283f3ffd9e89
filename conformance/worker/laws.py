"""The laws: other ways to compute a model's outputs, which must give the same values.

A model that matches a formula keeps them all, so they run only for cases that have none.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import trees
from ..cases import variants
from ..cases.case import Case
from ..records import law_names
from ..records.observation import Failure, Output
from . import build
from .attempt import attempt
from .formulas import to_case_layout, to_channels_last
from .seeded_model import SeededModel, seed_frameworks

# What each law expects, by its name; or the error that kept it from saying.
Answers = dict[str, list[Output] | Failure | None]


def expectations(seeded: SeededModel, inputs: Any, outputs: list[Output]) -> Answers:
    laws = {
        law_names.ROWS_ALONE: _rows_alone,
        law_names.OTHER_ARGUMENTS: _other_arguments,
        law_names.OTHER_LAYOUT: _other_layout,
        law_names.MORE_PADDING: _more_padding,
    }
    return {source: attempt("run", law, seeded, inputs, outputs) for source, law in laws.items()}


def seed_repeats(seeded: SeededModel, inputs: Any) -> Answers:
    """A layer with a seed must not draw from its framework's own generator."""

    def again() -> list[Output]:
        twin = SeededModel(seeded.case, seeded.data.seed)
        seed_frameworks(seeded.data.seed + 1)
        return twin.run(inputs)

    return {law_names.SAME_SEED: attempt("run", again)}


def channels_last(case: Case) -> Case:
    return replace(case, variant=case.variant.difference(variants.AXES["layout"]))


def _rows_alone(seeded: SeededModel, inputs: Any, outputs: list[Output]) -> list[Output] | None:
    case = seeded.case
    if not case.batched or case.ask(case.grid.behaviour.mixes_rows) or seeded.has_state:
        return None
    rows = len(trees.flatten(inputs)[0])
    is_static = not case.variant.isdisjoint(("static", "static_even"))
    if rows == 1 or is_static or any(o.values.shape[:1] != (rows,) for o in outputs):
        return None
    alone = [
        seeded.run(trees.pack(inputs, [values[row : row + 1] for values in trees.flatten(inputs)]))
        for row in range(rows)
    ]
    columns = [[output.values for output in column] for column in zip(*alone, strict=True)]
    if any(len({values.shape for values in column}) > 1 for column in columns):
        return None  # Each row is padded to its own length.
    return [replace(o, values=np.concatenate(c)) for o, c in zip(outputs, columns, strict=True)]


def _other_arguments(seeded: SeededModel, inputs: Any, _: list[Output]) -> list[Output] | None:
    changed = seeded.case.ask(seeded.case.grid.expects.same_as)
    return SeededModel(seeded.case, seeded.data.seed, **changed).run(inputs) if changed else None


def _other_layout(seeded: SeededModel, inputs: Any, _: list[Output]) -> list[Output] | None:
    case = seeded.case
    plain = channels_last(case)
    if plain == case:
        return None
    with build.settings(plain):
        twin = SeededModel(plain, seeded.data.seed)
        if [w.shape for w in twin.model.weights] != [w.shape for w in seeded.model.weights]:
            return None
        moved = twin.run(trees.map_leaves(lambda values: to_channels_last(case, values), inputs))
    return [replace(output, values=to_case_layout(case, output.values)) for output in moved]


def _more_padding(seeded: SeededModel, inputs: Any, outputs: list[Output]) -> list[Output] | None:
    case = seeded.case
    if "mask_consumed" not in case.variant or variants.on_axis(case.variant, "dims"):
        return None
    longer = [
        np.concatenate([values, np.zeros_like(values[:, :1])], 1) if case.masks(tensor) else values
        for tensor, values in zip(case.tensors, trees.flatten(inputs), strict=True)
    ]
    padded = seeded.run(trees.pack(inputs, longer))
    same_shape = [p.values.shape for p in padded] == [o.values.shape for o in outputs]
    return padded if same_shape else None
