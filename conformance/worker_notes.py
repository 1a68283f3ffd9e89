"""The two files in which a worker leaves what the controller reads only when it must."""

import struct
from pathlib import Path
from typing import get_args

from .records.observation import Stage

STAGES: tuple[Stage, ...] = get_args(Stage)
# The index of the stage, and when the clock last began on `time.monotonic`.
PROGRESS = struct.Struct("=Bd")


def progress_file(scratch: str, pid: int) -> Path:
    return Path(scratch, f"worker-{pid}.stage")


def log_file(scratch: str, pid: int) -> Path:
    return Path(scratch, f"worker-{pid}.log")
