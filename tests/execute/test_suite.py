import pytest

from conformance.cases.case_files import installed_sources
from conformance.execute.pool import Limits
from conformance.execute.single_cells import scratch_store
from conformance.execute.suite import Suite, open_setup
from conformance.ledger.entries import Ledger
from conformance.paths import Runner
from conformance.tasks import Select

pytestmark = pytest.mark.slow


def test_a_cell_that_an_earlier_batch_ran_as_a_reference_is_judged_when_it_is_asked_for():
    sources = installed_sources()
    with open_setup(None, Limits(), "cpu", sources, Ledger([]), 0) as setup:
        (case,) = setup.pool.ask("numpy", Select(sources, ("core/dense",)))
        with scratch_store(setup) as store:
            suite = Suite(setup, store)
            for runner in ("numpy/shapes", "numpy/eager"):
                (result,) = suite.run([(case, Runner.parse(runner))])
                assert (result.runner, result.verdict) == (runner, "pass")
