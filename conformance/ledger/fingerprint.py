"""A small summary of what a failing cell did, by which to tell whether it still does the same."""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from ..cases.case_files import CASE_PACKAGES
from ..cases.case_info import CaseInfo
from ..cases.grid import Kind
from ..records.error_text import headline, signature
from ..records.observation import Call, Observation, Output
from ..records.tolerance import measure
from ..records.verdicts import Change, Check, Finding, Verdict

BEFORE_ANY_CALL = -1
_OF_VALUES: tuple[Check, ...] = ("outputs", "law", "pair", "property", "stated_shape")
# Projections of independent errors, each within its tolerance, stay well inside this many times
# the root of the sum of the squared tolerances.
_ROOM = 2.0
_LEAST_ROOM = 1e-7
_CASE_PACKAGE = re.compile(rf"\b({'|'.join(map(re.escape, CASE_PACKAGES))})[0-9a-f]*")


class Mark(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """The fingerprint of one check."""

    at: tuple[int, ...]  # The indices of the sizes, among the case's.
    verdict: Verdict
    check: Check
    digest: str = ""  # Of what must be the same exactly: an error's text, shapes, places of NaN.
    sums: tuple[float, ...] = ()  # Two projections of the values, and how far each may move.


class Fingerprinter:
    """Makes the marks of one cell. `reference` is the same backend's eager observation."""

    def __init__(self, case: CaseInfo, seen: Observation, reference: Observation | None) -> None:
        self._case, self._seen, self._reference = case, seen, reference

    def mark(self, finding: Finding) -> Mark:
        row = self._case.sizes.index(finding.sizes) if finding.sizes is not None else None
        mark = Mark((BEFORE_ANY_CALL if row is None else row,), finding.verdict, finding.check)
        if finding.verdict in ("inconclusive", "crash", "timeout"):
            return mark
        call = None if finding.sizes is None else self._seen.call_at(finding.sizes)
        if finding.check in ("interface", "original"):
            return msgspec.structs.replace(mark, digest=digest(_unnumbered(finding.detail)))
        if finding.check == "runs" or call is None:
            return msgspec.structs.replace(mark, digest=digest(finding.stage, _gist(finding.error)))
        if finding.check not in _OF_VALUES:
            return msgspec.structs.replace(mark, digest=digest(self._claim(finding, call)))
        outputs = self._outputs(finding, call)
        name = finding.references if finding.check in ("law", "pair", "property") else ()
        shapes = [(output.place, output.values.shape) for output in outputs]
        if not _are_the_same_everywhere(self._case, outputs):
            return msgspec.structs.replace(mark, digest=digest(name, shapes))
        exact = digest(name, shapes, [_not_numbers(output.values) for output in outputs])
        return msgspec.structs.replace(mark, digest=exact, sums=self._project(outputs, call))

    def _claim(self, finding: Finding, call: Call) -> object:
        # No other check need notice a new real dtype, where the declared one was already false.
        own = self._reference.call_at(call.sizes) if self._reference else None
        dtypes = [output.dtype for output in call.outputs or (own and own.outputs) or []]
        match finding.check:
            case "dtype":
                return dtypes
            case "inference" | "declaration":
                return [(s.place, s.shape, s.dtype) for s in self._seen.declared or []], dtypes
            case "static_inference":
                return [(s.place, s.shape, s.dtype) for s in call.inferred or []], dtypes
            case "weights" if call.extras:
                return len(call.extras.lost_weights)
        return _gist(finding.detail)

    def _outputs(self, finding: Finding, call: Call) -> list[Output]:
        """Where a law or a pair fails, either of its two sides may be the wrong one."""
        laws = [law.outputs for law in call.laws if law.source in finding.references]
        pairs = call.extras.pairs if call.extras else []
        sides = [pair.actual for pair in pairs if pair.source in finding.references]
        return [output for outputs in (call.outputs or [], *laws, *sides) for output in outputs]

    def _project(self, outputs: list[Output], call: Call) -> tuple[float, ...]:
        values, tolerances = [np.zeros(0)], [np.zeros(0)]
        for output in self._with_spread(outputs, call):
            if output.values.dtype.kind not in "US":
                for part, tolerance in _compressed(output, self._case):
                    values.append(part.ravel())
                    tolerances.append(tolerance.ravel())
        flat = np.concatenate(values)
        room = max(_ROOM * float(np.linalg.norm(np.concatenate(tolerances))), _LEAST_ROOM)
        decimals = 1 - math.floor(math.log10(room))
        return tuple(round(float(n), decimals) + 0.0 for n in (*_weights(flat.size) @ flat, room))

    def _with_spread(self, outputs: list[Output], call: Call) -> Iterator[Output]:
        """Only eager outputs have a measured spread, so the others borrow it where it fits."""
        own = self._reference.call_at(call.sizes) if self._reference else None
        measured = {(o.place, o.values.shape): o.spread for o in (own and own.outputs) or []}
        for output in outputs:
            borrowed = measured.get((output.place, output.values.shape))
            yield output if output.spread is not None else replace(output, spread=borrowed)


def draws_alike(case: CaseInfo) -> bool:
    """Whether the case fails alike each time. An op is `random` if several answers are right."""
    return not case.random or case.seeded or case.kind is Kind.OP


def _are_the_same_everywhere(case: CaseInfo, outputs: list[Output]) -> bool:
    """Of several right answers, such as the signs of eigenvectors, the CPU may choose one."""
    if case.random and case.kind is Kind.OP:
        return all(output.values.dtype.kind in "iu" for output in outputs)
    return draws_alike(case)


def departure(now: Mark, before: Sequence[Mark], *, by_vote: bool, lax: bool) -> Change | None:
    """How a failed check differs from what the cell did before, if it does.

    A verdict reached `by_vote` depends on which backends took part, so then only the outputs count.
    With `lax`, an error may be worded in another way.
    """
    here = [mark for mark in before if now.at[0] in mark.at]
    same = [m for m in here if m.check == now.check and (by_vote or m.verdict == now.verdict)]
    if any(_alike(now, mark) or (lax and now.check == "runs") for mark in same):
        return None
    if all(mark.verdict == "pass" for mark in before):
        return "passed"
    if all(mark.verdict == "pass" for mark in same):
        failed = [m for m in before if m.verdict != "pass"]
        elsewhere = not here and BEFORE_ANY_CALL not in {*now.at, *(m.at[0] for m in failed)}
        return "sizes" if elsewhere else "check"
    if now.check == "runs":
        return "error"
    return "values" if any(mark.digest == now.digest for mark in same) else "form"


def _alike(now: Mark, before: Mark) -> bool:
    if now.digest != before.digest or not (now.sums and before.sums):
        return now.digest == before.digest
    # The room is the earlier one's, so that outputs which have become unsteady gain none.
    *sums, room = before.sums
    return all(abs(a - b) <= room for a, b in zip(sums, now.sums, strict=False))


def joined(marks: Iterable[Mark]) -> list[Mark]:
    """One mark for all the sizes at which a check did the very same."""
    sizes: dict[Mark, set[int]] = {}
    for mark in marks:
        sizes.setdefault(msgspec.structs.replace(mark, at=()), set()).update(mark.at)
    return [msgspec.structs.replace(mark, at=tuple(sorted(at))) for mark, at in sizes.items()]


def digest(*parts: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=3).hexdigest()


def _unnumbered(text: str) -> str:
    """Keras numbers its layers within a process, so `dense` in one is `dense_7` in the next."""
    return re.sub(r"_\d+", "", text)


def _gist(text: str) -> tuple[str, str]:
    # A case folder's package is named by a hash of its path, which may be all digits or have none.
    text = _unnumbered(_CASE_PACKAGE.sub("_cases0", text))
    return headline(text).partition(":")[0][:40] if ": " in text else "", signature(text)


def _not_numbers(values: np.ndarray) -> object:
    if values.dtype.kind in "US":
        return list(map(str, values.ravel().tolist()))
    if values.dtype.kind not in "fc":
        return []
    kinds = (np.isnan(values), np.isposinf(values.real), np.isneginf(values.real))
    return [np.flatnonzero(kind).tolist() for kind in kinds]


def _compressed(output: Output, case: CaseInfo) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The values and their tolerances under `arcsinh`, so that no huge one hides the rest."""
    tolerance = measure([output], case.compute_dtype)
    is_float = output.values.dtype.kind in "fc"
    allowed = tolerance.allowed(output) if is_float else np.where(tolerance.ties(output), np.inf, 0)
    parts = [output.values.real, *[output.values.imag] * (output.values.dtype.kind == "c")]
    for part in parts:
        with np.errstate(invalid="ignore"):  # Widening a signalling NaN warns.
            finite = np.nan_to_num(part.astype("float64"), nan=0, posinf=0, neginf=0)
        yield np.arcsinh(finite), np.minimum(allowed / np.hypot(1, finite), 1.0)


def _weights(count: int) -> np.ndarray:
    """Two rows of weights, none near zero. NumPy promises never to change this generator."""
    drawn = np.random.RandomState(0).uniform(-1, 1, (2, count))
    return np.asarray(drawn + np.copysign(0.5, drawn))
