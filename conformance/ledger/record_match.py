"""Holds a cell to its record, so that a known cause excuses only the failure that it had."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from packaging.version import Version

from ..cases.case_info import CaseInfo
from ..environment import BACKENDS
from ..paths import Runner, all_paths, path_named, reference_of
from ..records.run_folder import Header
from ..records.verdicts import (
    FAILURES,
    FORMULA,
    WORST_FIRST,
    WRONG_OUTPUTS,
    Change,
    Finding,
    Looseness,
    Result,
)
from .entries import Ledger
from .fingerprint import Fingerprinter, Mark, departure, draws_alike
from .record import Origin, Record, fit, path_of
from .record_lines import CaseRecord

# A change in Keras is what the record is there to notice.
_HELD_AT_ANY_VERSION = ("keras", "keras-conformance", "keras-openvino")


@dataclass(frozen=True)
class Recorded:
    """What one record holds of one cell."""

    record: Record
    origin: Origin
    line: CaseRecord
    path: str

    @property
    def versions(self) -> dict[str, str]:
        return self.origin.versions | self.line.versions.get(self.path, {})

    @property
    def marks(self) -> list[Mark]:
        return self.line.marks.get(self.path, [])


def find(ledger: Ledger, case: str, runner: str) -> Recorded | None:
    """The user's records come before the built-in one."""
    path = path_of(runner)
    for record in ledger.records:
        contents = record.of(runner.partition("/")[0])
        line = contents.cases.get(case) if contents else None
        if contents and line and (line.was_judged(path) or path in line.absent):
            return Recorded(record, contents.origin, line, path)
    return None


def belongs(ledger: Ledger, case: CaseInfo, runner: str) -> bool:
    """Whether a record needs the cell. What one backend cannot judge, the others seldom can."""
    if ledger.claims(case, runner) or find(ledger, case.id, runner):
        return True
    backends = (record.of(backend) for record in ledger.records for backend in BACKENDS)
    lines = (each.cases.get(case.id) for each in backends if each)
    return any(line and line.is_in_doubt for line in lines)


def record_seed(ledger: Ledger, case: str, runner: str) -> int | None:
    if found := find(ledger, case, runner):
        return found.origin.seed
    backend = runner.partition("/")[0]
    return next((each.origin.seed for r in ledger.records if (each := r.of(backend))), None)


def hold(
    result: Result, case: CaseInfo, prints: Fingerprinter, ledger: Ledger, run: Header
) -> Result:
    """The result, in which a failure that departs from the record is no longer known."""
    if result.verdict == "unavailable" and _is_retired(result):
        return replace(result, recorded=True)
    if result.verdict == "pass" or not ledger.records:
        return result
    found = find(ledger, case.id, result.runner)
    if result.verdict == "unavailable":
        # A cell lacks what its reference is recorded to lack. On a runner that is broken for every
        # model the cell never ran, so its own record says nothing.
        reference = find(ledger, case.id, str(reference_of(result.backend)))
        places = [reference] if result.inherited else [found, reference]
        expected = any(_is_absent_as_recorded(result, each, prints) for each in places)
        return replace(result, recorded=expected)
    if found is None or not found.line.was_judged(found.path):
        return replace(result, loose="unrecorded" if result.known else "")
    if result.verdict == "inconclusive":
        doubted = any(mark.verdict == "inconclusive" for mark in found.marks)
        doubted |= all(ledger.lists_as_unsteady(case, result.runner, f) for f in result.findings)
        return replace(result, recorded=doubted and found.line.fit == fit(case))
    lax = other_packages(found.versions, _used(run.versions, result))
    # The release before a renewal words its errors as the record used to.
    lax = lax or _release(run.versions) < _release(run.versions | found.versions)
    findings: list[Finding] = []
    loose: Looseness = ""
    for finding in result.findings:
        if finding.known or finding.verdict == "unsupported":
            exempt = _exemption(finding, case, result.runner, found, ledger, run)
            loose = loose or exempt or ("packages" if lax and finding.error else "")
            if found.line.fit != fit(case):
                finding = departed(finding, "stale")
            elif not exempt and (change := _change(finding, result, found, prints, lax)):
                finding = departed(finding, change)
        findings.append(finding)
    held = with_findings(result, findings)
    return held if held.is_new else replace(held, loose=loose, recorded=True)


def is_decided_at_record_seed(result: Result) -> bool:
    """Whether other weights and inputs may be all that keeps this cell from matching its record."""
    departs = any(finding.change not in (None, "stale") for finding in result.findings)
    doubted = result.unproven and result.verdict == "inconclusive"
    return departs or doubted or result.loose == "seed"


def across_seeds(result: Result, exact: Result) -> Result:
    """`result` was not held to the record. `exact`, the cell at the record's seed, was."""
    if exact.is_new and not result.is_new:
        change: Change = next((f.change for f in exact.findings if f.change), "check")
        excused = [bool(f.known) or f.verdict == "unsupported" for f in result.findings]
        pairs = zip(result.findings, excused, strict=True)
        return with_findings(result, [departed(f, change) if was else f for f, was in pairs])
    return result if result.is_new else replace(result, recorded=not exact.unproven, loose="seed")


def _change(
    finding: Finding, result: Result, found: Recorded, prints: Fingerprinter, lax: bool
) -> Change | None:
    mark = prints.mark(finding)
    change = departure(mark, found.marks, by_vote=is_by_vote(finding, result), lax=lax)
    # A refusal may take the place of a failure, but not of a pass.
    return change if finding.known or change == "passed" else None


def _exemption(
    finding: Finding, case: CaseInfo, runner: str, found: Recorded, ledger: Ledger, run: Header
) -> Looseness:
    """Why the record says nothing about this finding, if it does not."""
    if run.device != "cpu":
        return "device"
    if finding.known is None:
        return ""
    entry = ledger.entry(finding.known)
    unknown_to_it = found.record.is_built_in and entry.id in ledger.own
    if unknown_to_it or not entry.applies_to(run.versions | found.versions):
        return "unrecorded"
    is_drawn = finding.verdict == "wrong_value" and not draws_alike(case)
    if is_drawn or ledger.lists_as_unsteady(case, runner, finding):
        return "unsteady"
    return "seed" if run.seed != found.origin.seed and finding.verdict in WRONG_OUTPUTS else ""


def _is_retired(result: Result) -> bool:
    retired = all_paths()[result.path].retired if result.path in all_paths() else ()
    return result.findings[0].lacks.rpartition(" ")[2] in retired


def _is_absent_as_recorded(result: Result, found: Recorded | None, prints: Fingerprinter) -> bool:
    if result.inherited and not result.findings[0].follows:
        # Such a path has an environment of its own, where it is required.
        return result.backend in path_named(result.path).apart_on
    known = {mark.digest for mark in found.line.absent.get(found.path, [])} if found else set()
    return all(prints.mark(finding).digest in known for finding in result.findings)


def is_by_vote(finding: Finding, result: Result) -> bool:
    """Whether the cell was compared with other backends, which another run may lack."""
    if finding.check not in ("outputs", "dtype", "inference", "static_inference"):
        return False
    # Inference is held to the formula only where eager raises. That can be before the formula is
    # worked out, which then comes from another backend's cell.
    if finding.check in ("inference", "static_inference") and FORMULA in finding.references:
        return True
    runners = [Runner.parse(name) for name in finding.references if "/" in name]
    return any(runner.backend != result.backend for runner in runners)


def _release(versions: Mapping[str, str]) -> Version:
    return Version(Version(versions["keras"]).base_version)


def _used(versions: Mapping[str, str], result: Result) -> Mapping[str, str]:
    """LiteRT is pinned at two versions. The one that a record lacks loosens only its own cells."""
    path = all_paths().get(result.path)
    if path and "ai_edge_litert" in path.modules(result.backend):
        return versions
    return {name: version for name, version in versions.items() if name != "ai-edge-litert"}


def other_packages(then: Mapping[str, str], now: Mapping[str, str]) -> bool:
    """Whether a framework is at another release. Builds for a CPU and a GPU count as one."""
    shared = (then.keys() & now.keys()).difference(_HELD_AT_ANY_VERSION)
    return any(
        then[name] != now[name] and Version(then[name]).public != Version(now[name]).public
        for name in shared
    )


def departed(finding: Finding, change: Change) -> Finding:
    verdict = "error" if finding.verdict == "unsupported" else finding.verdict
    return replace(finding, verdict=verdict, known=None, was_known=finding.known, change=change)


def with_findings(result: Result, findings: list[Finding]) -> Result:
    findings = sorted(findings, key=lambda finding: WORST_FIRST.index(finding.verdict))
    causes = [finding.known for finding in findings if finding.verdict in FAILURES]
    known = causes[0] if causes and all(causes) else None
    return replace(result, verdict=findings[0].verdict, findings=findings, known=known)
