"""The two ways in which the tool itself stops: the user's mistake, and ours."""

import difflib
from collections.abc import Iterable


class UsageError(ValueError):
    """Bad usage or input. The message names the cause and the fix. Exit code 2."""


class ToolFault(Exception):
    """A fault in this tool, which must never be reported as one in Keras. Exit code 3."""


def suggest(given: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when they are few."""
    names = {name.lower(): name for name in sorted(choices)}
    nearest = difflib.get_close_matches(given.lower(), names, n=1)
    if nearest:
        return f" Did you mean '{names[nearest[0]]}'?"
    return f" Choose from: {', '.join(names.values())}." if 0 < len(names) <= 20 else ""
