"""A git clone of Keras, in which to find the commit that changed a cell. Git is only read."""

import contextlib
import datetime
import io
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from ..errors import UsageError
from ..releases import Inquiry, ReleaseSearch, Stack
from ..scratch import Scratch

_MOST_STEPPED_OVER = 5  # Commits that cannot run the cell, before the search gives up.


class KerasClone:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.expanduser()
        if not shutil.which("git"):
            raise UsageError("--clone needs git, which is not installed.")
        if not self._git("tag", "--list", "v3.*") or not self._has("HEAD:keras/src/version.py"):
            raise UsageError(
                f"--clone {folder}: give a git clone of Keras, with its history and its tags."
            )

    def first_changed(self, stack: Stack, good: Version, bad: Version) -> Inquiry[str]:
        """The commit that broke the cell, or fixed it if `good` is the later. Empty if unknown."""
        older, newer = (self._commit_of(version) for version in sorted([good, bad]))
        # Releases are cut on branches, and a clone may be older than the later of the two.
        if not (older and (fork := self._git("merge-base", older, newer or "HEAD"))):
            return ""
        span = f"{fork}..{newer or 'HEAD'}"
        commits = [fork, *self._git("rev-list", "--first-parent", "--reverse", span).split()]
        search = ReleaseSearch(len(commits), list(range(len(commits))))
        while search.untried and len(search.stepped_over) < _MOST_STEPPED_OVER:
            index = search.next_release()
            is_fault = (yield replace(stack, commit=commits[index])).is_fault
            search.note(index, None if is_fault is None else is_fault == (bad > good))
        is_found = 0 < search.first < len(commits) and not (search.untried or search.stepped_over)
        return commits[search.first][:10] if is_found else ""

    def subject(self, commit: str) -> str:
        return self._git("log", "-1", "--format=%s", commit)

    @contextlib.contextmanager
    def checked_out(self, commit: str) -> Iterator[Path]:
        archive = io.BytesIO(self._run("archive", "--format=tar", commit, "keras").stdout)
        with Scratch() as scratch, tarfile.open(fileobj=archive) as files:
            files.extractall(scratch.path, filter="data")
            yield scratch.path

    def _commit_of(self, version: Version) -> str:
        if version.dev is None:
            return f"v{version}" if self._has(f"v{version}") else ""
        try:  # A nightly build is numbered by the hour in which it was made.
            hour = datetime.datetime.strptime(f"{version.dev}+0000", "%Y%m%d%H%z")
        except ValueError:
            return ""
        before = f"--before={(hour + datetime.timedelta(hours=1)).isoformat()}"
        return self._git("rev-list", "-1", "--first-parent", before, "HEAD")

    def _has(self, name: str) -> bool:
        return bool(self._git("rev-parse", "--verify", "--quiet", name))

    def _git(self, *arguments: str) -> str:
        return self._run(*arguments).stdout.decode(errors="replace").strip()

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = ["git", "--no-optional-locks", "-C", str(self._folder), *arguments]
        return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
