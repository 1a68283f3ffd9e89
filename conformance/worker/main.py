"""The worker side. A nursery imports one backend once, and forks a clean worker on request.

Run as `python -m conformance.worker.main ROLE CHANNEL LIFELINE SCRATCH`.
"""

import contextlib
import faulthandler
import functools
import gc
import importlib
import importlib.util
import mmap
import os
import pkgutil
import signal
import sys
import time
import traceback
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path

from .. import environment
from ..cases.case_files import CaseSource, built_in_folders
from ..errors import ToolFault, UsageError, storage_problem
from ..paths import all_paths
from ..records.observation import Stage
from ..scratch import remove_scratch
from ..tasks import Task, WorkerContext, worker_command
from ..worker_notes import PROGRESS, STAGES, log_file, progress_file
from . import error_origin, gpu
from .attempt import attempt
from .case_loader import load

_MUST_BE_EMPTY = (
    *("uninitialized_variables", "stateless_scope", "symbolic_scope"),
    *("name_scope_stack", "autocast_scope", "remat_scope_stack"),
)
_resolve = functools.cache(pkgutil.resolve_name)


def main(role: str, channel_number: str, lifeline: str, scratch: str) -> None:
    channel = Connection(int(channel_number))
    if role == "worker":
        if mistake := _import_keras():
            channel.recv()
            channel.send(("stop", mistake))
        _work(channel, scratch)
        return
    _guard(channel, int(lifeline), scratch)
    # Frameworks make millions of objects that live on, and each collection would visit them all.
    gc.set_threshold(100_000, 20, 20)
    # Only Linux can fork safely once a framework is loaded. Elsewhere each worker imports anew.
    forks = role == "fork"
    channel.send(attempt("load", _import_keras) if forks else None)
    gc.freeze()  # Or each worker's collector would copy every page of the nursery.
    with contextlib.suppress(EOFError):
        _breed(channel, scratch, forks)


def _guard(channel: Connection, lifeline: int, scratch: str) -> None:
    """However the controller ends, its end of the lifeline closes, and this group ends too."""
    if os.fork() == 0:
        channel.close()
        os.read(lifeline, 1)
        group = os.getpgid(0)
        os.setpgid(0, 0)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
        remove_scratch(Path(scratch))
        os._exit(0)
    os.close(lifeline)


def _import_keras() -> UsageError | None:
    """Returns what is wrong, if the Keras that it found is not the one under test."""
    if os.environ["KERAS_BACKEND"] == "torch":
        # Old Keras imports TensorFlow on the side, after which these can crash.
        importlib.import_module("torch._dynamo")
    import keras

    try:
        environment.check_imported(keras.__file__, getattr(keras, "__version__", None))
    except UsageError as mistake:
        return mistake
    keras.config.disable_traceback_filtering()
    if os.environ.get("NVIDIA_TF32_OVERRIDE") == "0":
        gpu.turn_off_tf32()
    if importlib.util.find_spec("tensorflow"):
        # On any backend, Keras imports it at the first build: that would be once for each worker.
        attempt("load", importlib.import_module, "tensorflow")
    for module in (
        ".together",
        ".packs",
    ):  # These and the next line are done once, for all workers.
        importlib.import_module(module, __package__)
    all_paths(), error_origin.owner_of("keras")
    # Others' case files may start a framework's threads, so each worker reads those for itself.
    with contextlib.suppress(UsageError):
        load([CaseSource(str(folder)) for folder in built_in_folders()])
    return None


def _breed(channel: Connection, scratch: str, forks: bool) -> None:
    while True:
        if (pid := channel.recv()) is not None:
            channel.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            continue
        handle = recv_handle(channel)
        if (pid := os.fork()) == 0:
            try:
                channel.close()
                if not forks:
                    os.set_inheritable(handle, True)
                    os.execv(sys.executable, worker_command("worker", handle, -1, scratch))
                _work(Connection(handle), scratch)
            finally:
                os._exit(1)
        os.close(handle)
        channel.send(pid)


class _Progress:
    def __init__(self, scratch: str) -> None:
        with progress_file(scratch, os.getpid()).open("w+b", buffering=0) as file:
            file.write(bytes(PROGRESS.size))
            self._memory = mmap.mmap(file.fileno(), PROGRESS.size)

    def announce(self, stage: Stage, restarts: bool = False) -> None:
        index, since = PROGRESS.unpack(self._memory)
        if restarts or stage == STAGES[index] == "run":
            since = time.monotonic()
        PROGRESS.pack_into(self._memory, 0, STAGES.index(stage), since)


def _work(channel: Connection, scratch: str) -> None:
    faulthandler.enable()
    progress = _Progress(scratch)
    context = WorkerContext(scratch, progress.announce)
    with log_file(scratch, os.getpid()).open("ab") as file:  # Native code writes to these numbers.
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    start = Path(os.curdir)
    with contextlib.suppress(OSError):  # The command may have been started in a deleted folder.
        start = Path.cwd()
    with contextlib.suppress(EOFError):
        while True:
            task = channel.recv()
            progress.announce("build", restarts=True)
            with contextlib.suppress(OSError):
                os.chdir(start)  # The task before may have left it.
            reply = _perform(task, context)
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(OSError):
                    stream.flush()
            channel.send(reply)


def _perform(task: Task, context: WorkerContext) -> tuple[str, object]:
    try:
        answer = _resolve(task.entry)(task, context)
        return "spoilt" if _is_spoilt() else "done", answer
    except UsageError as error:
        return "stop", UsageError(str(error))
    except Exception as error:  # noqa: BLE001  (`attempt` has taken what was under test)
        return "stop", storage_problem(error) or ToolFault(f"in {task}\n{traceback.format_exc()}")


def _is_spoilt() -> bool:
    """A build that fails can leave Keras inside a scope, or with variables that break the next."""
    state = sys.modules.get("keras.src.backend.common.global_state")
    if state is None:
        return True  # This Keras keeps it elsewhere, so nothing can be told.
    return any(state.get_global_attribute(name) for name in _MUST_BE_EMPTY)


if __name__ == "__main__":
    main(*sys.argv[1:])
