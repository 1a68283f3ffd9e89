"""Gives each cell of one case its verdict."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from packaging.version import Version

from ..baseline import PINNED_KERAS
from ..cases.case_info import CaseInfo
from ..cases.grid import Kind
from ..ledger import missing
from ..ledger.entries import Ledger, Refusal
from ..paths import Role, Runner, reference_of
from ..records.error_text import headline
from ..records.observation import Extras, Failure, Observation
from ..records.sentences import inconclusive, make_finding
from ..records.verdicts import (
    FAILURES,
    WORST_FIRST,
    WRONG_OUTPUTS,
    Comparison,
    Finding,
    Result,
    Verdict,
)
from .checks import CellAtSizes, check_copy, check_gradients, check_inference, check_reference
from .example_rows import check_rows, check_use
from .vacuity import vacuity
from .vote import CheckResult, Vote


class Judge:
    """`ledger` holds the entries for these versions.

    `observed` holds the observations that have a vote: each backend's reference, and its gradients.
    """

    def __init__(
        self,
        case: CaseInfo,
        observed: Iterable[Observation],
        ledger: Ledger,
        versions: Mapping[str, str],
    ) -> None:
        self.case, self.ledger = case, ledger
        self._versions, self.observed = versions, {seen.runner: seen for seen in observed}
        self._vote_among = functools.cache(self._gather_vote)
        self.vote = self._vote_among(reference_of("").path)
        self._old_keras = _is_old(versions["keras"])
        self._vacuity = functools.cache(lambda backend: vacuity(self.vote.seen[backend]))
        self.reference_result: Callable[[str], Result] = functools.cache(
            lambda backend: self.judge(self.vote.seen[backend])
        )

    def vote_on(self, runner: Runner) -> Vote:
        """Gradients are compared with other gradients, and all else with the references."""
        return self._vote_among(runner.path) if runner.role is Role.GRADIENTS else self.vote

    def _gather_vote(self, path: str) -> Vote:
        runners = ((Runner.parse(name), seen) for name, seen in self.observed.items())
        voters = {r.backend: seen for r, seen in runners if r.path == path and not r.options}
        return Vote(self.case, voters, self.ledger)

    def with_vote_of(self, seen: Observation) -> "Judge":
        """For another observation of a cell, which votes in the place of the first."""
        if seen.runner not in self.observed:
            return self
        return Judge(self.case, [*self.observed.values(), seen], self.ledger, self._versions)

    def result_of(self, seen: Observation) -> Result:
        """As `judge`, but a reference that has been judged for its exports is not judged again."""
        backend = seen.runner.partition("/")[0]
        is_reference = self.vote.seen.get(backend) is seen
        return self.reference_result(backend) if is_reference else self.judge(seen)

    def judge(self, seen: Observation) -> Result:
        runner = Runner.parse(seen.runner)
        findings: list[Finding] = []
        passed: list[CheckResult] = []
        passes, voters = [], set[str]()
        if seen.failure is not None:
            findings.append(self._raised(seen, runner, seen.failure, None))
        for what in seen.spoilt[:1]:
            spoilt = Comparison("wrong_value", reason=f"the original model has changed in {what}")
            findings.append(make_finding("original", spoilt))
        for promise in seen.broken_promises[:1]:
            broken = Comparison("wrong_inference", reason=promise)
            findings.append(make_finding("interface", broken))
        for call in seen.calls:
            if call.sizes in self.case.raising:
                if call.outputs is not None:
                    reason = "returns numbers for inputs that the model must reject"
                    accepted = Comparison("wrong_value", reason=reason)
                    findings.append(make_finding("rejection", accepted, call.sizes))
                continue
            if call.failure is not None:
                findings.append(self._raised(seen, runner, call.failure, call.sizes))
                continue
            row = self.case.sizes.index(call.sizes)
            vote = self.vote_on(runner)
            checked = list(self._check(CellAtSizes(vote, runner.backend, seen, row, call), runner))
            found = [r.finding(call.sizes) for r in checked if r.comparison.verdict != "pass"]
            if runner.role is Role.GRADIENTS and self.case.kind is not Kind.MODEL:
                found = [self._after_reference(runner.backend, finding) for finding in found]
            findings += found
            if not found and (unchecked := [*call.unchecked, *(call.extras or Extras()).unchecked]):
                findings += (found := [inconclusive(unchecked[0], call.sizes)])
            voters.update(voter for each in checked for voter in each.voters)
            if not found:
                passes.append(call.sizes)
                passed += checked
        if seen.rows or seen.batches:
            own = self.vote.backends[runner.backend]
            findings += check_rows(seen, own)
        for use in seen.uses:
            findings += check_use(use, self.vote.backends[runner.backend])
        findings += map(inconclusive, seen.doubts)
        copies = self._copies(runner, passed)
        rests_on_values = not (
            findings or copies or self.case.vacuous or runner.role is Role.INFERENCE
        )
        if rests_on_values and (doubt := self._vacuity(runner.backend)):
            findings, passes = [inconclusive(doubt)], []
        findings.sort(key=lambda finding: WORST_FIRST.index(finding.verdict))
        findings = [self._with_cause(seen.runner, finding) for finding in findings]
        causes = [finding.known for finding in findings if finding.verdict in FAILURES]
        return Result(
            case=seen.case,
            layers=seen.layers or self.vote.layers,
            runner=seen.runner,
            backend=runner.backend,
            path=runner.path,
            verdict=findings[0].verdict if findings else "pass",
            known=causes[0] if causes and all(causes) else None,
            findings=findings,
            passes=passes,
            share=max((float(f"{r.comparison.share:.3g}") for r in passed), default=None),
            voters=tuple(sorted(voters)),
            copies=copies,
            via=seen.via,
            inherited=seen.inherited,
            seconds=seen.seconds,
        )

    def _check(self, cell: CellAtSizes, runner: Runner) -> Iterable[CheckResult]:
        if runner.role is Role.REFERENCE:
            return check_reference(cell)
        if runner.role is Role.INFERENCE:
            return check_inference(cell)
        if runner.role is Role.GRADIENTS:
            return check_gradients(cell)
        return check_copy(cell, self._reference_is_wrong(runner.backend))

    def _reference_is_wrong(self, backend: str) -> bool:
        verdicts = {finding.verdict for finding in self.reference_result(backend).findings}
        return not verdicts.isdisjoint(WRONG_OUTPUTS)

    def _after_reference(self, backend: str, finding: Finding) -> Finding:
        """Wrong outputs cannot have the right slopes. That is one fault, not two."""
        for original in self.reference_result(backend).findings:
            is_wrong = original.verdict in WRONG_OUTPUTS
            if is_wrong and original.sizes == finding.sizes and finding.verdict in FAILURES:
                return replace(finding, known=original.known, follows=str(reference_of(backend)))
        return finding

    def _copies(self, runner: Runner, passed: list[CheckResult]) -> str | None:
        own = self.vote.backends.get(runner.backend)
        if (
            own is None
            or runner.role is Role.REFERENCE
            or all(r.reference is not own for r in passed)
        ):
            return None
        return own.name if self._reference_is_wrong(runner.backend) else None

    def _raised(
        self, seen: Observation, runner: Runner, failure: Failure, sizes: dict[str, int] | None
    ) -> Finding:
        if failure.kind == "blocked":
            return inconclusive(f"blocked by {failure.message}", sizes)
        if original := self._reference_raised(runner, failure, sizes):
            return replace(original, sizes=sizes, follows=str(reference_of(runner.backend)))
        detail = headline(failure.text)
        verdict: Verdict = "error"
        if failure.kind == "crash" or failure.kind == "timeout":
            verdict = failure.kind
        elif failure.kind == "dropped_api":
            verdict, detail = "unavailable", failure.lacks
        elif failure.kind == "not_installed" or (failure.kind == "missing_api" and self._old_keras):
            verdict = "unavailable"
        elif refusal := self._refusal(seen.runner, failure.text):
            verdict, detail = "unsupported", f"{detail} ({refusal.documented})"
        elif sizes is not None and not runner.is_keras and self._is_frozen(seen):
            verdict = "frozen_dim"
        return Finding(
            verdict,
            detail,
            sizes,
            stage=failure.stage,
            error=failure.text,
            traceback=failure.traceback,
            lacks=failure.lacks,
        )

    def _refusal(self, runner: str, error: str) -> Refusal | None:
        lacking = Ledger(refusals=[*missing.built_in()] if self.case.built_in else [])
        found = (each.refusal(self.case, runner, error) for each in (self.ledger, lacking))
        return next(filter(None, found), None)

    def _reference_raised(
        self, runner: Runner, failure: Failure, sizes: dict[str, int] | None
    ) -> Finding | None:
        """A model that cannot run cannot be exported either. That is one fault, not ten."""
        if runner.role is Role.REFERENCE or runner.backend not in self.vote.seen:
            return None
        if failure.kind != "error" or (runner.role is Role.INFERENCE and sizes is not None):
            return None
        raised = [f for f in self.reference_result(runner.backend).findings if f.stage is not None]
        at = sizes or self.case.sizes[0]
        return next((finding for finding in raised if finding.sizes in (None, at)), None)

    def _is_frozen(self, seen: Observation) -> bool:
        if any(call.outputs is not None for call in seen.calls):
            return True
        return any(
            isinstance(axis, str) and size is not None
            for axes, spec in zip(self.case.axes, seen.declared_inputs or [], strict=False)
            for axis, size in zip(axes, (spec and spec.shape) or (), strict=False)
        )

    def _with_cause(self, runner: str, finding: Finding) -> Finding:
        if finding.verdict not in FAILURES or finding.follows:
            return finding
        return replace(finding, known=self.ledger.explain(self.case, runner, finding))


@functools.cache
def _is_old(keras: str) -> bool:
    return Version(Version(keras).base_version) < Version(PINNED_KERAS)


def forget_causes(result: Result) -> Result:
    """For `--no-known`."""
    return replace(result, known=None, findings=[replace(f, known=None) for f in result.findings])
