"""The search for the first release of a package in which something is so."""

from dataclasses import dataclass

from packaging.version import Version


@dataclass
class ReleaseSearch:
    first: Version  # The oldest release in which it is known to be so.
    untried: list[Version]  # The older ones in which it may be, oldest first.
    # Try the newest and the oldest first, for what is mostly new or has always been so.
    ends_first: bool = False
    stepped_over: tuple[Version, ...] = ()  # These cannot tell, and may be the first.
    steps: int = 0

    def next_release(self) -> Version:
        middle = (len(self.untried) - 1) // 2
        return self.untried[[-1, 0, middle][min(self.steps, 2) if self.ends_first else 2]]

    def note(self, release: Version, is_so: bool | None) -> None:
        self.steps += 1
        if is_so is None:
            self.untried.remove(release)
            self.stepped_over = tuple(sorted([*self.stepped_over, release]))
            return
        self.first = release if is_so else self.first
        self.untried = [v for v in self.untried if v != release and (v < release) == is_so]
        self.stepped_over = tuple(v for v in self.stepped_over if (v < release) == is_so)
