"""Finds the Keras that `--changed` compares with."""

import contextlib
import io
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from .. import environment
from ..environment import Keras
from ..errors import UsageError
from ..scratch import Scratch


@dataclass(frozen=True)
class Base:
    keras: Keras
    name: str  # What gives this very Keras again: a commit, a release or a folder.


@contextlib.contextmanager
def open_base(given: str, tested: Keras) -> Iterator[Base]:
    """A folder, else a git ref of the tested checkout, else a release. Git is only read."""
    checkout = tested.folder if tested.is_checkout else None
    if (Path(given).expanduser() / "keras" / "src" / "version.py").is_file():
        keras = environment.find_keras(given)
        yield Base(keras, str(keras.folder))
    elif checkout and (commit := _commit(checkout, given)):
        commit = _merge_base(checkout, commit, given)
        archive = _git(checkout, "archive", "--format=tar", commit, "keras")
        if archive.returncode:
            raise UsageError(f"--changed {given}: that commit has no `keras` folder in {checkout}.")
        with Scratch() as scratch, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(scratch.path, filter="data")
            yield Base(environment.find_keras(str(scratch.path)), commit)
    elif _is_release(given):
        keras = environment.find_keras(given)
        yield Base(keras, keras.version)
    else:
        raise UsageError(f"--changed {given}: {_why_not(given, checkout)}")


def _merge_base(checkout: Path, commit: str, given: str) -> str:
    """What has happened on that branch since the checkout left it is no part of the change."""
    found = _git(checkout, "merge-base", commit, "HEAD")
    if found.returncode:
        raise UsageError(
            f"--changed {given}: {checkout} has no commit in common with it. If the clone is"
            " shallow, `git fetch --unshallow` brings the rest."
        )
    return found.stdout.decode().strip()


def _git(checkout: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    if not shutil.which("git"):
        return subprocess.CompletedProcess(arguments, 1, b"", b"git is not installed")
    command = ["git", "--no-optional-locks", "-C", str(checkout), *arguments]
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)


def _commit(checkout: Path, ref: str) -> str:
    found = _git(checkout, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return "" if found.returncode else found.stdout.decode().strip()


def _is_release(given: str) -> bool:
    with contextlib.suppress(InvalidVersion):
        return len(Version(given).release) > 1
    return given in ("latest", "nightly")


def _why_not(given: str, checkout: Path | None) -> str:
    if Path(given).expanduser().is_dir():
        return "this folder does not hold Keras 3's `keras` package."
    if checkout is None:
        return "this is neither a release nor a folder. A git ref needs --keras DIR."
    if (asked := _git(checkout, "rev-parse", "--git-dir")).returncode:
        said = asked.stderr.decode(errors="replace").strip().partition("\n")[0]
        return f"{checkout} is not a git checkout ({said}). Give a release or a folder."
    return f"{checkout} has no such ref, and it is no release or folder. `git fetch` may bring it."
