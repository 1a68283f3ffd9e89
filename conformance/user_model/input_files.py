"""Looks at the user's files before any framework is started, so that bad input fails at once."""

import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import UsageError
from ..paths import all_paths, path_named
from ..records.error_text import headline
from .profile import Source

_HDF5, _ZIP = b"\x89HDF\r\n\x1a\n", b"PK"
_KINDS = "a .keras or .h5 file, or file.py:function"
_WEIGHTS_ONLY = "holds weights and no model. Save the whole model with model.save('model.keras')"


def find_source(text: str, imports: Sequence[str], unsafe: bool, gigabytes: float) -> Source:
    name, colon, function = text.rpartition(":")
    is_function = bool(colon) and name.lower().endswith(".py") and not Path(text).exists()
    file = Path(name if is_function else text).expanduser()
    _check_exists(file, _KINDS)
    if file.is_dir():
        if (file / "saved_model.pb").exists():
            raise UsageError(
                f"{file} is a SavedModel, which Keras 3 cannot load as a model. Give the .keras"
                f" file, and check this folder against it with --artifact {file}"
            )
        # `model.save(folder, zipped=False)` writes the members of an archive as files.
        if is_function or not (file / "config.json").is_file():
            raise UsageError(f"{file} is a folder with no Keras model in it. Give {_KINDS}.")
    elif not is_function:
        _check_saved_model(file, gigabytes)
    modules = find_imports(imports)
    folders = (str(Path.cwd()), str(file.resolve().parent))
    # A model's folder may hold anything, so it is searched only when the model is itself code.
    search = folders if is_function else folders[:1] if imports else ()
    return Source(str(file.resolve()), function if is_function else None, modules, search, unsafe)


def find_imports(imports: Sequence[str]) -> tuple[str, ...]:
    modules = [str(Path(m).resolve()) if m.lower().endswith(".py") else m for m in imports]
    for module in (module for module in modules if module.lower().endswith(".py")):
        _check_exists(Path(module), "--import a module's name or its .py file")
    return tuple(modules)


def _check_exists(file: Path, wanted: str) -> None:
    if not file.exists():
        raise UsageError(f"There is no file {file}. Give {wanted}.")
    try:
        empty = file.is_file() and not _head(file)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    if empty:
        raise UsageError(f"{file} is empty. Save or copy it again.")


def _head(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(len(_HDF5))


def _check_saved_model(file: Path, gigabytes: float) -> None:
    suffix, head = file.suffix.lower(), _head(file)
    if suffix == ".py":
        raise UsageError(f"Name the function that returns the model: {file}:FUNCTION")
    if suffix and suffix in _formats():
        raise UsageError(f"{file} is an export. Give the .keras file, and add --artifact {file}")
    if head == _HDF5:
        import h5py

        try:
            with h5py.File(file) as opened:
                has_model = "model_config" in opened.attrs
        except OSError:
            raise UsageError(f"{file} is damaged or cut short. Save or copy it again.") from None
        if not has_model:
            raise UsageError(f"{file} {_WEIGHTS_ONLY}, or give file.py:function.")
    elif head.startswith(_ZIP):
        if "config.json" not in _members(file, gigabytes):
            raise UsageError(
                f"{file} has no config.json, so it is not a Keras model. Give {_KINDS}."
            )
    else:
        raise UsageError(f"{file} is neither a Keras archive nor an HDF5 file. Give {_KINDS}.")


def _members(file: Path, gigabytes: float) -> list[str]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, OSError, NotImplementedError, ValueError):
        raise UsageError(f"{file} is damaged or cut short. Save or copy it again.") from None
    if (unpacked := sum(member.file_size for member in members) / 2**30) > gigabytes / 2:
        raise UsageError(
            f"{file} unpacks to {unpacked:.3g} GB, and the limit is {gigabytes / 2:g} GB, half of"
            " --memory. If you trust the file, raise --memory."
        )
    return [member.filename for member in members]


def loadable(source: Source, folder: Path) -> str:
    """A name under which Keras loads the file: a link, if its extension is not the right one."""
    if (file := Path(source.file)).is_dir():
        return source.file
    suffix = ".h5" if _head(file) == _HDF5 else ".keras"
    if source.function or (file.suffix == suffix and not file.name.endswith(".weights.h5")):
        return source.file
    (link := folder / f"model{suffix}").symlink_to(file)
    return str(link)


def read_example(file: Path, gigabytes: float) -> dict[str, np.ndarray]:
    fix = "write it with numpy.savez(FILE, input_name=array, ...)"
    _check_exists(file, "--example an .npz file")
    if file.is_dir() or not _head(file).startswith(_ZIP):
        raise UsageError(f"--example {file} is not an .npz file: {fix}.")
    _members(file, gigabytes)
    try:
        with np.load(file, allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in archive.files}
    except Exception as error:  # noqa: BLE001  (zipfile, zlib and NumPy's parser raise many kinds)
        raise UsageError(
            f"--example {file} cannot be read ({headline(str(error))}): {fix}."
        ) from None
    if not arrays or not all(isinstance(a, np.ndarray) and a.size for a in arrays.values()):
        raise UsageError(f"--example {file} holds no array, or an empty one: {fix}.")
    return arrays


def _formats() -> dict[str, str]:
    """The path that reads each extension of an export. A SavedModel is a folder, and has none."""
    exports = [path for path in all_paths().values() if path.shipped and not path.is_keras]
    return {Path(path.file).suffix: path.name for path in reversed(exports) if path.file}


def artifact_path(file: Path) -> str:
    _check_exists(file, "--artifact the file that you exported")
    if (file / "saved_model.pb").exists():
        return _formats()[""]
    if file.is_dir() or not file.suffix or file.suffix.lower() not in _formats():
        kinds = ", ".join(filter(None, _formats()))
        raise UsageError(f"--artifact {file}: give a SavedModel folder, or a file: {kinds}.")
    return _formats()[file.suffix.lower()]


def stage_artifact(file: Path, folder: Path) -> None:
    """Copies the user's export into `folder`, under the file names that its runner expects."""
    name = artifact_path(file)
    target = folder / path_named(name).file
    folder.mkdir(parents=True)
    if file.is_dir():
        shutil.copytree(file, target)
        return
    shutil.copyfile(file, target)
    if target.suffix == ".xml":
        weights = next((b for s in (".bin", ".BIN") if (b := file.with_suffix(s)).exists()), None)
        if weights is None:
            raise UsageError(f"--artifact {file}: put its weights, {file.stem}.bin, beside it.")
        shutil.copyfile(weights, target.with_suffix(".bin"))
    for data in (file.with_name(file.name + end) for end in (".data", "_data")):
        if data.is_file():  # An ONNX file's external weights.
            shutil.copyfile(data, folder / data.name)
