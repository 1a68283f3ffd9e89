"""What speaks for an answer: the script without an edit that must not matter, a formula, a vote."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .. import environment
from ..cases.case_files import CaseSource
from ..errors import UsageError
from ..execute.pool import Job
from ..records.observation import Output
from ..records.spread import MOVES, nudged, with_spread
from . import argument_edits, trials
from .answers import compare, fits, precision
from .edits import Edit, applied
from .script import EXAMPLE, Script
from .tasks import Answer, AskFormula, Program
from .trials import Place

PLAINER = "the same call without the edit"
_WITNESSES = ("numpy", "jax", "tensorflow", "torch")
_VOTERS = 2  # One other backend may share a fault, as numpy often does with JAX.


@dataclass
class References:
    script: Script
    text: str  # Names the dtypes in use.
    backend: str
    plainer: list[Answer] = field(default_factory=list)
    formula: list[Output] = field(default_factory=list)
    witnesses: dict[str, Answer] = field(default_factory=dict)

    def vouching(self, answer: Answer, part: str) -> list[str]:
        """The names of those that agree with one part of the answer, or else with its results."""
        if answer.raised:
            return []
        if part.startswith("unchanged("):
            return ["the rule that a call leaves its inputs alone"] * (answer.facts[part] == "True")
        parts = [part] if part else results(answer)
        found = []
        if any(self._agrees(answer, other, parts, dtypes=True) for other in self.plainer):
            found.append(PLAINER)
        if self._follows_formula(answer, parts):
            found.append("the formula")
        agreeing = [self._agrees(answer, e, parts, dtypes=True) for e in self.witnesses.values()]
        if len(agreeing) >= _VOTERS and all(agreeing):
            found.append(" and ".join(self.witnesses))
        return found

    def _agrees(self, answer: Answer, other: Answer, parts: list[str], *, dtypes: bool) -> bool:
        def agrees(part: str) -> bool:
            theirs = counterpart(other, part)
            if part in answer.specs:
                real = theirs and fits(answer.specs[part], theirs, self.backend)
                return bool(real or other.specs.get(part) == answer.specs[part])
            own = answer.outputs.get(part)
            if not (own and theirs) or (dtypes and _narrowed(own.dtype) != _narrowed(theirs.dtype)):
                return False
            return not compare(own, theirs, self.text, dtypes=False)

        return bool(parts) and not other.raised and all(map(agrees, parts))

    def _follows_formula(self, answer: Answer, parts: list[str]) -> bool:
        own = [answer.outputs.get(part) for part in parts]
        return bool(own) and all(
            mine and any(not compare(mine, its, self.text, dtypes=False) for its in self.formula)
            for mine in own
        )


def witnesses(backend: str) -> list[str]:
    installed = environment.installed_backends()
    return [each for each in _WITNESSES if each != backend and each in installed][:_VOTERS]


def counterpart(other: Answer, part: str) -> Output | None:
    """After its life, the original model must give what it gives without one."""
    return other.outputs.get(part) or other.outputs.get(part.replace("original", "y", 1))


def results(answer: Answer) -> list[str]:
    """What the calls returned, and not the state of objects or what initial weights gave."""
    parts = [*answer.outputs, *answer.specs]
    return [p for p in parts if not p.startswith("first") and ("." not in p or ".history" in p)]


def _narrowed(dtype: str) -> str:
    """Backends differ in whether they offer 64 bits."""
    return dtype.replace("t64", "t32")


def plainer(own: Script, edits: Sequence[Edit], backend: str) -> list[Script]:
    """The script without each edit that must keep the answer."""
    found = []
    for edit in (edit for edit in edits if edit.keeps):
        others = [each.label for each in edits if each is not edit]
        with contextlib.suppress(UsageError):  # The other edit may need this one.
            found.append(applied(own, others, backend)[0])
    return found


def moved(program: Program, answer: Answer) -> list[Program]:
    """The program with its floats moved by one ulp. Whole numbers and halves are meant exactly."""
    dtype = min(
        (precision(trials.dtypes_of(program), o) for o in answer.outputs.values()), default=""
    )
    if not dtype or not any("float" in each.dtype.name for each in program.arrays.values()):
        return []

    def move(values: np.ndarray, rng: np.random.Generator, direction: int) -> np.ndarray:
        if "float" not in values.dtype.name:
            return values
        with np.errstate(all="ignore"):
            is_exact = ~(values.astype("float64") % 0.5 > 0)
            return np.asarray(np.where(is_exact, values, nudged(values, dtype, rng, direction)))

    found = []
    for seed, direction in MOVES:
        rng = np.random.default_rng(seed)
        arrays = {name: move(each, rng, direction) for name, each in program.arrays.items()}
        found.append(replace(program, arrays=arrays))
    return found


def with_spreads(answer: Answer, others: Sequence[Answer]) -> Answer:
    outputs = {
        part: with_spread([output], [[o.outputs[part]] for o in others if part in o.outputs])[0]
        for part, output in answer.outputs.items()
    }
    return replace(answer, outputs=outputs)


def ask_formula(
    place: Place,
    sources: tuple[CaseSource, ...],
    seed: int,
    edits: Sequence[Edit],
    answer: Answer,
    into: References,
) -> None:
    """Asks only if each edit is to the case's own inputs and arguments, and is not wild."""
    script, arguments = into.script, {}
    if script.random or EXAMPLE.fullmatch(script.case):
        return
    for edit in (edit for edit in edits if not edit.keeps):
        array = script.arrays.get(edit.target)
        if "=" in edit.label:
            arguments[edit.target.rpartition(".")[2]] = argument_edits.read(
                edit.label.partition("=")[2]
            )
        elif edit.wild or not (edit.target == "all" or (array and array.origin is not None)):
            return
    inputs = {a.origin: a.values for a in script.arrays.values() if a.origin is not None}
    weights = tuple(o.values for part, o in answer.outputs.items() if ".weights[" in part)
    task = AskFormula(sources, script.case, seed, inputs, arguments, weights)

    def done(outputs: object) -> None:
        into.formula = outputs if isinstance(outputs, list) else []

    place.pool.submit(Job(place.backend, trials.LANE, task, done, seconds=trials.PATIENCE))
