"""The versions that the baseline is true of, in `known/versions.json` and `constraints.txt`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ..packages import TOOL
from ..records.run_folder import Header

_OLDEST_PYTHON = "3.11"
_SAME_VERSION = {"tensorflow-cpu": "tensorflow"}


def newest(headers: Sequence[Header]) -> dict[str, str]:
    """Of the noted packages, and of Python. A job that runs apart may hold some back."""
    seen = _seen([header.versions | _python(header) for header in headers])
    return {name: str(max(versions)) for name, versions in seen.items() if name != TOOL}


def constraints(text: str, headers: Sequence[Header]) -> str:
    """Moves each pin to what the runs had, or to the range of it. Adds none, and drops none."""
    seen = _seen([header.dependencies | header.versions for header in headers])
    python = newest(headers).get("python", _OLDEST_PYTHON)
    # A release may not exist for an older Python, which then gets the newest that it can.
    marker = f'; python_version >= "{python}"' * (python != _OLDEST_PYTHON)

    def moved(line: re.Match[str]) -> str:
        pin = Requirement(line[0])
        name = canonicalize_name(pin.name)
        if not (versions := seen.get(_SAME_VERSION.get(name, name))):
            return line[0]
        low, high = min(versions), max(versions)
        if low in pin.specifier and high == max(Version(each.version) for each in pin.specifier):
            return line[0]
        return pin.name + (f"=={high}" if low == high else f">={low},<={high}") + marker

    return re.sub(r"^\w[^#\n]*[^#\s]", moved, text, flags=re.MULTILINE)


def _seen(stacks: Sequence[Mapping[str, str]]) -> dict[str, set[Version]]:
    seen = defaultdict(set)
    for name, version in (item for stack in stacks for item in stack.items()):
        seen[name].add(Version(Version(version).public))
    return seen


def _python(header: Header) -> dict[str, str]:
    found = re.search(r"Python (\d+\.\d+)", header.platform)
    return {"python": found[1]} if found else {}
