"""What is right for one case: its formula, or else the vote of the backends."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..cases.case_info import CaseInfo
from ..cases.grid import Kind
from ..ledger.entries import Ledger
from ..paths import reference_of
from ..records.observation import Expectation, Observation, Output
from ..records.sentences import make_finding
from ..records.tolerance import Allowance
from ..records.verdicts import FORMULA, Check, Comparison, Culprit, Finding
from .compare import Reference, compare_shapes

# The numpy backend calls JAX for these layers, so there the two backends have one vote.
_BORROWED = re.compile(r"Conv|(?<!Global)(Average|Max)Pooling")
_ONE_VOTE = {"numpy", "jax"}


@dataclass(frozen=True)
class CheckResult:
    check: Check
    comparison: Comparison
    references: tuple[str, ...] = ()  # The names of all that agree on what was expected.
    reference: Reference | None = None  # The one of those that the outputs were compared with.
    tie: bool = False
    voters: tuple[str, ...] = ()
    culprit: Culprit | None = None

    def finding(self, sizes: dict[str, int]) -> Finding:
        return make_finding(
            self.check, self.comparison, sizes, self.references, tie=self.tie, culprit=self.culprit
        )


def borrowing_spread(lent: list[Output] | None, own: list[Output] | None) -> list[Output] | None:
    if not (own and lent) or compare_shapes(own, lent).differs:
        return own
    pairs = zip(own, lent, strict=True)
    return [replace(o, spread=other.spread) if o.spread is None else o for o, other in pairs]


def _has_spread(formulas: Sequence[Expectation | None]) -> bool:
    return any(o.spread is not None for each in formulas if each for o in each.outputs)


class Vote:
    """`seen` holds one observation for each backend: of its outputs, or of its gradients."""

    def __init__(self, case: CaseInfo, seen: Mapping[str, Observation], ledger: Ledger) -> None:
        self.case, self.seen, self._ledger = case, seen, ledger
        self.layers = max((each.layers for each in seen.values()), key=len, default=())
        self.backends = {
            backend: Reference(
                each.runner, self._rows(each), case.compute_dtype, Allowance.of(case)
            )
            for backend, each in sorted(seen.items())
        }
        written = [[call.formula for call in each.calls] for each in seen.values()]
        # A backend that is well within the floor measures no spread, which another may need.
        formulas = max(filter(any, written), key=_has_spread, default=[None] * len(case.sizes))
        rows = [formula.outputs if formula else None for formula in formulas]
        self.formula = Reference(FORMULA, rows, case.compute_dtype)

    def _rows(self, seen: Observation) -> list[list[Output] | None]:
        rows = [call.outputs if (call := seen.call_at(s)) else None for s in self.case.sizes]
        lenders = (each for each in self.seen.values() if not each.borrows_spread)
        for lender in lenders if seen.borrows_spread else ():
            rows = list(map(borrowing_spread, self._rows(lender), rows))
        return rows

    def named(self, name: str) -> Reference | None:
        return next((r for r in (self.formula, *self.backends.values()) if r.name == name), None)

    def voters(self, row: int) -> list[str]:
        return [
            backend
            for backend, reference in self.backends.items()
            if reference.rows[row] is not None and not self._is_listed(backend, row)
        ]

    def has_known_dtype_fault(self, backend: str, row: int) -> bool:
        runner = self.backends[backend].name
        return "wrong_dtype" in self._ledger.verdicts_at(self.case, runner, self.case.sizes[row])

    def _is_listed(self, backend: str, row: int) -> bool:
        runners = {self.backends[backend].name}
        if self.case.kind is not Kind.MODEL:  # Wrong outputs of an op make its gradients wrong too.
            runners.add(str(reference_of(backend)))
        return any(self._ledger.lists_as_wrong(self.case, r, self.case.sizes[row]) for r in runners)

    def decide(self, row: int, outputs: list[Output], backend: str | None) -> CheckResult | None:
        """Whether `outputs` are right, or `None` if there is nothing to compare them with.

        `backend` is the one that gave them, which votes for them. For an export it is `None`.
        """
        if self.formula.rows[row] is not None:
            by_formula = self.formula.compare(row, outputs)
            return CheckResult("outputs", by_formula, (FORMULA,), self.formula, voters=("formula",))
        if truth := self.case.reference:
            if truth not in self.backends or self.backends[truth].rows[row] is None:
                return None
            return self._decided(
                [truth], {truth: self._compare(truth, row, outputs)}, [truth], False
            )
        voters = self.voters(row)
        found = {other: self._compare(other, row, outputs) for other in voters if other != backend}
        allies = [other for other, comparison in found.items() if not comparison.differs]
        camps = self._camps([other for other in found if other not in allies], row)
        own = [backend] if backend in voters else []
        support = self._votes([*own, *allies])
        rivals = max(camps, key=self._votes, default=[])
        if rivals and self._votes(rivals) >= support:
            tie = self._votes(rivals) == support
            return self._decided(rivals, found, voters, tie)
        independent = [a for a in allies if backend is None or self._votes([a, backend]) > 1]
        return self._decided(independent, found, voters, False) if independent else None

    def _decided(
        self, camp: list[str], found: dict[str, Comparison], voters: list[str], tie: bool
    ) -> CheckResult:
        first = min(camp, key=lambda backend: found[backend].verdict == "inconclusive")
        names = tuple(self.backends[backend].name for backend in camp)
        return CheckResult("outputs", found[first], names, self.backends[first], tie, tuple(voters))

    def _compare(self, backend: str, row: int, outputs: list[Output]) -> Comparison:
        reference = self.backends[backend]
        if self.case.random:
            return compare_shapes(outputs, reference.rows[row] or [])
        return reference.compare(row, outputs)

    def _camps(self, backends: list[str], row: int) -> list[list[str]]:
        camps: list[list[str]] = []
        for backend in backends:
            outputs = self.backends[backend].rows[row] or []
            joined = next((c for c in camps if not self._compare(c[0], row, outputs).differs), None)
            if joined is None:
                camps.append([backend])
            else:
                joined.append(backend)
        return camps

    def _votes(self, backends: list[str]) -> int:
        borrowed = any(map(_BORROWED.search, self.layers))
        return len(set(backends)) - (borrowed and set(backends) >= _ONE_VOTE)
