"""The file that `export` writes, and the record beside it."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ...errors import UsageError, storage_errors
from ...paths import path_named
from ...records.run_folder import TOOL
from ...scratch import Scratch

_SAVED_MODEL = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


class Destination:
    """It refuses a place that cannot be used before any work is done."""

    def __init__(self, file: Path, format: str, inputs: Iterable[Path]) -> None:
        self.file = file
        suffix = Path(path_named(format).file).suffix
        if suffix and file.suffix != suffix:
            raise UsageError(f"--out {file}: a file in the format {format} must end in {suffix}.")
        with storage_errors(file):
            self._target = file.resolve()
            self._record = self._target.with_name(f"{self._target.name}.json")
            self._check(is_folder=not suffix, inputs=inputs)

    def _check(self, is_folder: bool, inputs: Iterable[Path]) -> None:
        file, target = self.file, self._target
        if not target.parent.is_dir():
            raise UsageError(f"--out {file}: there is no folder {file.parent}. Make it first.")
        for given in (each for each in inputs if each.resolve().is_relative_to(target)):
            raise UsageError(f"--out {file} would replace {given}. Choose another name.")
        if target.exists() and target.is_dir() != is_folder:
            kind = "folder" if target.is_dir() else "file"
            raise UsageError(f"--out {file} is a {kind}, and this format is not. Change the name.")
        if target.is_dir() and (others := sorted(set(os.listdir(target)) - _SAVED_MODEL)):
            raise UsageError(f"--out {file} holds {others[0]}, which would be lost. Move it.")
        if target.suffix == ".xml" and target.with_suffix(".bin").exists() and not target.exists():
            raise UsageError(
                f"{file.with_suffix('.bin')} belongs to no model, and would be lost. Move it."
            )
        if self._record.exists() and not _is_ours(self._record):
            raise UsageError(
                f"{file}.json is not a record of `export`, and would be lost. Move it."
            )
        Scratch(target.parent).close()  # Raises for a folder that is read-only.

    def write(self, artifact: Path, record: bytes) -> None:
        """All is first copied to the destination's disk, so that only renames remain."""
        # OpenVINO keeps its weights in a second file, which it finds by the name of the first.
        parts = sorted(artifact.parent.glob(f"{artifact.stem}*"))
        with storage_errors(self.file), Scratch(self._target.parent) as aside:
            moves = {
                Path(shutil.move(part, aside.path)): self._target.with_suffix(part.suffix)
                if part != artifact
                else self._target
                for part in parts
            }
            (aside.path / "record").write_bytes(record)
            self._record.unlink(missing_ok=True)  # It must never speak for another file.
            if self._target.is_dir():
                self._target.rename(aside.path / "replaced")
            for source, target in (*moves.items(), (aside.path / "record", self._record)):
                source.replace(target)


def _is_ours(record: Path) -> bool:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        found = msgspec.json.decode(record.read_bytes())
        return isinstance(found, dict) and found.get("tool") == TOOL
    return False
