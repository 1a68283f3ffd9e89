"""`known since` on a real release, and its search on made-up ones."""

import pytest
from command_line import case_folder, cli
from fake_observations import entry
from packaging.version import Version

from conformance.ledger import files as ledger_files
from conformance.upkeep.since import Search, Sighting, settle

RELEASES = [Version(f"3.{minor}") for minor in range(6, 16)]
NEWEST = Version("3.16")

CASES = """
@case(x=Tensor("batch", 4), formula=lambda x: x)
def broken_lately(x):
    return layers.Rescaling(2.0 if keras.__version__.startswith("3.16") else 1.0)(x)
"""
LEDGER = """format = 1

# Ours.
[[cause]]
id = "doubled"
title = "Doubled"
fault = "keras"
example = "mine/broken_lately"
runner = "numpy/eager"

[[cause.covers]]
cases = ["mine/broken_lately"]
runners = ["numpy/eager"]
verdict = "wrong_value"
"""


@pytest.mark.parametrize("before", [Sighting.PASS, Sighting.NEITHER])
def test_each_search_ends_at_its_first_release_and_only_a_pass_makes_a_regression(before):
    firsts = {str(first): first for first in [*RELEASES, NEWEST]}
    searches = [Search(entry("*", "wrong_value", name), NEWEST, RELEASES) for name in firsts]

    def look(release, entries):
        return [Sighting.FAULT if release >= firsts[e.id] else before for e in entries]

    ended = list(settle(searches, look))
    assert len(ended) == len(firsts)
    for search in ended:
        assert search.first == firsts[search.entry.id]
        older = [release for release in RELEASES if release < search.first]
        assert search.passed_in == (older[-1] if older and before is Sighting.PASS else None)
        assert search.steps <= 6


@pytest.mark.slow
def test_a_regression_is_dated_in_its_ledger_and_its_report_says_so(tmp_path):
    (ledger := tmp_path / "mine.toml").write_text(LEDGER)
    flags = ["--known", ledger, "--cases", case_folder(tmp_path, CASES)]
    assert "a regression: right in 3.15.0" in cli("known", "since", *flags).stdout
    (dated,) = ledger_files.load([ledger]).entries
    assert (dated.since, dated.passed_in) == (NEWEST, "3.15.0")
    assert "# Ours.\n" in ledger.read_text()

    done = cli("known", "report", *flags, "--out", tmp_path / "reports", "--shrink", 0)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "right in 3.15.0" in (tmp_path / "reports/doubled/issue.md").read_text()
