"""Whether two runs were made by the same code from the same question."""

import hashlib
import importlib.util
from collections.abc import Iterable
from pathlib import Path

from ..cases.case_files import CaseSource
from ..environment import Keras
from .run_folder import Header

_PACKAGE = Path(__file__).parent.parent
# The first two change no observation. A wheel holds the others inside the package and a checkout
# beside it, so they are hashed by themselves.
_LEFT_OUT = ("report", "cli", "layers", "ops", "training", "runners", "remedies")


def code_digest(sources: Iterable[CaseSource], keras: Keras) -> str:
    """A hash of the code that decides an observation and has no version number of its own."""
    runners = importlib.util.find_spec("conformance.runners")
    assert runners and runners.origin
    folders = [_PACKAGE, Path(runners.origin).parent, *(Path(s.folder) for s in sources)]
    if keras.folder and keras.is_checkout:  # It may be edited.
        folders.append(keras.folder / "keras")
    found = hashlib.blake2b(digest_size=8)
    for folder in folders:
        for file in sorted(folder.rglob("*.py")):
            name = file.relative_to(folder)
            if folder is not _PACKAGE or name.parts[0] not in _LEFT_OUT:
                found.update(name.as_posix().encode() + b"\0" + file.read_bytes())
    return found.hexdigest()


def difference(first: Header, second: Header, packages: Iterable[str] | None = None) -> str | None:
    """What keeps their observations from standing side by side. By default all packages count."""
    for name in sorted(first.versions | second.versions) if packages is None else packages:
        was, now = (h.versions.get(name, "not installed") for h in (first, second))
        if was != now:
            return f"{name} is {was} in one and {now} in the other"
    for name in ("seed", "device", "tier", "patterns", "layers"):
        if (was := getattr(first, name)) != (now := getattr(second, name)):
            return f"the {name} differs: {was} and {now}"
    if first.code != second.code:
        return "the code of this tool, of the cases or of the Keras checkout differs"
    return None
