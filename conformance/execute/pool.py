"""Schedules tasks on workers, within limits of time and memory."""

import functools
import math
import os
import shutil
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.connection import wait
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from ..environment import Keras, find_keras
from ..errors import NO_SPACE, UsageError
from ..records.observation import Failure, FailureKind, Observation
from ..tasks import Task
from .logs import LogCap
from .processes import Nursery, Worker, describe_exit

_GIGABYTE = 2**30
_GROWTH = _GIGABYTE // 2  # Compilers cache without end, so a worker that grew this much retires.
_IMPORT_SECONDS = 600
_TICK = 0.25
_REPLACEMENTS = 2  # Of a backend's nursery, with no answer from any of its workers in between.
_LEAST_FREE = 2**20  # Bytes. A disk with less counts as full.
_ON_RELEASE = " on Keras "


def on_release(backend: str, release: str | None) -> str:
    """What a job calls its backend, to run on that release and not on the Keras under test."""
    return f"{backend}{_ON_RELEASE}{release}" if release else backend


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
    log: Path | None = None  # Where to keep what it prints.
    seconds: float = math.inf  # Its time limit, if that is less than the pool's.
    extra_seconds: float = 0.0  # On top of that limit, for a task that runs several cells.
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
    backwards: bool = False
    reused: bool = False
    policed: float = 0.0


class OutOfTime(Exception):
    """The pool's deadline has passed. Its running and waiting jobs have been dropped."""


class Pool:
    def __init__(self, keras: Keras, limits: Limits, device: str = "cpu") -> None:
        self.keras, self.limits, self.device = keras, limits, device
        self.deadline = math.inf  # On the clock of `time.monotonic`.
        self.most_idle = limits.jobs + 2
        self._nurseries: dict[str, Nursery] = {}
        self._killed: list[Nursery] = []  # Their workers and files may still be in use.
        self._replacements: Counter[str] = Counter()
        self._logs = LogCap()
        self._lanes: dict[tuple[str, str], _Lane] = {}
        self._busy: list[_Slot] = []
        self._idle: list[_Slot] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for nursery in (*self._nurseries.values(), *self._killed):
            nursery.close()

    def warm(self, backend: str) -> Nursery:
        if backend not in self._nurseries:
            name, _, release = backend.partition(_ON_RELEASE)
            writer = find_keras(release) if release else self.keras
            keras = replace(writer, overlay=self.keras.overlay)
            self._nurseries[backend] = Nursery(name, keras, self.device)
        return self._nurseries[backend]

    def start_afresh(self) -> None:
        """Drops all jobs and ends all workers, so that later jobs meet nothing that these left."""
        self._lanes.clear()
        for slots in (self._busy, self._idle):
            while slots:
                slots.pop().worker.end()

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

    def drain(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Runs until nothing is left, including what the jobs' callbacks submit."""
        while self._lanes or self._busy:
            meanwhile()
            if time.monotonic() > self.deadline:
                self.start_afresh()
                raise OutOfTime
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
                _check_space(job, nursery, nursery.failure)
                job.done(nursery.failure)
            elif not self._start(job, None if job.alone else slot, backwards):
                self._put_back(job)
        while len(self._idle) > self.most_idle:
            self._idle.pop(0).worker.end()

    def _start(self, job: Job, idle: _Slot | None, backwards: bool) -> bool:
        """Returns False if the worker or its nursery turns out to have been killed."""
        if idle:
            self._idle.remove(idle)
        if not (worker := idle.worker if idle else self._nurseries[job.backend].fork()):
            return False
        try:
            if is_alive := worker.is_alive():
                worker.channel.send(job.task)
        except ConnectionError:
            is_alive = False
        if not is_alive:
            code = worker.end()
            if idle or code is None:
                return False
            job.done(Failure("load", "", f"the worker {describe_exit(code)}", kind="crash"))
            return True
        if idle:
            job.follows(idle.job.task)
        self._busy.append(_Slot(worker, job, time.monotonic(), backwards, bool(idle)))
        return True

    def _put_back(self, job: Job) -> None:
        lane = self._lanes.setdefault((job.backend, job.lane), _Lane())
        lane.jobs.appendleft(job)
        lane.cost += job.cost

    def _replace_killed(self) -> None:
        for backend, nursery in list(self._nurseries.items()):
            if not nursery.killed:
                continue
            self._replacements[backend] += 1
            if self._replacements[backend] > _REPLACEMENTS:
                raise UsageError(
                    f"The process that imports Keras on {backend} is killed again and again, as"
                    " when the machine is out of memory. Free some, or lower --jobs."
                )
            self._killed.append(self._nurseries.pop(backend))
            self.warm(backend)

    def _next_lane(self) -> tuple[str, str] | None:
        self._replace_killed()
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
        except (EOFError, OSError) as error:
            if slot.reused and isinstance(error, ConnectionResetError):
                # A reset means that the task was never read: the worker died while it was idle.
                self._busy.remove(slot)
                slot.worker.end()
                self._put_back(slot.job)
            else:
                self._lose(slot, "crash", None)
            return
        if kind == "stop":
            self._busy.remove(slot)  # A caller that goes on must not wait for this worker.
            slot.worker.end()
            raise content
        self._busy.remove(slot)
        memory = slot.worker.memory()
        slot.worker.first_memory = slot.worker.first_memory or memory
        if slot.job.alone or kind == "spoilt" or memory > slot.worker.first_memory + _GROWTH:
            slot.worker.end()
        else:
            self._idle.append(slot)
        self._replacements[slot.job.backend] = 0
        self._finish(slot, content)

    def _finish(self, slot: _Slot, answer: Any) -> None:
        self._logs.keep(slot.worker.log, slot.job.log)
        _check_space(slot.job, slot.worker.nursery, answer)
        slot.job.done(answer)

    def _police(self, slot: _Slot) -> None:
        if time.monotonic() - max(slot.since, slot.policed) < min(_TICK, self.limits.seconds):
            return
        slot.policed = time.monotonic()
        self._logs.trim(slot.worker.log)
        seconds = min(self.limits.seconds, slot.job.seconds) + slot.job.extra_seconds
        if time.monotonic() - max(slot.since, slot.worker.progress()[1]) > seconds:
            self._lose(slot, "timeout", f"no answer in {seconds:g} seconds")
        elif slot.worker.memory() > self.limits.gigabytes * _GIGABYTE:
            used = f"the worker used over {self.limits.gigabytes:g} GB of memory"
            self._lose(slot, "crash", f"{used}, which is the limit that --memory sets")

    def _lose(self, slot: _Slot, kind: FailureKind, reason: str | None) -> None:
        self._busy.remove(slot)
        code = slot.worker.end()
        message = reason or f"the worker {describe_exit(code)}"
        self._finish(slot, Failure(slot.worker.progress()[0], "", message, kind=kind))


def _failures(answer: Any) -> list[Failure]:
    if isinstance(answer, list) and answer and isinstance(answer[0], Observation):
        return [failure for each in answer for failure in _failures(each)]
    if isinstance(answer, Observation):
        return list(filter(None, [answer.failure, *(call.failure for call in answer.calls)]))
    return [answer] if isinstance(answer, Failure) else []


def _check_space(job: Job, nursery: Nursery, answer: Any) -> None:
    """A failure on a full disk says nothing about Keras, so it stops the command."""
    if not (failures := _failures(answer)):
        return
    folders = [Path(nursery.scratch), *(job.log.parents[2:3] if job.log else ())]
    reasons = [r for r in map(os.strerror, NO_SPACE) if any(r in f.message for f in failures)]
    # Native writers seldom give the reason. A file system that states no size is not full.
    disks = {folder: shutil.disk_usage(folder) for folder in folders if folder.exists()}
    full = [str(folder) for folder, disk in disks.items() if disk.total and disk.free < _LEAST_FREE]
    if reasons or full:
        raise UsageError(
            f"A worker ran out of disk space ({[*reasons, *full][0]}). Free some, or point --out,"
            " TMPDIR or KERAS_CONFORMANCE_CACHE to another disk."
        )
