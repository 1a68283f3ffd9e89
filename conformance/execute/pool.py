"""Schedules tasks on workers, within limits of time and memory."""

import functools
import math
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.connection import wait
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from ..environment import Keras
from ..errors import UsageError
from ..records.observation import Failure, FailureKind, Observation, Stage
from ..tasks import Task
from .processes import Nursery, Worker, describe_exit

_GIGABYTE = 2**30
_GROWTH = _GIGABYTE // 2  # Compilers cache without end, so a worker that grew this much retires.
_IMPORT_SECONDS = 600
_TICK = 0.25


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


@dataclass(frozen=True)
class Limits:
    jobs: int = 1
    seconds: float = 300
    gigabytes: float = 8


@dataclass(frozen=True)
class Job:
    backend: str
    lane: str  # A worker serves one lane for life, so that no path's leftovers reach another.
    task: Task
    # Gets the task's result, or the `Failure` that ended its worker.
    done: Callable[[Any], None] = lambda answer: None
    cost: float = 1.0
    urgent: bool = False
    alone: bool = False  # Run it in a fresh worker, which does nothing else.
    log: Path | None = None
    seconds: float = math.inf  # Its time limit, if that is less than the pool's.
    # Gets the task that its worker did last, unless the worker is fresh.
    follows: Callable[[Task], None] = lambda previous: None


@dataclass(eq=False)
class _Lane:
    jobs: deque[Job] = field(default_factory=deque)
    cost: float = 0.0


@dataclass(eq=False)
class _Slot:
    worker: Worker
    job: Job
    since: float = 0.0
    stage: Stage = "build"
    backwards: bool = False


class Pool:
    def __init__(self, keras: Keras, limits: Limits, device: str = "cpu") -> None:
        self.keras, self.limits, self.device = keras, limits, device
        self._nurseries: dict[str, Nursery] = {}
        self._lanes: dict[tuple[str, str], _Lane] = {}
        self._busy: list[_Slot] = []
        self._idle: list[_Slot] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for nursery in self._nurseries.values():
            nursery.close()

    def warm(self, backend: str) -> Nursery:
        if backend not in self._nurseries:
            self._nurseries[backend] = Nursery(backend, self.keras, self.device)
        return self._nurseries[backend]

    def submit(self, job: Job) -> None:
        self.warm(job.backend)
        lane = self._lanes.setdefault((job.backend, job.lane), _Lane())
        lane.jobs.append(job)
        lane.cost += job.cost

    def ask(self, backend: str, task: Task) -> Any:
        return self.ask_all(backend, [task])[0]

    def ask_all(self, backend: str, tasks: Sequence[Task]) -> list[Any]:
        """For tasks that are not under test, such as reading case files. A failure is raised."""
        answers = self.gather([Job(backend, "questions", task) for task in tasks])
        for failure in (answer for answer in answers if isinstance(answer, Failure)):
            raise UsageError(f"The {backend} backend could not read the cases: {failure.text}")
        return answers

    def gather(self, jobs: Sequence[Job]) -> list[Any]:
        """The answers in order. Each job's `done` is replaced."""
        answers: dict[int, Any] = {}
        for index, job in enumerate(jobs):
            self.submit(replace(job, done=functools.partial(answers.__setitem__, index)))
        self.drain()
        return [answers[index] for index in range(len(jobs))]

    def drain(self) -> None:
        """Runs until nothing is left, including what the jobs' callbacks submit."""
        while self._lanes or self._busy:
            self._fill()
            starting = [nursery for nursery in self._nurseries.values() if not nursery.ready]
            channels = [slot.worker.channel for slot in self._busy] + [n.channel for n in starting]
            readable = wait(channels, _TICK) if channels else []
            for nursery in starting:
                if nursery.channel in readable:
                    nursery.finish_import()
                elif time.monotonic() - nursery.started > _IMPORT_SECONDS:
                    nursery.ready = True
                    nursery.failure = Failure("load", "", "importing Keras hangs", kind="timeout")
            for slot in list(self._busy):
                if slot.worker.channel in readable:
                    self._receive(slot)
                else:
                    self._police(slot)

    def _fill(self) -> None:
        while len(self._busy) < self.limits.jobs and (key := self._next_lane()):
            lane, nursery = self._lanes[key], self._nurseries[key[0]]
            slot = next((s for s in self._idle if (s.job.backend, s.job.lane) == key), None)
            # Two workers in one lane start at opposite ends: neighbours share compilations.
            sharing = [s for s in self._busy if (s.job.backend, s.job.lane) == key]
            backwards = slot.backwards if slot else any(not s.backwards for s in sharing)
            job = lane.jobs.pop() if backwards else lane.jobs.popleft()
            lane.cost -= job.cost
            if not lane.jobs:
                del self._lanes[key]
            if nursery.failure:
                job.done(nursery.failure)
                continue
            if slot is None or job.alone:
                slot = _Slot(nursery.fork(), job, backwards=backwards)
            else:
                self._idle.remove(slot)
                job.follows(slot.job.task)
            slot.job, slot.since, slot.stage = job, time.monotonic(), "build"
            self._busy.append(slot)
            slot.worker.channel.send((job.task, str(job.log or os.devnull)))
        while len(self._idle) > self.limits.jobs + 2:
            self._idle.pop(0).worker.end()

    def _next_lane(self) -> tuple[str, str] | None:
        warm = {(slot.job.backend, slot.job.lane) for slot in self._idle}
        taken = [(slot.job.backend, slot.job.lane) for slot in self._busy]

        def appeal(key: tuple[str, str]) -> tuple[bool, bool, int, float]:
            lane = self._lanes[key]
            return lane.jobs[0].urgent, key in warm, -taken.count(key), lane.cost

        ready = [key for key in self._lanes if self._nurseries[key[0]].ready]
        return max(ready, key=appeal, default=None)

    def _receive(self, slot: _Slot) -> None:
        try:
            kind, content = slot.worker.channel.recv()
        except (EOFError, ConnectionError):
            self._lose(slot, "crash", None)
            return
        if kind == "stop":
            raise content
        if kind == "stage":
            slot.stage = content
            return
        self._busy.remove(slot)
        memory = slot.worker.memory()
        slot.worker.first_memory = slot.worker.first_memory or memory
        # A build that fails can leave variables in Keras's global state, which break the next one.
        # A build that fails on a name that an old Keras lacks leaves none, and is far too common
        # to be worth a new worker each time.
        failure = content.failure if isinstance(content, Observation) else None
        spoilt = failure and failure.stage == "build" and failure.kind != "missing_api"
        if slot.job.alone or spoilt or memory > slot.worker.first_memory + _GROWTH:
            slot.worker.end()
        else:
            self._idle.append(slot)
        if slot.job.log and not slot.job.log.stat().st_size:
            slot.job.log.unlink()
        slot.job.done(content)

    def _police(self, slot: _Slot) -> None:
        seconds = min(self.limits.seconds, slot.job.seconds)
        if time.monotonic() - slot.since > seconds:
            self._lose(slot, "timeout", f"no answer in {seconds:g} seconds")
        elif slot.worker.memory() > self.limits.gigabytes * _GIGABYTE:
            used = f"the worker used over {self.limits.gigabytes:g} GB of memory"
            self._lose(slot, "crash", f"{used}, which is the limit that --memory sets")

    def _lose(self, slot: _Slot, kind: FailureKind, reason: str | None) -> None:
        self._busy.remove(slot)
        code = slot.worker.end()
        message = reason or f"the worker {describe_exit(code)}"
        slot.job.done(Failure(slot.stage, "", message, kind=kind))
