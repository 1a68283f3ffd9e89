"""The one way in which a command writes to a folder that the user has named."""

import contextlib
import glob
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import UsageError, storage_errors
from ..scratch import Scratch, is_scratch
from .authorship import MANIFEST, Authorship
from .folder_lock import Claim
from .output_kinds import OutputKind

# These prove who wrote the files beside them, so they are the last to go and the first to come.
_PROOFS = ("run.json", MANIFEST)
_FIX = "Change --out."


class OutputFolder:
    """Making one changes nothing on disk. It raises if the output could not be written, or only
    at the cost of a user's file or of one of the command's `inputs`."""

    def __init__(self, folder: Path, kind: OutputKind, inputs: Iterable[Path | str] = ()) -> None:
        self.folder, self._kind, self._inputs = folder, kind, list(map(Path, inputs))
        with storage_errors(folder, _FIX):
            self._root = folder.resolve()
            self.replaces_earlier = bool(self._earlier_files())

    @contextlib.contextmanager
    def replacing(self, *, keep_lock: contextlib.ExitStack | None = None) -> Iterator[Path]:
        """Yields an empty folder. If the block ends well, its files replace the earlier output.

        The folder is locked until the block ends, or else until `keep_lock` closes.
        """
        with contextlib.ExitStack() as stack:
            with storage_errors(self.folder, _FIX):
                missing = [f for f in (self._root, *self._root.parents) if not f.exists()]
                self._root.mkdir(parents=True, exist_ok=True)
            (keep_lock or stack).callback(Claim(self.folder).release)
            with contextlib.ExitStack() as on_failure:
                on_failure.callback(_remove_if_empty, missing)
                # On the same file system, so that the swap only renames.
                with Scratch(self._root) as aside:
                    yield aside.path
                    with storage_errors(self.folder, _FIX):
                        self._swap(aside.path)
                on_failure.pop_all()

    def _earlier_files(self) -> list[Path]:
        root, kind, authorship = self._root, self._kind, Authorship(self._root)
        nearest = next(folder for folder in (root, *root.parents) if folder.exists())
        if not nearest.is_dir():
            raise UsageError(f"{nearest} is a file. Give --out a folder.")
        self._check_writable(nearest)
        if nearest != root:
            return []
        is_marked = kind.marker and authorship.is_ours(root / kind.marker)
        if kind.name and not is_marked and not all(map(is_scratch, root.iterdir())):
            raise UsageError(
                f"{self.folder} exists and is not {kind.name}. Give --out a new folder."
            )
        for pattern in kind.writes:
            fixed = itertools.takewhile(lambda p: not glob.has_magic(p), pattern.split("/")[:-1])
            self._check_folders(root.joinpath(*fixed))
        ours = set()
        for pattern in (*kind.writes, MANIFEST, *kind.clears):
            for file in _matches(root, pattern):
                if file in ours or authorship.is_ours(file):
                    ours.add(file)
                elif pattern not in kind.clears:
                    raise self._clash(file)
        ours.discard(root / MANIFEST)
        for folder in {file.parent for file in ours}:
            self._check_writable(folder)
        for given in self._inputs:
            place = given.resolve()
            if place.is_relative_to(root) and any(file.is_relative_to(place) for file in ours):
                raise UsageError(f"{given} lies in {self.folder}, which would be replaced. {_FIX}")
        return sorted(ours, key=lambda file: (file.name in _PROOFS, file))

    def _swap(self, aside: Path) -> None:
        """All that can be refused, and all that needs space, comes before the first removal."""
        root, earlier = self._root, self._earlier_files()
        gone, new = set(earlier), _matches(aside, "**/*")
        for target in (root / file.relative_to(aside) for file in new):
            self._check_folders(target.parent)
            if os.path.lexists(target) and target not in gone:
                raise self._clash(target)
        kept = {
            name: digest
            for name, digest in Authorship(root).listed(root).items()
            if root / name not in gone and os.path.lexists(root / name)
        }
        has_manifest = Authorship(aside).write_manifest(new, kept)
        for file in earlier:
            file.unlink()
        _remove_if_empty({root / f for file in earlier for f in _parents(file, root)})
        if has_manifest:
            (aside / MANIFEST).replace(root / MANIFEST)
        else:
            (root / MANIFEST).unlink(missing_ok=True)
        # A SavedModel has an empty folder.
        for folder in (f for f in aside.rglob("*") if f.is_dir() and not f.is_symlink()):
            (root / folder.relative_to(aside)).mkdir(parents=True, exist_ok=True)
        for file in sorted(new, key=lambda file: file.name not in _PROOFS):
            file.replace(root / file.relative_to(aside))

    def _check_folders(self, folder: Path) -> None:
        """No file or link may stand where the output needs a folder."""
        for each in (self._root / name for name in _parents(folder / "file", self._root)):
            if each.is_symlink() or (each.exists() and not each.is_dir()):
                raise self._clash(each)

    def _check_writable(self, folder: Path) -> None:
        if not os.access(folder, os.W_OK | os.X_OK):
            raise UsageError(f"Cannot write to {self.folder}: {folder} is read-only. {_FIX}")

    def _clash(self, file: Path) -> UsageError:
        return UsageError(
            f"{self.folder / file.relative_to(self._root)} would be replaced, and keras-conformance"
            " did not write it, or it was edited since. Move it, or change --out."
        )


def _matches(root: Path, pattern: str) -> list[Path]:
    """With `**`, only files and links. Otherwise folders too, which would be in the way."""
    found = root.glob(pattern) if glob.has_magic(pattern) else [root / pattern]
    return [
        file
        for file in found
        if file.is_symlink() or (file.exists() and not ("**" in pattern and file.is_dir()))
    ]


def _parents(file: Path, root: Path) -> tuple[Path, ...]:
    """The folders between the two, named from `root`."""
    return tuple(file.relative_to(root).parents)[:-1]


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()
