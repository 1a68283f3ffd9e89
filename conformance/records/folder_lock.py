"""Keeps two commands from writing one run folder at once."""

import contextlib
import os
import weakref
from pathlib import Path

from ..errors import UsageError


class Claim:
    """It ends with `release`, with the object, or with the process, however that ends."""

    def __init__(self, folder: Path) -> None:
        held = contextlib.ExitStack()
        self.release = weakref.finalize(self, held.close)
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
