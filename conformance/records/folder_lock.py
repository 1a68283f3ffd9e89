"""Keeps two commands from writing one folder at once."""

import contextlib
import os
import weakref
from pathlib import Path

from ..errors import UsageError
from ..scratch import lock


class Claim:
    """A lock on a folder. It is held until `release`, or until the object or the process ends."""

    def __init__(self, folder: Path) -> None:
        held = contextlib.ExitStack()
        self._close = weakref.finalize(self, held.close)
        with contextlib.suppress(OSError):
            held.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            if lock(handle, wait=False) is False:
                self.release()
                raise UsageError(
                    f"Another command is writing to {folder}. Wait for it, or change --out."
                )

    def release(self) -> None:
        self._close()
