"""A live bar on a terminal, and plain lines in a log."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from .terminal import console

_SECONDS_BETWEEN_LINES = 15


@contextlib.contextmanager
def progress(total: int, noun: str = "cells") -> Iterator[Callable[[bool], None]]:
    """Yields a function to call for each finished item, with whether it is a new failure."""
    out = console(stderr=True)
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description}"),
        TimeElapsedColumn(),
    )
    done = new = 0
    started = printed = time.monotonic()
    with Progress(*columns, console=out, transient=True, disable=not out.is_terminal) as bar:
        task = bar.add_task(noun, total=total)

        def advance(is_new: bool) -> None:
            nonlocal done, new, printed
            done, new, now = done + 1, new + is_new, time.monotonic()
            bar.update(task, completed=done, description=f"{noun}, {new} new")
            if not out.is_terminal and (now - printed > _SECONDS_BETWEEN_LINES or done == total):
                out.print(f"{done}/{total} {noun}, {new} new, {now - started:.0f} s")
                printed = now

        yield advance
