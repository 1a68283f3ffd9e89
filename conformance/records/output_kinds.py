"""What each command writes into its output folder."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass, replace

from .authorship import MANIFEST


@dataclass(frozen=True)
class OutputKind:
    """The patterns are those of `Path.glob`, from the output folder."""

    writes: tuple[str, ...]  # A user's file that matches one of these stops the command.
    clears: tuple[str, ...] = ()  # An earlier output's files here go too, and a user's stay.
    # With a `name`, the folder must be empty or hold a `marker` of ours.
    name: str = ""
    marker: str = ""


def _under(folder: str, patterns: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{folder}/{pattern}" for pattern in patterns)


_RUN_FILES = (
    *("run.json", "run.partial", "results.jsonl", "results.partial"),
    *("observations.sqlite", "observations.sqlite-journal", f"logs/*/*-{'[0-9a-f]' * 8}.log"),
)
_PROFILE_FILES = (
    *("study.json", "example.npz", "weights.npz", "model.keras", "model.h5", "classes.pickle"),
    *("parts/parts.json", "parts/tensor-*.npz", "parts/weights-*.npz"),
    *("artifact/model.*", "artifact/saved/**/*"),
)

RUN = OutputKind(
    (*_RUN_FILES, "neighbours.jsonl", "new_code/*.py"),
    ("model/**/*", "artifacts/**/*", "check.html"),
    "a run folder",
    "run.json",
)
CHECK = replace(RUN, writes=(*_RUN_FILES, "check.html", *_under("model", _PROFILE_FILES)))
SITE = OutputKind(("index.html", "summary.md", "junit.xml"))
REPRO = OutputKind(("repro.py", "repro_test.py", "issue.md"))
EXPLORED = OutputKind((), name="empty")
NIGHT = OutputKind(
    (
        "night.json",
        *_under("run", _RUN_FILES),
        *_under("before", _RUN_FILES),
        *_under("shards/*-[0-9]*", _RUN_FILES),
        *_under("site", (*SITE.writes, MANIFEST)),
    ),
    # Each repro is an output of its own, which looks at its folder when its turn comes.
    ("before/**/*", *_under("repros/*", (*REPRO.writes, MANIFEST))),
    "a night's folder",
    "night.json",
)


def check_that_keeps(folders: Iterable[str]) -> OutputKind:
    """`check --keep`, which puts each runner's artifact in one of these folders."""
    return replace(CHECK, writes=(*CHECK.writes, *(f"{glob.escape(f)}/**/*" for f in folders)))


def scripts(names: Iterable[str]) -> OutputKind:
    """`known verify`, which keeps a script and its output for each ledger entry."""
    return OutputKind(tuple(glob.escape(name) + end for name in names for end in (".py", ".log")))
