"""A user's `--example`, kept as one `.npy` file for each array so that none is read whole."""

import shutil
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import NO_SPACE, UsageError, storage_errors, storage_problem, suggest
from ..records.error_text import headline
from . import input_files

_FIX = "write it with numpy.savez(FILE, input_name=array, ...)"
_COPY_BYTES = 2**20


@dataclass(frozen=True)
class Example:
    files: Mapping[str, str] = field(default_factory=dict)  # By the array's key.
    labels: str | None = None
    expected: tuple[str, ...] = ()  # The key of each recorded output, in flat order.
    min_agreement: float | None = None
    unusable: Mapping[str, str] = field(default_factory=dict)  # Why, by the array's key.

    def refuse_unusable(self, keys: Iterable[object]) -> None:
        for reason in (reason for key, reason in self.unusable.items() if key in list(keys)):
            raise UsageError(f"--example: {reason}.")

    def __bool__(self) -> bool:
        return bool(self.files)

    def array(self, key: str) -> np.ndarray:
        """The file is mapped anew each time, so that rows which were read leave the memory."""
        array: np.ndarray = np.load(self.files[key], mmap_mode="r", allow_pickle=False)
        return array

    @property
    def inputs(self) -> dict[str, np.ndarray]:
        answers = (self.labels, *self.expected)
        return {key: self.array(key) for key in self.files if key not in answers}

    def judged_by(
        self, labels: str | None, expected: Sequence[str], min_agreement: float | None
    ) -> "Example":
        if min_agreement is not None and not 0 <= min_agreement <= 1:
            raise UsageError(f"--min-agreement is a share from 0 to 1, not {min_agreement}.")
        self.refuse_unusable([labels, *expected])
        keys = [("--labels", labels), *(("--expected", key) for key in expected)]
        for flag, key in [*keys, ("--min-agreement", min_agreement)]:
            if key is not None and not self:
                raise UsageError(f"{flag} needs real data. Give --example FILE.npz too.")
            if isinstance(key, str) and key not in self.files:
                raise UsageError(
                    f"{flag} {key}: the example has the keys {', '.join(self.files)}."
                    f"{suggest(key, self.files)}"
                )
        found = replace(self, labels=labels, expected=tuple(expected), min_agreement=min_agreement)
        if self and not found.inputs:
            raise UsageError("--example holds only labels or outputs. Save the inputs in it too.")
        return found


def read_example(file: Path, gigabytes: float, folder: Path) -> Example:
    """An `.npz` file is unpacked into `folder`."""
    input_files.check_exists(file, "--example an .npz or .npy file")
    head = b"" if file.is_dir() else input_files.head(file)
    if not head.startswith((input_files.ZIP, np.lib.format.MAGIC_PREFIX)):
        raise UsageError(f"--example {file} is not an .npz or .npy file: {_FIX}.")
    if is_archive := head.startswith(input_files.ZIP):
        input_files.members(file, gigabytes)
    try:
        found = Example(_unpack(file, folder) if is_archive else {"arr_0": str(file.resolve())})
    except Exception as error:  # noqa: BLE001  (zipfile, zlib and NumPy's parser raise many kinds)
        if isinstance(error, OSError) and error.errno in NO_SPACE:
            raise storage_problem(error, folder) or error from None
        raise UsageError(
            f"--example {file} cannot be read ({headline(str(error))}): {_FIX}."
        ) from None
    return _with_usable_arrays(found.files, f"--example {file}")


def _with_usable_arrays(files: Mapping[str, str], name: str) -> Example:
    """An array that no model takes is set aside. It matters only if its key is asked for."""
    whole, unusable = Example(files), {}
    for key in files:
        try:
            array = whole.array(key)
        except Exception as error:  # noqa: BLE001  (NumPy's parser raises many kinds)
            unusable[key] = f"'{key}' cannot be read ({headline(str(error))})"
            continue
        if array.dtype.kind in "mMOV":
            unusable[key] = (
                f"'{key}' holds {array.dtype}, which no model takes. Give numbers or text"
            )
        elif not array.size:
            unusable[key] = f"'{key}' is empty. Give at least one row"
    if len(unusable) == len(files):
        raise UsageError(f"{name}: {next(iter(unusable.values()), 'it holds no array')}; {_FIX}.")
    usable = {key: file for key, file in files.items() if key not in unusable}
    return Example(usable, unusable=unusable)


def _unpack(file: Path, folder: Path) -> dict[str, str]:
    files = {}
    with zipfile.ZipFile(file) as archive:
        for index, member in enumerate(archive.namelist()):
            target = folder / f"example-{index}.npy"
            with archive.open(member) as packed, target.open("wb") as plain:
                shutil.copyfileobj(packed, plain, _COPY_BYTES)
            files[member.removesuffix(".npy")] = str(target)
    return files


def from_arrays(given: Any, folder: Path) -> Example:
    """One array or tensor, a list of them, or a dict."""
    if not isinstance(given, Mapping):
        several = given if isinstance(given, list | tuple) else [given]
        given = {f"arr_{index}": values for index, values in enumerate(several)}
    arrays = {str(key): _plain(values) for key, values in given.items()}
    files = {key: str(folder / f"example-{index}.npy") for index, key in enumerate(arrays)}
    with storage_errors(folder):
        for key, array in arrays.items():
            np.save(files[key], array if array.dtype != object else np.zeros(1, "V1"))
    return _with_usable_arrays(files, "--example") if files else Example()


def _plain(values: Any) -> np.ndarray:
    array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if array.dtype == object and all(isinstance(each, str | bytes) for each in array.flat):
        texts = [each.decode() if isinstance(each, bytes) else each for each in array.flat]
        return np.array(texts, str).reshape(array.shape)
    return array.astype("float32") if array.dtype.name == "bfloat16" else array
