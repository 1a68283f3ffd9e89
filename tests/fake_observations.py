"""Hand-made cases and observations, so that the judge's tests need no backend."""

import numpy as np

from conformance.cases.case_info import CaseInfo
from conformance.judge.judge import Judge
from conformance.judge.stored_runs import judge_again
from conformance.ledger.entries import Cover, Entry, Ledger
from conformance.records.observation import Call, Expectation, Failure, Observation, Output
from conformance.records.run_folder import Header, Store

SIZES = [{"batch": 2, "steps": 5}, {"batch": 3, "steps": 4}]


def info(name="family/layer", args=None, variant=(), **options):
    axes = [("batch", "steps")]
    return CaseInfo(name, args or {}, variant, SIZES, axes, ["float32"], **options)


def right(sizes):
    return np.random.default_rng(0).normal(size=tuple(sizes.values())).astype("float32")


def wrong(sizes):
    return right(sizes) + np.float32(0.01)


def raises(message, stage="run", kind="error"):
    return Failure(stage, "ValueError", message, kind=kind)


def outputs(values, spread=None):
    return [Output("", values.dtype.name, values, spread)]


def seen(runner, gives=right, formula=None, case="family/layer", **fields):
    calls = []
    for sizes in SIZES if "failure" not in fields else []:
        value = gives(sizes)
        written = Expectation("the formula", outputs(formula(sizes))) if formula else None
        if isinstance(value, Failure):
            calls.append(Call(sizes, failure=value, formula=written))
        else:
            calls.append(Call(sizes, outputs(value), formula=written))
    return Observation(case, runner, calls=calls, **{"listens": True, **fields})


def judge(*observations, case=None, ledger=None, keras="3.16.0"):
    """The results by runner."""
    eager = [o for o in observations if o.runner.endswith("/eager")]
    court = Judge(case or info(), eager, ledger or Ledger(), {"keras": keras})
    return {o.runner: court.judge(o) for o in observations}


def verdicts(*observations, **options):
    return {runner: result.verdict for runner, result in judge(*observations, **options).items()}


def entry(runner, verdict, name="cause", **cover):
    covers = [Cover(["family/layer"], [runner], verdict, **cover)]
    return Entry(name, "A title", "keras", "family/layer", runner, covers)


def stored(folder, *observations, case=None, ledger=None, seed=0, versions=None, later=()):
    """A finished run. `later` holds pairs of an attempt and an observation."""
    versions = {"keras": "3.16.0", "torch": "2.13.0"} | (versions or {})
    store = Store.create(folder, Header(seed, versions, "", ""))
    store.plan([case or info()], [(each.case, each.runner) for each in observations])
    for attempt, each in [*((0, each) for each in observations), *later]:
        store.add(each, attempt)
    store.finish(judge_again(store, ledger or Ledger()))
    return store
