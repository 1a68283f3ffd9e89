"""Temporary folders that a later command removes if their owner was killed."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Self

from .errors import storage_errors

_PREFIX, _FILES = ".conformance-", "files"
_OWNER, _TEXT = "owner", b"keras-conformance removes this folder once nothing locks this file.\n"


class Scratch:
    """An empty folder, `path`, in `parent` or in the system's temporary folder.

    Its owner locks a file beside it. The system drops the lock however the owner ends, so a free
    lock proves that the folder is abandoned. A child process that inherits `lock` is an owner too.
    """

    def __init__(self, parent: Path | None = None) -> None:
        clear_abandoned(parent)
        with storage_errors(parent or "the temporary folder"), contextlib.ExitStack() as undo:
            self._root = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).absolute()
            undo.callback(shutil.rmtree, self._root, ignore_errors=True)
            self.lock = os.open(self._root / _OWNER, os.O_RDWR | os.O_CREAT, 0o600)
            undo.callback(os.close, self.lock)
            # The text comes after the lock, so that a folder that is being made is never cleared.
            if lock(self.lock, wait=True):
                os.write(self.lock, _TEXT)
            self.path = self._root / _FILES
            self.path.mkdir()
            undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        remove_scratch(self.path)
        os.close(self.lock)


def is_scratch(folder: Path) -> bool:
    return folder.name.startswith(_PREFIX)


def clear_abandoned(parent: Path | None = None) -> None:
    """Removes this user's scratch folders in `parent` whose owners have all ended."""
    with contextlib.suppress(OSError):
        for root in (parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*"):
            with contextlib.suppress(OSError):
                _clear_if_abandoned(root)


def _clear_if_abandoned(root: Path) -> None:
    if os.name == "posix" and not root.is_symlink() and root.stat().st_uid == os.getuid():
        with (root / _OWNER).open("r+b") as owner:
            if lock(owner.fileno(), wait=False) and owner.read() == _TEXT:
                remove_scratch(root / _FILES)


def remove_scratch(path: Path) -> None:
    """Takes a `Scratch.path`. The proof of ownership goes last, in case of a kill in between."""
    shutil.rmtree(path, ignore_errors=True)
    if is_scratch(path.parent):
        shutil.rmtree(path.parent, ignore_errors=True)


def lock(handle: int, *, wait: bool) -> bool | None:
    """`False` if another process holds it, and `None` where there is no such lock."""
    try:
        import fcntl

        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    except (ImportError, OSError):  # Windows and some network file systems lack it.
        return None
    return True
