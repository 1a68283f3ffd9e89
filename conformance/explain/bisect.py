"""Finds the Keras release at which a cell's behaviour changes."""

import re
from collections.abc import Callable, Sequence

from packaging.version import Version

from .. import environment
from ..errors import UsageError


def releases() -> list[Version]:
    listed = environment.pip("index", "versions", "keras")
    found = re.search(r"Available versions: (.*)", listed.stdout)
    if found is None:
        reason = "".join(listed.stderr.strip().splitlines()[-1:])
        raise UsageError(f"pip could not list the releases of Keras: {reason}")
    return sorted(version for version in map(Version, found[1].split(", ")) if version.major >= 3)


def first_changed(
    between: Sequence[Version], is_changed: Callable[[Version], bool | None]
) -> list[Version]:
    """`between` runs from a release that is unchanged to one that is changed. `None` steps over a
    release, so the answer may be several: the last is changed, and any of them may be the first."""
    low, high = 0, len(between) - 1
    untried = set(range(1, high))
    while candidates := [index for index in untried if low < index < high]:
        middle = min(candidates, key=lambda index: (abs(2 * index - low - high), index))
        untried.remove(middle)
        changed = is_changed(between[middle])
        if changed is not None:
            low, high = (low, middle) if changed else (middle, high)
    return list(between[low + 1 : high + 1])
