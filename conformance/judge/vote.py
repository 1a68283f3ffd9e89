"""What is right for one case: its formula, or else the vote of the backends."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..cases.case_info import CaseInfo
from ..records.observation import Observation, Output
from .compare import Comparison, Reference, compare_shapes
from .ledger import Ledger

FORMULA = "the formula"
# The numpy backend calls JAX for these, so their agreement is no evidence.
_BORROWED = re.compile(r"Conv|(?<!Global)(Average|Max)Pooling")
_ONE_VOTE = {"numpy", "jax"}


@dataclass(frozen=True)
class Ruling:
    comparison: Comparison
    against: str
    reference: Reference | None = None
    tie: bool = False
    voters: tuple[str, ...] = ()
    note: str = ""


class Panel:
    """`eager` holds each backend's observation: of its gradients, for a vote on those."""

    def __init__(self, case: CaseInfo, eager: Mapping[str, Observation], ledger: Ledger) -> None:
        self.case, self.eager, self._ledger = case, eager, ledger
        self.layers = max((seen.layers for seen in eager.values()), key=len, default=())
        self.backends = {
            backend: Reference(
                seen.runner, self._rows(seen), case.compute_dtype, case.tolerance, case.resolution
            )
            for backend, seen in sorted(eager.items())
        }
        written = [[call.formula for call in seen.calls] for seen in eager.values()]
        formulas = next((row for row in written if any(row)), [None] * len(case.sizes))
        rows = [formula.outputs if formula else None for formula in formulas]
        self.formula = Reference(FORMULA, rows, case.compute_dtype)

    def _rows(self, seen: Observation) -> list[list[Output] | None]:
        return [call.outputs if (call := seen.call_at(s)) else None for s in self.case.sizes]

    def voters(self, row: int) -> list[str]:
        return [
            backend
            for backend, reference in self.backends.items()
            if reference.rows[row] is not None
            and not self._ledger.lists_as_wrong(self.case, reference.name, self.case.sizes[row])
        ]

    def rule(self, row: int, outputs: list[Output], backend: str | None) -> Ruling | None:
        """On the outputs of `backend`'s eager, which may vote for itself; or, without one, on
        outputs that have no vote. `None` when nobody can say."""
        if self.formula.rows[row] is not None:
            return Ruling(
                self.formula.compare(row, outputs), FORMULA, self.formula, voters=("formula",)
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
            return self._ruling(rivals, found, voters, tie)
        independent = [a for a in allies if backend is None or self._votes([a, backend]) > 1]
        return self._ruling(independent, found, voters, False) if independent else None

    def _ruling(
        self, camp: list[str], found: dict[str, Comparison], voters: list[str], tie: bool
    ) -> Ruling:
        first = min(camp, key=lambda backend: found[backend].verdict == "inconclusive")
        against = " and ".join(self.backends[backend].name for backend in camp)
        return Ruling(found[first], against, self.backends[first], tie, tuple(voters))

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
