"""Lets two copies of Keras share one set of workers, and watches what each runs."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..environment import Keras
from ..records.observation import Arc, CellName, Observation
from ..tasks import Task, Watching
from .pool import Job, Pool, on_release
from .processes import Nursery


class Side(Pool):
    """Its jobs run in `shared`, on this Keras. It has no workers of its own to end."""

    def __init__(self, shared: Pool, keras: Keras) -> None:
        super().__init__(keras, shared.limits, shared.device)
        self.shared = shared
        self.spans: Mapping[str, Sequence[tuple[int, int]]] = {}  # As `Watching` has them.
        self.arcs: dict[CellName, frozenset[Arc]] = defaultdict(frozenset)

    def _where(self, backend: str) -> str:
        if self.keras is self.shared.keras or " " in backend:  # An older release writes a file.
            return backend
        return on_release(backend, self.keras.given)

    def warm(self, backend: str) -> Nursery:
        return self.shared.warm(self._where(backend))

    def drain(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        self.shared.drain(meanwhile)

    def submit(self, job: Job) -> None:
        def keep(seen: Any) -> Any:
            if not isinstance(seen, Observation):
                return seen
            self.arcs[seen.case, seen.runner] |= seen.arcs
            return replace(seen, arcs=frozenset())

        def done(answer: Any) -> None:
            job.done(list(map(keep, answer)) if isinstance(answer, list) else keep(answer))

        def follows(earlier: Task) -> None:
            job.follows(earlier.task if isinstance(earlier, Watching) else earlier)

        is_watched = self.spans and " " not in job.backend and job.lane != "questions"
        task = Watching(job.task, self.spans) if is_watched else job.task
        backend = self._where(job.backend)
        self.shared.submit(replace(job, backend=backend, task=task, done=done, follows=follows))
