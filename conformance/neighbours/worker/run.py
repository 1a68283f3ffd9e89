"""Runs scripts, each within a limit of time and of memory, and looks at what they leave."""

import contextlib
import functools
import linecache
import os
import resource
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import psutil

from ...records.error_text import headline, shareable
from ...tasks import WorkerContext
from ...worker import changed_lines, quick_compiler
from ...worker.attempt import MISSING_API
from ...worker.seeded_model import seed_frameworks
from ..tasks import Answer, Program, Raised, RunPrograms
from . import helpers
from .look import look_at

_ROOM = 2**30  # The bytes that a script may take.
_OUT_OF_MEMORY = ("MemoryError", "ResourceExhausted", "allocate", "bad_alloc", "ut of memory")


class _Hangs(BaseException):
    """It is no `Exception`, so that the code under test does not catch it."""


def run_programs(task: RunPrograms, context: WorkerContext) -> list[Answer]:
    prepare(context.scratch)
    answers = []
    with Path(task.journal).open("ab", buffering=0) as journal, sandbox(context.scratch):
        for program in task.programs:
            journal.write(b".")
            context.announce("run")
            answers.append(_run(program))
    return answers


@functools.cache
def prepare(scratch: str) -> None:
    if keras.config.backend() in ("jax", "numpy"):
        quick_compiler.turn_on(scratch)
    sys.addaudithook(_refuse_network)
    signal.signal(signal.SIGVTALRM, _interrupt)
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    # A framework reserves memory for its threads at its first op, which is no script's doing.
    keras.ops.convert_to_numpy(keras.ops.add(np.ones(1, "float32"), 1))


def _refuse_network(event: str, arguments: Any) -> None:
    """An example in a docstring may want to download something."""
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise ConnectionRefusedError("keras-conformance makes no network call")


def _interrupt(number: int, frame: Any) -> None:
    raise _Hangs


@contextlib.contextmanager
def sandbox(scratch: str) -> Iterator[None]:
    """A folder for the files that scripts write, and a ceiling on their memory."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    used = getattr(psutil.Process().memory_info(), "data", None)  # Only Linux tells.
    with tempfile.TemporaryDirectory(dir=scratch) as folder, contextlib.chdir(folder):
        if used and before[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (used + _ROOM, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, before)


def namespace() -> dict[str, Any]:
    return {**vars(helpers), "__name__": "__main__"}


def start_afresh(*, trains: bool) -> None:
    """As `clear_session` and `set_random_seed` do, without emptying the frameworks' caches."""
    state: Any = sys.modules["keras.src.backend.common.global_state"]
    state.GLOBAL_STATE_TRACKER, state.GLOBAL_SETTINGS_TRACKER = threading.local(), threading.local()
    keras.config.disable_traceback_filtering()
    keras.config.set_floatx("float32")
    keras.config.set_epsilon(1e-7)
    keras.config.set_image_data_format("channels_last")
    keras.saving.get_custom_objects().clear()
    if (jax := sys.modules.get("jax")) and jax.config.jax_enable_x64:
        jax.config.update("jax_enable_x64", False)
    if trains:  # Only a shuffle of the data draws from TensorFlow's own generator.
        keras.utils.set_random_seed(0)
    else:
        sys.modules["random"].seed(0)
        seed_frameworks(0)


def execute(text: str, scope: dict[str, Any], seconds: float) -> Raised | None:
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.5)
        try:
            exec(text, scope)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except _Hangs:
        return Raised("", "it does not end", fatal=True)
    except (Exception, SystemExit) as error:  # noqa: BLE001  (Raising is an answer.)
        name, message = type(error).__name__, headline(shareable(str(error)[:2000]))[:300]
        fatal = any(sign in f"{name} {error!s:.2000}" for sign in _OUT_OF_MEMORY)
        return Raised(name, message, _is_on_purpose(error), fatal, _lacks_api(error))
    return None


def _run(program: Program) -> Answer:
    start_afresh(trains=".fit(" in program.text)
    for file in os.scandir():
        if file.is_file():
            Path(file).unlink()
    changed_lines.take()
    started = time.process_time()
    scope = namespace() | {"ARRAYS": {name: each.copy() for name, each in program.arrays.items()}}
    raised = execute(program.text, scope, program.seconds)
    found = Answer()
    if not (raised and raised.fatal):
        # A backend that computes lazily, as OpenVINO does, raises only when a value is read.
        scope["look"] = functools.partial(look_at, scope, program, found)
        raised = execute("look()", scope, program.seconds) or raised
    seconds = time.process_time() - started
    return Answer(found.outputs, found.specs, found.facts, raised, changed_lines.take(), seconds)


def _lacks_api(error: BaseException | None) -> bool:
    """A `Lambda` raises an error of its own in place of the first one."""
    return bool(error and (MISSING_API.search(str(error)) or _lacks_api(error.__context__)))


def _is_on_purpose(error: BaseException) -> bool:
    """Keras raises anew what a layer's `call` raised, so the first error is the one that counts."""
    while error.__context__ and "Exception encountered when calling" in str(error):
        error = error.__context__
    *_, (frame, number) = traceback.walk_tb(error.__traceback__)
    file = frame.f_code.co_filename
    line = linecache.getline(file, number).strip()
    return "/keras/src/" in file and line.startswith("raise ") and not error.__context__
