"""The two ways in which the tool itself stops: the user's mistake, and ours."""

import contextlib
import difflib
import errno
import os
from collections.abc import Iterable, Iterator

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_STORAGE_FIXES = {
    **dict.fromkeys(NO_SPACE, "Free some space, or point --out or TMPDIR to another disk."),
    **dict.fromkeys((errno.EROFS, errno.EACCES), "Check its permissions, or use another place."),
    **dict.fromkeys((errno.ELOOP, errno.ENAMETOOLONG, errno.ENOTDIR), "Check the path."),
    errno.EIO: "Check the disk.",
}


class UsageError(ValueError):
    """Bad usage or input. The message names the cause and the fix. Exit code 2."""


class CannotInstall(UsageError):
    """A release does not exist for this Python, or does not fit the other packages."""


class ToolFault(Exception):
    """A fault in this tool, which must never be reported as one in Keras. Exit code 3."""


def storage_problem(
    error: BaseException, place: object = None, fix: str | None = None
) -> UsageError | None:
    """What to tell the user, if a disk or a path is behind `error` and the code is not."""
    if isinstance(error, UnicodeEncodeError) and _is_undecoded(error.object):
        return UsageError(
            f"The name {error.object!r} is not text in this locale's encoding. Set PYTHONUTF8=1,"
            " or rename it."
        )
    # Before Python 3.13, `Path.resolve` wraps the error for a symlink loop in a RuntimeError.
    inner = error.__context__ if isinstance(error, RuntimeError) else error.__cause__
    cause = error if isinstance(error, OSError) else inner
    if not isinstance(cause, OSError) or cause.errno not in _STORAGE_FIXES:
        return None
    if fix is None or cause.errno in NO_SPACE:
        fix = _STORAGE_FIXES[cause.errno]
    what = f"write to {place}" if place else f"use {cause.filename or 'the disk'}"
    return UsageError(f"Cannot {what}: {os.strerror(cause.errno)}. {fix}")


def _is_undecoded(name: str) -> bool:
    """Python uses these code points for the bytes of a path that it cannot decode."""
    return any("\udc80" <= character <= "\udcff" for character in name)


@contextlib.contextmanager
def storage_errors(place: object = None, fix: str | None = None) -> Iterator[None]:
    """Turns a full disk, a read-only folder and the like into a `UsageError`."""
    try:
        yield
    except (OSError, RuntimeError, UnicodeEncodeError) as error:
        if problem := storage_problem(error, place, fix):
            raise problem from None
        if place and isinstance(error, OSError):
            reason = f"Cannot write to {place}: {error.strerror or error}. {fix or ''}"
            raise UsageError(reason.strip()) from None
        raise


def suggest(given: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when they are few."""
    names = {name.lower(): name for name in sorted(choices)}
    nearest = difflib.get_close_matches(given.lower(), names, n=1)
    if nearest:
        return f" Did you mean '{names[nearest[0]]}'?"
    return f" Choose from: {', '.join(names.values())}." if 0 < len(names) <= 20 else ""
