"""`known since` on a real release, and its search on made-up ones."""

import pytest
from command_line import case_folder, cli
from fake_observations import entry
from packaging.version import Version

from conformance.ledger import files as ledger_files
from conformance.releases import Sighting, settle
from conformance.upkeep.since import by_keras, by_package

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
    firsts, stacks = [*RELEASES, NEWEST], []
    asked = {first: by_keras(entry("*", "wrong_value"), NEWEST, RELEASES) for first in firsts}

    def look(stack, names):
        stacks.append(stack)
        return [Sighting.FAULT if Version(stack.keras) >= first else before for first in names]

    dated = dict(settle(asked, look))
    for first in firsts:
        older = [str(release) for release in RELEASES if release < first]
        assert dated[first].since == first
        assert dated[first].passed_in == (older[-1] if older and before is Sighting.PASS else None)
    assert len(stacks) == len(set(stacks))


@pytest.mark.parametrize(
    ("on_older", "bound"),
    [(Sighting.PASS, ">=2.12"), (Sighting.UNFIT, ">=2.9"), (Sighting.FAULT, ">=2.9")],
)
def test_only_a_release_that_was_tried_is_ruled_out(on_older, bound):
    releases = list(map(Version, ["2.8.0", "2.9.0", "2.9.1", "2.11.0", "2.12.0", "2.13.0"]))
    inquiry = by_package(entry("torch/onnx", "wrong_value"), "torch", releases[-1], releases)

    def look(stack, _):
        return [Sighting.FAULT if stack.packages == ("torch==2.12.0",) else on_older]

    assert dict(settle({0: inquiry}, look))[0].versions == {"torch": bound}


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
