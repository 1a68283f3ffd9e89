"""The entry point. Turns how a command ended into the exit code.

It imports little at the top, so that an early Ctrl-C already finds it listening.
"""

import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence

from ..errors import ToolFault, UsageError, storage_problem


def main(arguments: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Titles and errors may hold any character.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except UsageError as error:
        return _end(2, f"error: {error}")
    except KeyboardInterrupt:
        return _end(130, "Interrupted.")
    except Exception as error:  # noqa: BLE001  (exit code 1 would read as a fault in Keras)
        import traceback

        if isinstance(error, BrokenPipeError) and _reader_has_left():
            return 141
        if problem := storage_problem(error):
            return _end(2, f"error: {problem}")
        detail = str(error) if isinstance(error, ToolFault) else traceback.format_exc()
        return _end(3, f"{detail}\nThis is a fault in keras-conformance. Please report it.")


def _run(arguments: Sequence[str]) -> int:
    with _interrupts_deferred():
        from .. import environment
        from ..execute import child_command
        from .options import fit_backends_to_device
        from .parser import parse
    child_command.end_with_parent()
    args = parse(arguments)
    environment.clear_leftovers()
    # TensorFlow chooses its kernels by the make of the CPU, and the two sets raise for different
    # arguments. The ledger is of oneDNN's. A user's own model gets what their machine would use.
    if args.command != "check":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    fit_backends_to_device(args)
    code: int = args.handle(args)
    sys.stdout.flush()
    return code


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """An extension module that is interrupted while it loads raises an ImportError instead."""
    received: list[int] = []
    earlier = {
        number: signal.signal(number, lambda number, frame: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    for each in received:
        signal.raise_signal(each)


def _end(code: int, message: str) -> int:
    """A stream that cannot be written is dropped, or Python would replace the exit code."""
    for stream, text in ((sys.stdout, ""), (sys.stderr, f"{message}\n")):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return code


def _reader_has_left() -> bool:
    """Whether standard output is a pipe whose reader has ended, as under `| head`."""
    try:
        print(flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return True
    return False
