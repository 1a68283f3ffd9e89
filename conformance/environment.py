"""What is installed, which releases are under test, and the workers' environment variables."""

import contextlib
import csv
import functools
import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from packaging.version import InvalidVersion, Version

from .baseline import PINNED_KERAS
from .errors import CannotInstall, UsageError, storage_errors, suggest
from .scratch import Scratch, clear_abandoned

# For each backend, the module that it needs.
BACKENDS = {
    "numpy": "jax",
    "jax": "jax",
    "tensorflow": "tensorflow",
    "torch": "torch",
    "openvino": "keras_openvino",
}
_KERAS_BUILDS = ("keras", "keras-nightly")
_WANTED_VERSION, _WANTED_FOLDER = "CONFORMANCE_KERAS_VERSION", "CONFORMANCE_KERAS_FOLDER"
_CACHE_FIX = "Set KERAS_CONFORMANCE_CACHE to a folder that you can write to."

GPU_BACKENDS = ("jax", "tensorflow", "torch")
INFERENCE_BACKENDS = ("openvino",)  # Keras documents that they offer no training.
_ON_CPU = {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu", "KERAS_TORCH_DEVICE": "cpu"}
_ON_GPU = {
    # Each backend takes the GPU if it sees one. One that is only a witness may have none.
    "JAX_PLATFORMS": "",
    # TF32 has ten bits of mantissa, and would fail every float32 comparison.
    "NVIDIA_TF32_OVERRIDE": "0",
    "JAX_DEFAULT_MATMUL_PRECISION": "highest",
    # Workers share the GPU.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
}


@dataclass(frozen=True)
class Overlay:
    """Releases in the cache that the workers import in place of the installed ones."""

    given: tuple[str, ...] = ()  # The values of `--package`.
    folder: Path | None = None


@dataclass(frozen=True)
class Keras:
    """The Keras under test, with the other packages that it runs on."""

    version: str
    folder: Path | None = None  # Holds the `keras` package, unless it is the installed one.
    given: str | None = None  # The value of `--keras`.
    overlay: Overlay = Overlay()

    @property
    def is_checkout(self) -> bool:
        """Whether it is a folder of the user's, and not a release in the cache."""
        return self.folder is not None and self.given == str(self.folder)


def cache_folder() -> Path:
    override = os.environ.get("KERAS_CONFORMANCE_CACHE")
    return (
        Path(override).resolve() if override else platformdirs.user_cache_path("keras-conformance")
    )


def clear_leftovers() -> None:
    """Removes the temporary folders of commands that were killed."""
    clear_abandoned()
    clear_abandoned(cache_folder() / "keras")
    clear_abandoned(cache_folder() / "packages")


@functools.cache
def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module.partition(".")[0]) is not None


def installed_backends() -> list[str]:
    return [name for name, module in BACKENDS.items() if is_installed(module)]


def install_command(extras: list[str]) -> str:
    return f"pip install '.[{','.join(sorted(set(extras)))}]'  (in a clone of keras-conformance)"


def check_backend(name: str) -> None:
    if name not in BACKENDS:
        # A plug-in backend ships as `keras_<name>`.
        if name.isidentifier() and is_installed(f"keras_{name}"):
            return
        raise UsageError(f"No backend is called '{name}'.{suggest(name, BACKENDS)}")
    if not is_installed(BACKENDS[name]):
        extra = BACKENDS[name].removeprefix("keras_")
        raise UsageError(f"The {name} backend is not installed. Run: {install_command([extra])}")


def find_keras(given: str | None) -> Keras:
    if given is None:
        if not (version := installed_version()):
            raise UsageError("Keras is not installed. Run: pip install keras")
        return Keras(version)
    folder = Path(given).expanduser()
    if given in ("latest", "nightly"):
        given = newest("keras") if given == "latest" else _newest_nightly()
    elif folder.is_dir():
        return Keras(_version_in(folder), folder.resolve(), str(folder.resolve()))
    try:
        version = str(Version(given))
    except InvalidVersion:
        raise UsageError(
            f"--keras {given}: this is neither a version, such as {PINNED_KERAS}, nor a folder."
        ) from None
    if Version(version).major < 3:
        raise UsageError(f"--keras {given}: only Keras 3 has several backends.")
    if version == installed_version():
        return Keras(version, given=version)
    folder = cache_folder() / "keras" / version
    if not folder.is_dir():
        name = "keras-nightly" if Version(version).is_devrelease else "keras"
        install([f"{name}=={version}"], folder, f"Keras {version}")
    check_whole(folder, "Keras", ["keras/__init__.py", "keras/src/version.py"])
    return Keras(_version_in(folder), folder, version)


def check_whole(folder: Path, called: str, needed: Sequence[str] = ()) -> None:
    """Checks a release in the cache against the list of files that pip installed with it."""
    sizes: dict[str, int | None] = dict.fromkeys(needed)
    for record in folder.glob("*.dist-info/RECORD"):
        rows = csv.reader(record.read_text(encoding="utf-8", errors="replace").splitlines())
        sizes |= {row[0]: int(row[2]) for row in rows if len(row) == 3 and row[2].isdigit()}
    for name, size in sizes.items():
        # pip lists a script under the place that it would have in an environment.
        file, is_module = folder / name, name.endswith(".py") and not name.startswith("..")
        if is_module and not (file.is_file() and size in (None, file.stat().st_size)):
            raise UsageError(
                f"The cached {called} in {folder} is incomplete: {name} is missing or has changed."
                " Delete that folder, and it will be installed again."
            )


def check_imported(file: str | None, version: str | None) -> None:
    """For a worker, with `__file__` and `__version__` of the Keras that it has imported."""
    wanted, folder = os.environ[_WANTED_VERSION], os.environ[_WANTED_FOLDER]
    place = Path(file).parent if file else "a folder without __init__.py"
    if folder and not (file and Path(folder, "keras").samefile(place)):
        raise UsageError(
            f"--keras: the workers imported Keras {version} from {place}, and not the one in"
            f" {folder}. Check that it is whole, and that no import hook takes its place."
        )
    if not folder and version != wanted:
        raise UsageError(
            f"Keras {wanted} is installed, but the workers imported Keras {version} from {place}."
            " Take that off PYTHONPATH, or test it with --keras DIR."
        )


def releases(distribution: str) -> list[Version]:
    """Oldest first."""
    done = pip("index", "versions", *["--pre"] * ("nightly" in distribution), distribution)
    if not (found := re.search(r"Available versions: (.*)", done.stdout)):
        reason = "".join(done.stderr.strip().splitlines()[-1:])
        raise UsageError(f"Could not list the releases of {distribution}. pip says: {reason}")
    # The builds of one release for a CPU and for a GPU count as one.
    return sorted({Version(Version(text).public) for text in found[1].split(", ")})


def newest(distribution: str) -> str:
    return str(releases(distribution)[-1])


def _newest_nightly() -> str:
    build = newest("keras-nightly")
    with contextlib.suppress(UsageError, InvalidVersion):  # A mirror may hold the builds alone.
        if Version(build) < Version(release := newest("keras")):
            print(
                f"--keras nightly: the newest build, {build}, is older than the release {release}."
                " For that, give --keras latest.",
                file=sys.stderr,
            )
    return build


def installed_version() -> str | None:
    """`keras` and `keras-nightly` write the same files, so the files say which came last."""
    found = []
    for name in _KERAS_BUILDS:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found.append(importlib.metadata.distribution(name))
    if len(found) > 1:
        return _version_in(Path(str(found[0].locate_file(""))))
    return found[0].version if found else None


def _version_in(folder: Path) -> str:
    file = folder / "keras" / "src" / "version.py"
    text = file.read_text(encoding="utf-8") if file.is_file() else ""
    if not (found := re.search(r'__version__ = "(.+?)"', text)):
        raise UsageError(f"--keras {folder}: give the folder that holds Keras 3's `keras` package.")
    if not (folder / "keras" / "__init__.py").is_file():  # Python would import the installed one.
        raise UsageError(f"--keras {folder}: keras/__init__.py is missing. Give a whole checkout.")
    return found[1]


def pip(*arguments: str, scratch: Scratch | None = None) -> subprocess.CompletedProcess[str]:
    if not is_installed("pip"):
        raise UsageError("Fetching a release needs pip. Run: python -m ensurepip")
    # The user's constraints are for their environment, which stays as it is.
    unpinned = {"PIP_CONSTRAINT": os.devnull}
    return subprocess.run(
        [sys.executable, "-m", "pip", *arguments],
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | unpinned | ({"TMPDIR": str(scratch.path)} if scratch else {}),
        pass_fds=[scratch.lock] if scratch else [],
    )


def in_cache(folder: Path) -> Scratch:
    """A temporary folder beside this one."""
    with storage_errors(folder.parent, _CACHE_FIX):
        folder.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(folder.parent, os.W_OK):
        raise UsageError(f"Cannot write to {folder.parent}: it is read-only. {_CACHE_FIX}")
    return Scratch(folder.parent)


def install(pins: Sequence[str], folder: Path, called: str) -> None:
    print(f"Installing {called} into {folder}", file=sys.stderr)
    with in_cache(folder) as staging:
        target = staging.path / "package"
        done = pip("install", "--no-deps", "--target", str(target), *pins, scratch=staging)
        if done.returncode:
            reason = done.stderr.strip().splitlines()[-1:]
            is_absent = "from versions: " in done.stderr and "versions: none" not in done.stderr
            error = CannotInstall if is_absent else UsageError
            raise error(f"Could not install {called}. pip says: {''.join(reason)}")
        with contextlib.suppress(OSError):  # Another run got there first.
            target.rename(folder)


def _compilations(name: str, home: str) -> str:
    """A compiler that cannot write its cache raises, which would look like a fault in the cell."""
    folder = cache_folder() / name
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder if os.access(folder, os.W_OK) else Path(home, name))


def variables(backend: str, keras: Keras, home: str, device: str = "cpu") -> dict[str, str]:
    """A worker's environment variables.

    Each library gets one thread, which makes forking safe. Telemetry is off, and the user's own
    Keras settings are left out.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KERAS_")}
    search = [str(folder) for folder in (keras.folder, keras.overlay.folder) if folder]
    threads = ("OMP", "MKL", "OPENBLAS")
    return inherited | {
        **{f"{library}_NUM_THREADS": "1" for library in threads},
        "TF_NUM_INTRAOP_THREADS": "1",
        "TF_NUM_INTEROP_THREADS": "1",
        "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false " + os.environ.get("XLA_FLAGS", ""),
        "KERAS_BACKEND": backend,
        "KERAS_HOME": home,
        _WANTED_VERSION: keras.version,
        _WANTED_FOLDER: str(keras.folder or ""),
        "PYTHONPATH": os.pathsep.join(filter(None, [*search, os.environ.get("PYTHONPATH")])),
        "PYTHONHASHSEED": "0",
        # No `__pycache__` may appear in the user's checkout.
        **({"PYTHONDONTWRITEBYTECODE": "1"} if keras.is_checkout else {}),
        **(_ON_GPU if device == "cuda" and backend in GPU_BACKENDS else _ON_CPU),
        "OPENVINO_TELEMETRY_OPTOUT": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "TF_CPP_MIN_LOG_LEVEL": "2",
        "TORCHINDUCTOR_CACHE_DIR": _compilations("inductor", home),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        # JAX compiles each op anew for each shape. Its cache is keyed by the program and by JAX.
        "JAX_COMPILATION_CACHE_DIR": _compilations("jax", home),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1",
    }
