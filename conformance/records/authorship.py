"""Which files in an output folder this tool wrote, and which it may therefore remove.

A run's own files change while it runs, and are known by their names beside a `run.json` of ours.
Any other file is listed with its hash in a manifest, so one that was edited is the user's.
"""

import contextlib
import functools
import hashlib
import re
from pathlib import Path
from typing import Any

import msgspec

TOOL = "keras-conformance"
MANIFEST = ".keras-conformance.json"

_OF_A_RUN = re.compile(
    r"run\.(json|partial)|results\.(jsonl|partial)|observations\.sqlite(-journal)?"
    r"|logs/[^/]+/[^/]+-[0-9a-f]{8}\.log"
)


def read_object(file: Path) -> dict[str, Any]:
    """The JSON object in a file, or an empty one if there is none."""
    with contextlib.suppress(OSError, ValueError):
        if file.is_file() and isinstance(found := msgspec.json.decode(file.read_bytes()), dict):
            return found
    return {}


def is_run(folder: Path) -> bool:
    return read_object(folder / "run.json").get("tool") == TOOL


class Authorship:
    """Answers for the files under `root`. It reads each manifest and each `run.json` once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._read = functools.cache(read_object)

    def is_ours(self, file: Path) -> bool:
        if any(folder.is_symlink() for folder, _ in self._places(file)[:-1]):
            return False
        if file.name == MANIFEST:
            return self._read(file).get("tool") == TOOL
        if self._is_of_a_run(file):
            return True
        if not (file.is_symlink() or file.is_file()):
            return False
        hashes = [self.listed(folder).get(name) for folder, name in self._places(file)]
        return any(hashes) and hash_of(file) in hashes

    def listed(self, folder: Path) -> dict[str, str]:
        """The hash of each file in a folder's manifest."""
        files = self._read(folder / MANIFEST).get("files")
        return files if isinstance(files, dict) else {}

    def write_manifest(self, files: list[Path], kept: dict[str, str]) -> bool:
        """Lists `files`, which are new, and `kept`. Returns whether there was anything to list."""
        listed = kept | {
            file.relative_to(self._root).as_posix(): hash_of(file)
            for file in files
            if file.name != MANIFEST and not self._is_of_a_run(file)
        }
        if listed:
            text = msgspec.json.encode({"tool": TOOL, "files": dict(sorted(listed.items()))})
            (self._root / MANIFEST).write_bytes(msgspec.json.format(text) + b"\n")
        return bool(listed)

    def _places(self, file: Path) -> list[tuple[Path, str]]:
        """Each folder from the file's own up to the root, with the file's name from there."""
        folders = file.parents[: len(file.relative_to(self._root).parts)]
        return [(folder, file.relative_to(folder).as_posix()) for folder in folders]

    def _runs(self, file: Path) -> list[tuple[Path, str]]:
        places = self._places(file)
        return [(f, name) for f, name in places if self._read(f / "run.json").get("tool") == TOOL]

    def _is_of_a_run(self, file: Path) -> bool:
        return not file.is_dir() and any(_OF_A_RUN.fullmatch(name) for _, name in self._runs(file))


def hash_of(file: Path) -> str:
    if file.is_symlink():
        return hashlib.sha256(bytes(file.readlink())).hexdigest()
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
