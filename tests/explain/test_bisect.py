"""`bisect` on real releases, and its search on made-up ones."""

import subprocess

import pytest
from command_line import cli
from packaging.version import Version

from conformance.errors import UsageError
from conformance.explain.keras_clone import KerasClone
from conformance.releases import ReleaseSearch, Sighting, Stack, settle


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


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Commit `n` writes `n` into a file. 3.1.0 is cut after the first, and 3.2.0 after the last."""
    folder = tmp_path_factory.mktemp("clone")
    (folder / "keras/src").mkdir(parents=True)

    def git(*words):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)

    git("init")
    for number in range(8):
        (folder / "keras/src/version.py").write_text(str(number))
        git("add", ".")
        git("commit", "-m", f"Step {number}")
        git("tag", {0: "v3.1.0", 7: "v3.2.0"}.get(number, f"step{number}"))
    return KerasClone(folder)


@pytest.mark.parametrize(
    ("first", "unsure", "bad", "subject"),
    [
        (1, None, "3.2.0", "Step 1"),
        (7, None, "3.2.0", "Step 7"),
        (5, None, "3.3.0", "Step 5"),  # The clone is older than the release.
        (8, None, "3.3.0", None),
        (0, None, "3.2.0", None),
        (5, 4, "3.2.0", None),
    ],
)
def test_a_commit_is_named_only_if_its_parent_passes(clone, first, unsure, bad, subject):
    def look(stack, _):
        with clone.checked_out(stack.commit) as folder:
            number = int((folder / "keras/src/version.py").read_text())
        seen = Sighting.FAULT if number >= first else Sighting.PASS
        return [Sighting.NEITHER if number == unsure else seen]

    inquiry = clone.first_changed(Stack(), Version("3.1.0"), Version(bad))
    commit = dict(settle({0: inquiry}, look))[0]
    assert (clone.subject(commit) if commit else None) == subject


def test_a_folder_that_is_no_clone_is_refused(tmp_path):
    with pytest.raises(UsageError, match="give a git clone of Keras"):
        KerasClone(tmp_path)
