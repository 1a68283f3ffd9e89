"""Judges what a run folder holds."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum

from ..cases.case_info import CaseInfo
from ..ledger import record_match
from ..ledger.entries import Entry, Ledger
from ..ledger.fingerprint import Fingerprinter, Mark
from ..paths import Role, Runner, role_of
from ..records.observation import Observation
from ..records.run_folder import Header, Store
from ..records.verdicts import SILENT, Check, Finding, Result, Verdict
from .judge import Judge
from .recurrence import settle

VOTING_ROLES = (Role.REFERENCE, Role.GRADIENTS)
# The checks in which other backends' votes can give each verdict.
_BY_VOTE: dict[Verdict, tuple[Check, ...]] = {
    "wrong_value": ("outputs",),
    "wrong_shape": ("outputs",),
    "wrong_dtype": ("dtype",),
    "wrong_inference": ("inference", "static_inference"),
}
VerdictsAt = Callable[[CaseInfo, str, dict[str, int]], Collection[Verdict]]


class Attempt(IntEnum):
    """A run folder may hold several observations of one cell. These numbers are stored."""

    FIRST = 0
    ALONE = 1  # In a fresh process.
    AFTER = 2  # In a fresh process, after the cells that its failure needs.
    RECORD_SEED = 3  # With the seed of the record, where the run has another.


def judge_for(store: Store, case: CaseInfo, ledger: Ledger, attempt: int = 0) -> Judge:
    voters = [runner for runner in store.observed(case.id) if role_of(runner) in VOTING_ROLES]
    observed = filter(None, (store.get(case.id, runner, attempt) for runner in voters))
    return Judge(case, observed, ledger, store.header.versions)


class StoredCase:
    """One case of a run, with every observation of its cells."""

    def __init__(self, store: Store, case: CaseInfo, ledger: Ledger) -> None:
        self._store, self._case, self._ledger = store, case, ledger

    @functools.cached_property
    def _judge(self) -> Judge:
        return judge_for(self._store, self._case, self._ledger)

    @property
    def voters(self) -> list[Observation]:
        return list(self._judge.observed.values())

    def result(self, runner: str) -> Result | None:
        """`None` unless the cell has run, and so has its backend's reference."""
        seen = self._store.get(self._case.id, runner)
        if not (seen and (seen.failure or runner.partition("/")[0] in self._judge.vote.seen)):
            return None
        first = self._result(self._judge, seen)
        if not first.failed or not (alone := self._store.get(seen.case, runner, Attempt.ALONE)):
            return first
        after = self._store.get(seen.case, runner, Attempt.AFTER)
        later = (self.rerun(after), after.after) if after else (None, ())
        return settle(first, self.rerun(alone), *later)

    def rerun(self, seen: Observation) -> Result:
        """The result of another observation of a cell, in the place of its first."""
        return self._result(self._judge.with_vote_of(seen), seen)

    def marks(self, result: Result, expected: VerdictsAt | None = None) -> list[Mark]:
        """The fingerprint of a cell's findings, and of each check that more voters could fail.

        `expected` narrows the latter to the verdicts that it gives.
        """
        seen = self._store.get(result.case, result.runner)
        assert seen is not None
        prints = self._prints(self._judge, seen)
        findings = [*result.findings, *self._open_to_vote(result, seen, expected)]
        return list(map(prints.mark, findings))

    def _open_to_vote(
        self, result: Result, seen: Observation, expected: VerdictsAt | None
    ) -> Iterator[Finding]:
        own = self._judge.vote.backends.get(result.backend)
        for call in (call for call in seen.calls if call.failure is None):
            row = self._case.sizes.index(call.sizes)
            if own and own.rows[row] and role_of(seen.runner) not in VOTING_ROLES:
                continue
            verdicts = expected(self._case, seen.runner, call.sizes) if expected else SILENT
            checks = {check for verdict in verdicts for check in _BY_VOTE.get(verdict, ())}
            checks -= {finding.check for finding in result.failures if finding.sizes == call.sizes}
            if self._judge.vote_on(Runner.parse(seen.runner)).formula.rows[row]:
                checks &= {"dtype"}
            yield from (Finding("pass", "", call.sizes, check=check) for check in sorted(checks))

    def _prints(self, judge: Judge, seen: Observation) -> Fingerprinter:
        return Fingerprinter(self._case, seen, judge.vote.seen.get(seen.runner.partition("/")[0]))

    def _result(self, judge: Judge, seen: Observation) -> Result:
        result = self._held(judge, seen, self._store.header)
        if result.verdict == "pass":
            return result
        again = self._store.get(seen.case, seen.runner, Attempt.RECORD_SEED)
        seed = record_match.record_seed(self._ledger, seen.case, seen.runner)
        if again is None or seed is None:
            return result
        then = judge_for(self._store, self._case, self._ledger, Attempt.RECORD_SEED)
        exact = self._held(then, again, replace(self._store.header, seed=seed))
        return record_match.across_seeds(judge.judge(seen), exact)

    def _held(self, judge: Judge, seen: Observation, run: Header) -> Result:
        prints = self._prints(judge, seen)
        result = record_match.hold(judge.result_of(seen), self._case, prints, self._ledger, run)
        own = judge.vote.seen.get(result.backend)
        if not (result.unproven and own and own.runner != seen.runner) or result.inherited:
            return result
        # A path that was never recorded cannot be judged where its reference is known not to be.
        never = record_match.find(self._ledger, seen.case, seen.runner) is None
        return replace(result, recorded=never and self._held(judge, own, run).recorded)


def judge_cells(
    store: Store, case: CaseInfo, runners: Iterable[str], ledger: Ledger
) -> list[Result]:
    return list(filter(None, map(StoredCase(store, case, ledger).result, runners)))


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
    failing = {f.known or f.was_known for result in results for f in result.findings}
    quiet = (e for e in ledger.entries if (e.example, e.runner) in passing and e.id not in failing)
    return [
        entry for entry in quiet if entry.always_shows and not _lacks_votes(ledger, entry, results)
    ]


def _lacks_votes(ledger: Ledger, entry: Entry, results: Sequence[Result]) -> bool:
    """Whether the example fails only beside other backends, and the run has none."""
    found = record_match.find(ledger, entry.example, entry.runner)
    if found is None or {mark.verdict for mark in found.marks} != {"pass"}:
        return False
    return len({result.backend for result in results if result.case == entry.example}) == 1
