"""Judges what a run folder holds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..cases.case_info import CaseInfo
from ..paths import Role, role_of
from ..records.run_folder import Store
from ..records.verdicts import Result
from .judge import Judge
from .ledger import Entry, Ledger


def judge_for(store: Store, case: CaseInfo, ledger: Ledger) -> Judge:
    voters = [r for r in store.observed(case.id) if role_of(r) in (Role.REFERENCE, Role.GRADIENTS)]
    observed = filter(None, (store.get(case.id, runner) for runner in voters))
    return Judge(case, observed, ledger, store.header.versions)


def judge_cells(
    store: Store, case: CaseInfo, runners: Iterable[str], ledger: Ledger
) -> list[Result]:
    """A cell is left out unless it has run, and so has its backend's reference."""
    judge = judge_for(store, case, ledger)
    return [
        judge.judge(seen, store.get(case.id, runner, attempt=1))
        for runner in runners
        if (seen := store.get(case.id, runner))
        and (seen.failure or runner.partition("/")[0] in judge.vote.seen)
    ]


def judge_again(store: Store, ledger: Ledger, *, failures_only: bool = False) -> list[Result]:
    """With today's ledger. `failures_only` keeps stored results that no ledger can change."""
    ledger = ledger.for_versions(store.header.versions)
    stored, runners = defaultdict(list), defaultdict(list)
    for result in store.read_results() if failures_only else []:
        stored[result.case].append(result)
    for case_id, runner in store.cells():
        runners[case_id].append(runner)
    results = []
    for case in store.cases().values():
        kept = stored[case.id]
        voted = any(result.voters not in ((), ("formula",)) for result in kept)
        settled = kept and not voted and not any(result.findings for result in kept)
        results += kept if settled else judge_cells(store, case, runners[case.id], ledger)
    return results


def fixed_entries(ledger: Ledger, results: Sequence[Result]) -> list[Entry]:
    passing = {(result.case, result.runner) for result in results if result.verdict == "pass"}
    failing = {finding.known for result in results for finding in result.findings}
    return [e for e in ledger.entries if (e.example, e.runner) in passing and e.id not in failing]
