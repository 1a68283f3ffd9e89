"""Hand-made run folders, for the tests of what is reported."""

from dataclasses import replace

from fake_observations import info, right, seen

from conformance.judge.stored_runs import judge_again
from conformance.ledger.entries import Ledger
from conformance.records.observation import Failure, Observation
from conformance.records.run_folder import Header, Store


def zeros(sizes):
    """A cell that gives these proves nothing."""
    return 0 * right(sizes)


def write_run(folder, cells, ledger=None, *, cases=(), version="3.16.0", day=1, **fields):
    """`cells` has, for each case and runner, what it gives, its failure, or its observation."""
    runners = sorted({runner for _, runner in cells})
    header = Header(0, {"keras": version}, "", f"2026-01-0{day}T00:00", runners=runners)
    store = Store.create(folder, replace(header, **fields))
    store.plan([*(info(case) for case, _ in cells), *cases], list(cells))
    for (case, runner), gives in cells.items():
        if isinstance(gives, Failure):
            gives = seen(runner, case=case, failure=gives)
        elif not isinstance(gives, Observation):
            gives = seen(runner, gives, None if gives is zeros else right, case)
        layer = case.partition("/")[2].partition("[")[0].partition("@")[0]
        store.add(replace(gives, layers=(layer.capitalize(),)))
    store.finish(judge_again(store, ledger or Ledger()))
    store.close()
    return Store.open(folder)
