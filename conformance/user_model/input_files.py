"""Looks at the user's files before any framework is started, so that bad input fails at once."""

import contextlib
import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import UsageError
from ..paths import all_paths, path_named
from .profile import Source

_HDF5, ZIP = b"\x89HDF\r\n\x1a\n", b"PK"
_KINDS = "a .keras or .h5 file, or file.py:function"
_WEIGHTS_ONLY = "holds weights and no model. Save the whole model with model.save('model.keras')"


def find_source(text: str, imports: Sequence[str], unsafe: bool, gigabytes: float) -> Source:
    name, colon, function = text.rpartition(":")
    is_function = bool(colon) and name.lower().endswith(".py") and not Path(text).exists()
    file = Path(name if is_function else text).expanduser()
    check_exists(file, _KINDS)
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
    source = Source(str(file.resolve()), function if is_function else None, modules, search, unsafe)
    if is_function:
        return replace(source, keras_home=os.environ.get("KERAS_HOME", str(Path.home() / ".keras")))
    return replace(source, written_by=_written_by(file))


def _written_by(file: Path) -> str:
    """The version of Keras that a model's file names, if it names one."""
    if file.is_file() and head(file) == _HDF5:
        import h5py

        with h5py.File(file) as opened:
            version = opened.attrs.get("keras_version", "")
        return version.decode() if isinstance(version, bytes) else str(version)
    with contextlib.suppress(
        OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error
    ):
        folder = file if file.is_dir() else zipfile.Path(file)
        return str(json.loads((folder / "metadata.json").read_bytes())["keras_version"])
    return ""


def find_imports(imports: Sequence[str]) -> tuple[str, ...]:
    modules = [str(Path(m).resolve()) if m.lower().endswith(".py") else m for m in imports]
    for module in (module for module in modules if module.lower().endswith(".py")):
        check_exists(Path(module), "--import a module's name or its .py file")
    return tuple(modules)


def check_exists(file: Path, wanted: str) -> None:
    if not file.exists():
        raise UsageError(f"There is no file {file}. Give {wanted}.")
    try:
        empty = file.is_file() and not head(file)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    if empty:
        raise UsageError(f"{file} is empty. Save or copy it again.")


def head(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(len(_HDF5))


def _check_saved_model(file: Path, gigabytes: float) -> None:
    suffix, start = file.suffix.lower(), head(file)
    if suffix == ".py":
        raise UsageError(f"Name the function that returns the model: {file}:FUNCTION")
    if suffix and suffix in _formats():
        raise UsageError(f"{file} is an export. Give the .keras file, and add --artifact {file}")
    if start == _HDF5:
        import h5py

        try:
            with h5py.File(file) as opened:
                has_model = "model_config" in opened.attrs
        except OSError:
            raise UsageError(f"{file} is damaged or cut short. Save or copy it again.") from None
        if not has_model:
            raise UsageError(f"{file} {_WEIGHTS_ONLY}, or give file.py:function.")
    elif start.startswith(ZIP):
        if "config.json" not in members(file, gigabytes):
            raise UsageError(
                f"{file} has no config.json, so it is not a Keras model. Give {_KINDS}."
            )
    else:
        raise UsageError(f"{file} is neither a Keras archive nor an HDF5 file. Give {_KINDS}.")


def members(file: Path, gigabytes: float) -> list[str]:
    try:
        with zipfile.ZipFile(file) as archive:
            found = archive.infolist()
    except (zipfile.BadZipFile, OSError, NotImplementedError, ValueError):
        raise UsageError(f"{file} is damaged or cut short. Save or copy it again.") from None
    if (unpacked := sum(member.file_size for member in found) / 2**30) > gigabytes / 2:
        raise UsageError(
            f"{file} unpacks to {unpacked:.3g} GB, and the limit is {gigabytes / 2:g} GB, half of"
            " --memory. If you trust the file, raise --memory."
        )
    return [member.filename for member in found]


def loadable(source: Source, folder: Path) -> str:
    """A name under which Keras loads the file: a link, if its extension is not the right one."""
    if (file := Path(source.file)).is_dir():
        return source.file
    suffix = ".h5" if head(file) == _HDF5 else ".keras"
    if source.function or (file.suffix == suffix and not file.name.endswith(".weights.h5")):
        return source.file
    (link := folder / f"model{suffix}").symlink_to(file)
    return str(link)


def _formats() -> dict[str, str]:
    """The path that reads each extension of an export. A SavedModel is a folder, and has none."""
    exports = [path for path in all_paths().values() if path.shipped and not path.is_keras]
    return {Path(path.file).suffix: path.name for path in reversed(exports) if path.file}


def artifact_path(file: Path) -> str:
    check_exists(file, "--artifact the file that you exported")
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
