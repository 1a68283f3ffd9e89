"""Writes cases for a new op or layer, from its docstring's examples and its signature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..explain.value_source import array_source
from ..neighbours import source
from ..neighbours.script import Array, Code, Script, Step
from ..records.verdicts import SILENT, Result

FOLDER = "new_code"  # In the run folder. It is also the family of the cases.
_MOST_CASES, _MOST_VALUES = 4, 600
_TRAINS = "random=lambda training: training"  # It may draw numbers there, and has no seed.
_HEAD = """"Generated calls of `keras.{name}`. Add a formula, and the arguments that matter."

import keras
import numpy as np
from keras import layers, ops

from conformance import Tensor, case, values


def like(example):
    "Repeats an example's rows. Floats get one factor, which keeps their order and symmetry."

    def draw(rng, shape):
        factor = rng.uniform(0.8, 1) if example.dtype.kind == "f" else 1
        return np.resize(example, shape) * factor

    return draw


def by_numpy(function, *args, **kwargs):
    "There is no formula where NumPy's function of that name does not take the call."
    try:
        return function(*args, **kwargs)
    except (TypeError, ValueError):
        return None
"""


@dataclass(frozen=True)
class CaseFile:
    name: str
    text: str
    cases: list[str]


def case_file(name: str, scripts: Sequence[Script]) -> CaseFile | None:
    """`name` is public, as in `ops.sum`. There is no file if no script has a call to offer."""
    stem = re.sub(r"\W|(?<=[a-z])(?=[A-Z])", "_", name.rpartition(".")[2]).lower()
    calls: dict[str, tuple[list[Step], dict[str, Array]]] = {}
    for script in scripts:
        for steps in _calls(script, f"keras.{name}"):
            used = {n: a for n, a in script.arrays.items() if any(n in s.mentions for s in steps)}
            shapes = [each.values.shape for each in used.values()]
            calls.setdefault(repr(([s.given for s in steps], shapes)), (steps, used))
    texts = {}
    for number, (steps, arrays) in enumerate(list(calls.values())[:_MOST_CASES], 1):
        if steps[-1].kind == "function":
            texts[f"{stem}_{number}"] = _case(f"{stem}_{number}", steps, arrays, free=False)
        if len({each.values.shape[:1] for each in arrays.values()} | {()}) == 2:
            own = f"{stem}_{number}" + "_any_rows" * (steps[-1].kind == "function")
            texts[own] = _case(own, steps, arrays, free=True)
    if not texts:
        return None
    head = re.sub(r'^( *)"(.*)"$', r'\1"""\2"""', _HEAD.format(name=name), flags=re.MULTILINE)
    text = "\n\n".join([head, *texts.values()])
    cases = [*texts, *(f"{each}@training" for each in texts if _TRAINS in texts[each])]
    return CaseFile(f"{stem}.py", text, [f"{FOLDER}/{each}" for each in cases])


def is_fault(result: Result) -> bool:
    """An error may only mean that the call was a bad guess, or that an exporter lacks an op."""
    own = [each for each in result.failures if not (each.follows or each.tie or each.known)]
    is_reload = result.path == "keras_file"
    return any(each.verdict in SILENT or is_reload for each in own)


def _calls(script: Script, callee: str) -> list[list[Step]]:
    """Each use of the op or layer that has a tensor, after the objects that it is made with.

    One that takes the result of another call is left out.
    """
    found = []
    for first in (step for step in script.steps if step.callee == callee):
        later = [step for step in script.steps if step.callee == first.name]
        last = first if first.kind == "function" else next(iter(later), None)
        if last is None or not last.mentions & script.arrays.keys():
            continue
        steps = [last]
        for step in reversed(script.steps):
            if any(step.name in each.mentions for each in steps):
                steps.insert(0, step)
        found += [steps] * all(step.kind == "constructor" for step in steps[:-1])
    return found


def _case(name: str, steps: Sequence[Step], arrays: dict[str, Array], *, free: bool) -> str:
    inputs = {n: a for n, a in arrays.items() if n in steps[-1].mentions}
    options = [f"{each}={_tensor(array.values, free=free)}" for each, array in inputs.items()]
    body = [f"{n} = {array_source(a.values)}" for n, a in arrays.items() if n not in inputs]
    # Left to its default, a layer that trains would meet a fault of `model.export`, not its own.
    if trains := "training" in steps[-1].defaults:
        steps = [*steps[:-1], steps[-1].with_argument("training", Code("training"))]
        options += ["training=True", _TRAINS, 'vary={"seed": [None]}']
    body += [*map(source.statement, steps), f"return {steps[-1].name}"]
    if steps[-1].kind == "function":
        options.append("mixes_rows=True")
        short = steps[-1].title
        if callable(getattr(np, short, None)) and not free:
            call = source.statement(steps[-1]).partition("(")[2]
            options.append(f"formula=lambda {', '.join(inputs)}: by_numpy(np.{short}, {call}")
    if not any("float" in each.values.dtype.name for each in inputs.values()):
        options.append("vacuous=True")
    head = "@case(\n" + "".join(f"    {each},\n" for each in options) + ")\n"
    parameters = ", ".join([*inputs, *["training", "seed"] * trains])
    return head + f"def {name}({parameters}):\n" + "".join(f"    {s}\n" for s in body)


def _tensor(values: np.ndarray, *, free: bool) -> str:
    values = values.astype(
        {"float64": "float32", "int64": "int32"}.get(values.dtype.name, values.dtype)
    )
    axes = ['"batch"' if free and not axis else str(size) for axis, size in enumerate(values.shape)]
    if values.size > _MOST_VALUES and values.dtype.kind == "f":
        drawn = f"values.uniform({values.min():.3g}, {values.max():.3g})"
    else:
        drawn = f"like({array_source(values.round(3) if values.dtype.kind == 'f' else values)})"
    return f'Tensor({", ".join([*axes, ""])}dtype="{values.dtype.name}", values={drawn})'
