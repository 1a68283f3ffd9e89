"""Which of the shards in a folder make up a night, and what is missing from it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from ..errors import UsageError
from ..records.run_folder import Store


def collect(folder: Path, backends: Sequence[str]) -> tuple[list[Store], list[str]]:
    """The runs under `folder` whose versions agree, and a sentence for each gap."""
    found, gaps = [], []
    for file in sorted(folder.rglob("run.json")):
        try:
            found.append(Store.open(file.parent))
        except UsageError:
            gaps.append(f"{file.parent.name} is damaged")
    there = {name for part in found for name in _backends(part)}
    gaps += [
        f"{name} is missing: no shard of it is there" for name in backends if name not in there
    ]
    families: dict[tuple[str, ...], list[Store]] = defaultdict(list)
    for part in found:
        families[tuple(sorted(part.header.runners))].append(part)
    # A backend that pins Keras lags behind a release, and must not take the others down with it.
    releases = Counter(map(_keras, found))
    keras = max(releases, key=lambda version: (releases[version], Version(version)), default="")
    parts = []
    for family in families.values():
        current = [part for part in family if _keras(part) == keras]
        if not current:
            gaps.append(
                f"{', '.join(_backends(family[0]))} is missing: it ran on Keras"
                f" {_keras(family[0])}, and the others on {keras}"
            )
            continue
        # A package may be released between two shards, or before one is run again.
        every = [part.header.versions for part in current]
        usual = max(every, key=every.count)
        for part in family:
            if reason := _other_version(part.header.versions, usual):
                gaps.append(f"{part.folder.name} is left out: it ran with {reason}")
            else:
                parts.append(part)
    return parts, gaps


def _keras(part: Store) -> str:
    return part.header.versions["keras"]


def _backends(part: Store) -> list[str]:
    return list(dict.fromkeys(runner.partition("/")[0] for runner in part.header.runners))


def _other_version(own: dict[str, str], usual: dict[str, str]) -> str | None:
    for name in own | usual:
        if (ours := own.get(name, "not installed")) != (theirs := usual.get(name, "not installed")):
            return f"{name} {ours}, and the others with {theirs}"
    return None
