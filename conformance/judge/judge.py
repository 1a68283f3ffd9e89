"""Gives each cell of one case its verdict."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from packaging.version import Version

from ..cases.case_info import CaseInfo
from ..environment import PINNED_KERAS
from ..paths import Runner
from ..records.error_text import headline
from ..records.observation import Failure, Observation
from ..records.verdicts import FAILURES, WORST_FIRST, Finding, Result, Verdict
from .checks import REJECTION, Checked, check_eager, check_path, check_shapes, check_training
from .ledger import Ledger
from .vacuity import vacuity
from .vote import Panel, Ruling

# On these a Keras model runs, so no dimension can have been frozen.
_KERAS_PATHS = ("shapes", "eager", "predict", "compiled", "keras_file", "train")


class Judge:
    """`ledger` holds the entries for these versions; `eager`, each backend's eager observation."""

    def __init__(
        self,
        case: CaseInfo,
        eager: Mapping[str, Observation],
        ledger: Ledger,
        versions: Mapping[str, str],
        trained: Mapping[str, Observation] | None = None,
    ) -> None:
        self.case, self.ledger = case, ledger
        self.panel = Panel(case, eager, ledger)
        self.gradients = Panel(case, trained or {}, ledger)
        self._old_keras = Version(Version(versions["keras"]).base_version) < Version(PINNED_KERAS)
        self.eager_result: Callable[[str], Result] = functools.cache(
            lambda backend: self._judge(eager[backend])
        )

    def judge(self, seen: Observation, again: Observation | None = None) -> Result:
        """`again` is the same cell in a fresh process, where a failure must recur."""
        result = self._judge(seen)
        if again is None or not result.failed:
            return result
        runner = Runner.parse(seen.runner)
        judge = self
        if runner.path == "eager":
            eager = {**self.panel.eager, runner.backend: again}
            judge = Judge(self.case, eager, self.ledger, {"keras": PINNED_KERAS})
        if judge._judge(again).failed:
            return result
        detail = f"flaky: {result.verdict} ({result.findings[0].detail}) did not recur"
        findings = [Finding("inconclusive", detail)]
        return replace(result, verdict="inconclusive", known=None, findings=findings, flaky=True)

    def _judge(self, seen: Observation) -> Result:
        runner = Runner.parse(seen.runner)
        findings: list[Finding] = []
        passed: list[Ruling] = []
        passes, voters = [], set[str]()
        if seen.failure is not None:
            findings.append(self._raised(seen, runner, seen.failure, None))
        for call in seen.calls:
            if call.sizes in self.case.raising:
                if call.outputs is not None:
                    detail = "returns numbers for inputs that the model must reject"
                    findings.append(Finding("wrong_value", detail, call.sizes, REJECTION))
                continue
            if call.failure is not None:
                findings.append(self._raised(seen, runner, call.failure, call.sizes))
                continue
            row = self.case.sizes.index(call.sizes)
            panel = self.gradients if runner.path == "train" else self.panel
            rulings = list(self._check(Checked(panel, runner.backend, seen, row, call), runner))
            found = [_finding(r, call.sizes) for r in rulings if r.comparison.verdict != "pass"]
            findings += found
            voters.update(voter for ruling in rulings for voter in ruling.voters)
            if not found:
                passes.append(call.sizes)
                passed += rulings
        copies = self._copies(runner, passed)
        rests_on_values = not (findings or copies or self.case.vacuous or runner.path == "shapes")
        if rests_on_values and (reason := vacuity(self.panel.eager[runner.backend])):
            findings, passes = [Finding("inconclusive", reason)], []
        findings.sort(key=lambda finding: WORST_FIRST.index(finding.verdict))
        findings = [self._with_cause(seen.runner, finding) for finding in findings]
        causes = [finding.known for finding in findings if finding.verdict in FAILURES]
        return Result(
            case=seen.case,
            layers=seen.layers or self.panel.layers,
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

    def _check(self, cell: Checked, runner: Runner) -> Iterable[Ruling]:
        if runner.path == "eager":
            return check_eager(cell)
        if runner.path == "shapes":
            return check_shapes(cell)
        if runner.path == "train":
            return check_training(cell)
        return check_path(cell, self._eager_is_wrong(runner.backend))

    def _eager_is_wrong(self, backend: str) -> bool:
        verdicts = {finding.verdict for finding in self.eager_result(backend).findings}
        return not verdicts.isdisjoint(("wrong_value", "wrong_shape"))

    def _copies(self, runner: Runner, passed: list[Ruling]) -> str | None:
        own = self.panel.backends.get(runner.backend)
        if own is None or runner.path == "eager" or all(r.reference is not own for r in passed):
            return None
        return own.name if self._eager_is_wrong(runner.backend) else None

    def _raised(
        self, seen: Observation, runner: Runner, failure: Failure, sizes: dict[str, int] | None
    ) -> Finding:
        if failure.kind == "blocked":
            return Finding("inconclusive", f"blocked by {failure.message}", sizes)
        if original := self._eager_raised(runner, failure, sizes):
            return replace(original, sizes=sizes, follows=f"{runner.backend}/eager")
        detail = headline(failure.text)
        verdict: Verdict = "error"
        if failure.kind == "crash" or failure.kind == "timeout":
            verdict = failure.kind
        elif failure.kind == "not_installed" or (failure.kind == "missing_api" and self._old_keras):
            verdict = "unavailable"
        elif refusal := self.ledger.refusal(self.case, seen.runner, failure.text):
            verdict, detail = "unsupported", f"{detail} ({refusal.documented})"
        elif sizes is not None and runner.path not in _KERAS_PATHS and self._is_frozen(seen):
            verdict = "frozen_dim"
        return Finding(
            verdict,
            detail,
            sizes,
            stage=failure.stage,
            error=failure.text,
            traceback=failure.traceback,
        )

    def _eager_raised(
        self, runner: Runner, failure: Failure, sizes: dict[str, int] | None
    ) -> Finding | None:
        """A model that cannot run cannot be exported either. That is one fault, not ten."""
        if runner.path == "eager" or runner.backend not in self.panel.eager:
            return None
        if failure.kind != "error" or (runner.path == "shapes" and sizes is not None):
            return None
        raised = [f for f in self.eager_result(runner.backend).findings if f.stage is not None]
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


def _finding(ruling: Ruling, sizes: dict[str, int]) -> Finding:
    found = ruling.comparison
    finding = Finding(found.verdict, found.detail, sizes, ruling.against, found.output)
    return replace(finding, tie=ruling.tie, note=ruling.note)


def forget_causes(result: Result) -> Result:
    """For `--no-known`."""
    return replace(result, known=None, findings=[replace(f, known=None) for f in result.findings])
