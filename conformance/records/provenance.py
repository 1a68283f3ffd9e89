"""Whether two runs were made by the same code from the same question."""

import hashlib
import importlib.util
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..cases.case_files import CaseSource
from ..environment import Keras
from .run_folder import Header

ENGINE = "engine"
_PACKAGE = Path(__file__).parent.parent
# The first two change no observation. A wheel holds the others inside the package and a checkout
# beside it, so they are hashed by themselves.
_LEFT_OUT = ("report", "cli", "layers", "ops", "training", "runners", "remedies")


def code_digest(sources: Iterable[CaseSource], keras: Keras) -> str:
    """A hash of the code that decides an observation and has no version number of its own."""
    return digest_of(code_parts(sources, keras))


def digest_of(parts: Mapping[str, str]) -> str:
    return _digest(f"{name} {part}".encode() for name, part in parts.items())


def code_parts(sources: Iterable[CaseSource], keras: Keras) -> dict[str, str]:
    """A hash of each file in the case folders, and one under `ENGINE` of all other code."""
    runners = importlib.util.find_spec("conformance.runners")
    assert runners and runners.origin
    folders = [_PACKAGE, Path(runners.origin).parent]
    if keras.folder and keras.is_checkout:  # It may be edited.
        folders.append(keras.folder / "keras")
    engine = _digest(
        name.as_posix().encode() + b"\0" + (folder / name).read_bytes()
        for folder in folders
        for name in sorted(file.relative_to(folder) for file in folder.rglob("*.py"))
        if folder is not _PACKAGE or name.parts[0] not in _LEFT_OUT
    )
    of_cases = {
        f"{index}/{file.relative_to(source.folder).as_posix()}": _digest([file.read_bytes()])
        for index, source in enumerate(sources)
        for file in sorted(Path(source.folder).rglob("*.py"))
    }
    return {ENGINE: engine} | of_cases


def edited_files(then: Header, now: Header, sources: Sequence[CaseSource]) -> set[Path]:
    """The files of the case folders that differ, provided that nothing else does."""
    if then.code_parts.get(ENGINE) != now.code_parts[ENGINE]:
        return set()
    if (then.case_folders, then.added_folders) != (now.case_folders, now.added_folders):
        return set()
    names = {name.partition("/") for name, _ in then.code_parts.items() ^ now.code_parts.items()}
    if any(int(index) >= len(sources) for index, _, _ in names):
        return set()
    return {Path(sources[int(index)].folder, name) for index, _, name in names}


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.blake2b(b"".join(contents), digest_size=8).hexdigest()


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
