"""Opens a change to Keras: both sides, their workers, and what the change can reach."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .. import packages
from ..changes import function_map, keras_source
from ..changes.choice import Choice
from ..changes.keras_source import KerasSource
from ..changes.watch import Watch
from ..errors import UsageError
from ..execute import devices
from ..execute.sides import Side
from ..execute.suite import Setup
from ..ledger.entries import Ledger
from ..neighbours.trials import Place
from .base import open_base
from .comparison import check_imports

_IDLE_WORKERS = 6  # More than usual, since each side keeps some warm from round to round.


@dataclass(frozen=True)
class Change:
    given: str  # The value of `--changed`.
    base_name: str
    files: list[str]
    choice: Choice
    watch: Watch
    base: Setup
    tested: Setup
    side: Side  # The tested one.

    def places(self, backend: str) -> tuple[Place, Place]:
        return Place(self.base.pool, backend), Place(self.side, backend)

    def check_imports(self, backends: Sequence[str]) -> None:
        sides = {str(self.side.keras.given): self.side, self.given: self.base.pool}
        for name, pool in sides.items():
            for backend in backends:
                check_imports(pool, backend, name)
        devices.check_backends(self.side, set(backends))


@contextlib.contextmanager
def open_change(
    setup: Setup, given: str, backends: Sequence[str], ledger: Ledger
) -> Iterator[Change]:
    """`ledger` has the entries of every version."""
    pool = setup.pool
    pool.most_idle += _IDLE_WORKERS
    pool.warm(backends[0])
    with open_base(given, pool.keras) as found:
        base, tested = Side(pool, found.keras), Side(pool, pool.keras)
        base.warm(backends[0])
        before, source = KerasSource(found.keras), KerasSource(pool.keras)
        if not (files := keras_source.differing_files(before, source)):
            raise UsageError(
                f"No Python file of the `keras` package differs between {given} and"
                f" {pool.keras.given}, so there is nothing to judge. Check that BASE is before the"
                " change."
            )
        edits, api_changed = (
            keras_source.edits(before, source),
            any(not f.startswith("src/") for f in files),
        )
        choice = Choice(edits, source, function_map.built_in(), backends, api_changed=api_changed)
        watch = Watch(edits, choice.users)
        base.spans, tested.spans = watch.base.spans, watch.tested.spans
        setup = replace(setup, shortcuts=True)
        on_base = replace(
            setup, pool=base, ledger=ledger.for_versions(packages.versions(found.keras))
        )
        yield Change(
            given, found.name, files, choice, watch, on_base, replace(setup, pool=tested), tested
        )
