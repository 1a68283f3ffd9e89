"""The controller's handles on nurseries and workers."""

import contextlib
import os
import signal
import struct
import subprocess
import sys
import time
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from pathlib import Path

import psutil

from .. import environment
from ..environment import Keras
from ..errors import UsageError
from ..records.observation import Failure, Stage
from ..scratch import Scratch
from ..tasks import worker_command
from ..worker_notes import PROGRESS, STAGES, log_file, progress_file

_KILLED = (-signal.SIGKILL, -signal.SIGTERM)
_DYING_SECONDS = 10


def start_method(device: str) -> str:
    default = "fork" if sys.platform == "linux" and device == "cpu" else "spawn"
    return "spawn" if os.environ.get("KERAS_CONFORMANCE_SPAWN") else default


class Nursery:
    """A process that imports one backend once, and forks workers from itself.

    It and its workers are a process group of their own.
    """

    def __init__(self, backend: str, keras: Keras, device: str) -> None:
        if os.name != "posix":
            raise UsageError("Workers need Linux or macOS. On Windows, run this under WSL.")
        self._scratch = Scratch()
        self.scratch = str(self._scratch.path)
        self.channel, theirs = Pipe()
        self.started = time.monotonic()
        self.ready = False
        self.killed = False  # From outside, which says nothing about Keras.
        self.failure: Failure | None = None
        lifeline, self._lifeline = os.pipe()
        self._log = Path(self.scratch, "import.log")
        variables = environment.variables(backend, keras, self.scratch, device)
        with self._log.open("wb") as log, theirs:
            self._process = subprocess.Popen(
                worker_command(start_method(device), theirs.fileno(), lifeline, self.scratch),
                env=variables | {"TMPDIR": self.scratch},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(theirs.fileno(), lifeline, self._scratch.lock),
                start_new_session=True,
            )
        os.close(lifeline)

    def finish_import(self) -> None:
        try:
            answer = self.channel.recv()
        except (EOFError, ConnectionError):
            said, code = self._log.read_text(errors="replace")[-1000:].strip(), self._process.wait()
            message = f"importing Keras {describe_exit(code)}\n{said}"
            answer, self.killed = Failure("load", "", message, kind="crash"), code in _KILLED
        if isinstance(answer, UsageError):
            raise answer
        self.failure, self.ready = answer, True

    def fork(self) -> "Worker | None":
        """`None` if this nursery has been killed, or the new worker was."""
        ours, theirs = Pipe()
        try:
            with theirs:
                self.channel.send(None)
                send_handle(self.channel, theirs.fileno(), self._process.pid)
            return Worker(self, ours, self.channel.recv())
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            ours.close()
            self.killed = True
            return None

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._lifeline)
        self.channel.close()
        self._scratch.close()


class Worker:
    def __init__(self, nursery: Nursery, channel: Connection, pid: int) -> None:
        self.nursery, self.channel = nursery, channel
        self._process = psutil.Process(pid)
        self.first_memory: int | None = None
        self.log = log_file(nursery.scratch, pid)

    def progress(self) -> tuple[Stage, float]:
        """Its stage, and when its clock last began."""
        with contextlib.suppress(OSError, struct.error):
            index, since = PROGRESS.unpack(
                progress_file(self.nursery.scratch, self._process.pid).read_bytes()
            )
            return STAGES[index], since
        return "build", 0.0

    def memory(self) -> int:
        try:
            return self._process.memory_info().rss
        except psutil.Error:
            return 0

    def is_alive(self) -> bool:
        try:
            return bool(self._process.status() != psutil.STATUS_ZOMBIE)
        except psutil.Error:
            return False

    def end(self) -> int | None:
        """Kills the worker, and returns its exit code, unless that was lost with its nursery.

        The nursery reaps a worker only when asked, so no other process can have taken its id. If
        the nursery is gone, psutil tells the worker from a later process by its start time.
        """
        with contextlib.suppress(psutil.Error):
            for process in [*self._process.children(recursive=True), self._process]:
                with contextlib.suppress(psutil.Error):
                    process.kill()
        self.channel.close()
        try:
            self.nursery.channel.send(self._process.pid)
            code: int = self.nursery.channel.recv()
        except (EOFError, ConnectionError):
            self._wait_for_orphan()
            return None
        return code

    def _wait_for_orphan(self) -> None:
        """A large process takes a moment to die, and holds its memory until then."""
        deadline = time.monotonic() + _DYING_SECONDS
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(0.01)


def describe_exit(code: int | None) -> str:
    if code is None:
        return "died"
    return f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
