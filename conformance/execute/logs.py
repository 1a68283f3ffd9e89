"""Keeps the workers' logs small."""

import contextlib
import os
from pathlib import Path

MOST_BYTES = 256 * 2**10
# Once a command's logs have reached the budget, each further log keeps little.
_BUDGET, _LEAST_BYTES = 64 * 2**20, 8 * 2**10
_GAP = b"\n[The middle of this log was too long to keep.]\n"


class LogCap:
    def __init__(self) -> None:
        self._spent = 0

    def trim(self, log: Path) -> None:
        """Keeps the start and the end. The worker appends, so it may go on writing meanwhile."""
        most = MOST_BYTES if self._spent < _BUDGET else _LEAST_BYTES
        with contextlib.suppress(FileNotFoundError), log.open("r+b") as file:
            if file.seek(0, os.SEEK_END) > most:
                length = most // 2 - len(_GAP)
                file.seek(-length, os.SEEK_END)
                tail = file.read(length)
                file.seek(most // 2)
                file.write(_GAP + tail)
                file.truncate()

    def keep(self, log: Path, kept: Path | None) -> None:
        """Moves what a worker has printed to the log of its cell, if it has printed anything."""
        with contextlib.suppress(FileNotFoundError):
            if not log.stat().st_size:
                return
            if kept:
                self.trim(log)
                kept.parent.mkdir(parents=True, exist_ok=True)
                with kept.open("ab") as file:
                    self._spent += file.write(log.read_bytes())
                self.trim(kept)
            os.truncate(log, 0)
