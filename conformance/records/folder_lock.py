"""Keeps two commands from writing one folder at once."""

import contextlib
import os
import weakref
from pathlib import Path

from ..errors import UsageError


class Claim:
    """A lock on a folder. It is held until `release`, or until the object or the process ends."""

    def __init__(self, folder: Path) -> None:
        held = contextlib.ExitStack()
        self._close = weakref.finalize(self, held.close)
        # Windows and some network file systems have no such lock.
        with contextlib.suppress(ImportError, OSError):
            import fcntl

            held.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self.release()
                raise UsageError(
                    f"Another command is writing to {folder}. Wait for it, or change --out."
                ) from None

    def release(self) -> None:
        self._close()
