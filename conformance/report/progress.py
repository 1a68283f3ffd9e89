"""A live bar on a terminal, and plain lines in a log."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from . import terminal

_SECONDS_BETWEEN_LINES = 15
Event = Literal["ran", "reference", "new"]


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[Event], None]]:
    """Yields a function to call when a cell or a reference has run, and for a new failure."""
    out = terminal.console(stderr=True)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    counts: Counter[Event] = Counter()
    started, ended = time.monotonic(), threading.Event()

    def described() -> str:
        # References run first, and on JAX they can take minutes.
        references = terminal.count(counts["reference"], "reference")
        return f"cells{f' and {references}' if counts['reference'] else ''}, {counts['new']} new"

    def say() -> None:
        seconds = time.monotonic() - started
        out.print(f"{counts['ran']}/{total} {described()}, {seconds:.0f} s")

    def keep_saying() -> None:  # By the clock, since a whole model's cell can take minutes.
        while not ended.wait(_SECONDS_BETWEEN_LINES):
            say()

    with Progress(*columns, console=out, transient=True, disable=not out.is_terminal) as bar:
        task = bar.add_task("cells", total=total)

        def count(event: Event) -> None:
            counts[event] += 1
            bar.update(task, completed=counts["ran"], description=described())

        if not out.is_terminal:
            threading.Thread(target=keep_saying, daemon=True).start()
        try:
            yield count
        finally:
            ended.set()
    if not out.is_terminal:
        say()
