"""`bisect` on real releases, and its search on made-up ones."""

import pytest
from command_line import cli
from packaging.version import Version

from conformance.releases import ReleaseSearch


@pytest.mark.slow
def test_bisect_names_the_release_that_fixed_the_transposed_convolution():
    cell = ["convolution/conv2d_transpose[strides=2,padding=same]", "--runner", "torch/eager"]
    done = cli("bisect", *cell, "--bad", "3.14.0", "--good", "3.15.0")
    assert "The first fixed release is Keras 3.15.0." in done.stdout


def first_changed(releases, is_changed):
    search = ReleaseSearch(releases[-1], releases[1:-1])
    while search.untried:
        search.note(release := search.next_release(), is_changed(release))
    return [*search.stepped_over, search.first]


def test_bisect_steps_over_releases_that_cannot_run_the_cell():
    releases = [Version(f"3.{minor}") for minor in range(10)]
    for first in range(1, 10):
        assert first_changed(releases, lambda v, first=first: v.minor >= first) == [releases[first]]
    assert first_changed(releases, lambda v: None if v.minor in (4, 5) else v.minor >= 8) == [
        releases[8]
    ]
    assert (
        first_changed(releases, lambda v: None if v.minor in (4, 5) else v.minor >= 5)
        == releases[4:7]
    )
