"""The file that `export` writes, and the record beside it."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ...errors import UsageError, storage_errors
from ...paths import path_named
from ...records.authorship import TOOL, hash_of, read_object
from ...scratch import Scratch

# The second file of a format, by the suffix of the first. Its name follows from the first's.
_WEIGHTS = {".xml": "{stem}.bin", ".onnx": "{name}.data"}


class Destination:
    """It refuses a place that cannot be used before any work is done, and looks again after."""

    def __init__(self, file: Path, format: str, inputs: Iterable[Path]) -> None:
        suffix = Path(path_named(format).file).suffix
        if suffix and file.suffix != suffix:
            raise UsageError(f"--out {file}: a file in the format {format} must end in {suffix}.")
        self.file, self._is_folder, self._inputs = file, not suffix, list(inputs)
        with storage_errors(file):
            self._target = Path(os.path.abspath(file))
            self._record = self._target.with_name(f"{self._target.name}.json")
            self._check()
            Scratch(self._target.parent).close()  # Raises for a folder that is read-only.

    @property
    def weights_file(self) -> str:
        return _weights(self._target).name

    def _check(self) -> None:
        file, target = self.file, self._target
        if not target.parent.is_dir():
            raise UsageError(f"--out {file}: there is no folder {file.parent}. Make it first.")
        for given in (
            each for each in self._inputs if each.resolve().is_relative_to(target.resolve())
        ):
            raise UsageError(f"--out {file} would replace {given}. Choose another name.")
        if target.is_symlink():
            raise UsageError(f"--out {file} is a link to {target.readlink()}. Choose another name.")
        if target.exists() and target.is_dir() != self._is_folder:
            kind = "folder" if target.is_dir() else "file"
            raise UsageError(f"--out {file} is a {kind}, and this format is not. Change the name.")
        record = read_object(self._record)
        if os.path.lexists(self._record) and (
            self._record.is_symlink() or record.get("tool") != TOOL
        ):
            raise UsageError(
                f"{file}.json is not a record of `export`, and would be lost. Move it."
            )
        for name, each in _files(target).items():
            if not self._is_earlier_export(record, name, each):
                raise UsageError(
                    f"{file.with_name(name.partition('/')[0]) / name.partition('/')[2]} would be"
                    " lost: `export` did not write it, or it was changed since. Move it, or change"
                    " --out."
                )
            if not each.stat().st_mode & 0o200:
                raise UsageError(f"{each} is read-only. Move it, or change --out.")

    def _is_earlier_export(self, record: dict[str, object], name: str, file: Path) -> bool:
        if file.is_symlink() or not record:
            return False
        if isinstance(hashes := record.get("files"), dict):
            return hashes.get(name) == hash_of(file)
        # A record from release 0.1.0 has no hashes. It was written after the files that it is of.
        return "/assets/" not in name and file.stat().st_mtime <= self._record.stat().st_mtime

    def hashes(self, artifact: Path) -> dict[str, str]:
        """Of the artifact's files, under the names that they are to get."""
        return {
            (target / each.relative_to(part)).relative_to(target.parent).as_posix(): hash_of(each)
            for part, target in self._parts(artifact).items()
            for each in (part, *part.rglob("*"))
            if each.is_file()
        }

    def _parts(self, artifact: Path) -> dict[Path, Path]:
        """Where each goes. An ONNX file names its external data, so that is named already."""
        weights = (_weights(artifact), artifact.with_name(self.weights_file))
        parts = dict.fromkeys(weights, _weights(self._target)) | {artifact: self._target}
        return {part: target for part, target in parts.items() if part.exists()}

    def write(self, artifact: Path, record: bytes) -> None:
        """All is first copied to the destination's disk, so that only renames remain."""
        with storage_errors(self.file), Scratch(self._target.parent) as aside:
            moves = {Path(shutil.move(a, aside.path)): b for a, b in self._parts(artifact).items()}
            (aside.path / "record").write_bytes(record)
            self._check()
            self._record.unlink(missing_ok=True)  # It must never speak for another file.
            if self._target.is_dir():
                self._target.rename(aside.path / "replaced")
            for source, target in (*moves.items(), (aside.path / "record", self._record)):
                source.replace(target)
            if _weights(self._target) not in (*moves.values(), self._target):
                _weights(self._target).unlink(missing_ok=True)


def _weights(file: Path) -> Path:
    """The file itself, in a format that has no second one."""
    return file.with_name(
        _WEIGHTS.get(file.suffix, "{name}").format(stem=file.stem, name=file.name)
    )


def _files(export: Path) -> dict[str, Path]:
    """All that belongs to an export of this name, by its path from the export's folder."""
    found = [export, _weights(export), *(export.rglob("*") if export.is_dir() else ())]
    return {
        each.relative_to(export.parent).as_posix(): each
        for each in found
        if each.is_symlink() or each.is_file()
    }
