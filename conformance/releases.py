"""The search for the first release of a package, or the first commit, in which something is so."""

import bisect
import enum
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from packaging.version import Version

Step = TypeVar("Step", Version, int)
Name = TypeVar("Name")
T = TypeVar("T")


class Sighting(enum.Enum):
    FAULT = enum.auto()
    PASS = enum.auto()
    NEITHER = enum.auto()  # The release lacks what the cell needs, or fails in another way.
    UNFIT = enum.auto()  # The release cannot be installed beside the other packages.

    @property
    def is_fault(self) -> bool | None:
        return {Sighting.FAULT: True, Sighting.PASS: False}.get(self)


@dataclass(frozen=True)
class Stack:
    """What a cell is tried on. All that it does not name is as installed."""

    keras: str | None = None  # As `--keras` takes it.
    packages: tuple[str, ...] = ()  # As `--package` takes them.
    commit: str = ""  # Of the clone of Keras. It takes the place of `keras`.

    def at(self, package: str, version: object) -> "Stack":
        if package == "keras":
            return replace(self, keras=str(version))
        others = [each for each in self.packages if each.partition("==")[0] != package]
        return replace(self, packages=tuple(sorted([*others, f"{package}=={version}"])))


# It yields each stack that it wants a cell tried on, is sent what was seen, and returns its answer.
Inquiry = Generator[Stack, Sighting, T]


def settle(
    inquiries: Mapping[Name, Inquiry[T]], look: Callable[[Stack, list[Name]], list[Sighting]]
) -> Iterator[tuple[Name, T]]:
    """Yields each answer as it comes. Starting a stack is slow, so its inquiries ask together."""
    steps = dict.fromkeys(inquiries, 0)
    wanted: dict[Name, Stack] = {}
    told: dict[Name, Sighting | None] = dict.fromkeys(inquiries)
    while told:
        for name, seen in told.items():
            steps[name] += 1
            try:
                wanted[name] = inquiries[name].send(seen) if seen else next(inquiries[name])
            except StopIteration as end:
                wanted.pop(name, None)
                yield name, end.value
        if not wanted:
            return
        stack = wanted[min(wanted, key=steps.__getitem__)]
        asking = [name for name in wanted if wanted[name] == stack]
        told = dict(zip(asking, look(stack, asking), strict=True))


@dataclass
class ReleaseSearch(Generic[Step]):
    first: Step  # The oldest release in which it is known to be so.
    untried: list[Step]  # The older ones in which it may be, oldest first.
    # Try the newest and the oldest first, for what is mostly new or has always been so.
    ends_first: bool = False
    stepped_over: list[Step] = field(default_factory=list)  # These cannot tell, and may be first.
    steps: int = 0

    def next_release(self) -> Step:
        middle = (len(self.untried) - 1) // 2
        return self.untried[[-1, 0, middle][min(self.steps, 2) if self.ends_first else 2]]

    def note(self, release: Step, is_so: bool | None) -> None:
        self.steps += 1
        if is_so is None:
            self.untried.remove(release)
            bisect.insort(self.stepped_over, release)
            return
        self.first = release if is_so else self.first
        self.untried = [v for v in self.untried if v != release and (v < release) == is_so]
        self.stepped_over = [v for v in self.stepped_over if (v < release) == is_so]


def first_changed(
    stack: Stack, package: str, good: Version, bad: Version, releases: list[Version]
) -> Inquiry[ReleaseSearch[Version]]:
    """The first bad release, or the first fixed one if `good` is the later."""
    older, newer = sorted([good, bad])
    search = ReleaseSearch(newer, [each for each in releases if older < each < newer])
    while search.untried:
        release = search.next_release()
        is_fault = (yield stack.at(package, release)).is_fault
        search.note(release, None if is_fault is None else is_fault == (bad > good))
    return search
