"""What is installed, which Keras is under test, and the workers' environment variables."""

import contextlib
import functools
import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from packaging.version import InvalidVersion, Version

from .errors import UsageError, suggest

# The release that the built-in cases and the ledger are kept in step with.
PINNED_KERAS = "3.16.0"

# For each backend, the module that it needs.
BACKENDS = {
    "numpy": "jax",
    "jax": "jax",
    "tensorflow": "tensorflow",
    "torch": "torch",
    "openvino": "keras_openvino",
}
_DISTRIBUTIONS = {
    "keras": ("keras", "keras-nightly"),
    "tensorflow": ("tensorflow", "tensorflow-cpu", "tf-nightly", "tf-nightly-cpu"),
} | {
    name: (name,)
    for name in (
        *("keras-conformance", "numpy", "scipy", "jax", "torch", "onnx", "onnxruntime"),
        *("onnxscript", "tf2onnx", "jax2onnx", "ai-edge-litert", "openvino", "keras-openvino"),
        "litert-torch",
    )
}
PACKAGES = tuple(_DISTRIBUTIONS)

GPU_BACKENDS = ("jax", "tensorflow", "torch")
_ON_CPU = {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu", "KERAS_TORCH_DEVICE": "cpu"}
_ON_GPU = {
    "JAX_PLATFORMS": "cuda,cpu",
    "KERAS_TORCH_DEVICE": "cuda",
    # TF32 has ten bits of mantissa, and would fail every float32 comparison.
    "NVIDIA_TF32_OVERRIDE": "0",
    "JAX_DEFAULT_MATMUL_PRECISION": "highest",
    # Workers share the GPU.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
}


@dataclass(frozen=True)
class Keras:
    version: str
    folder: Path | None = None  # Holds the `keras` package, unless it is the installed one.
    given: str | None = None  # The value of `--keras`.


def cache_folder() -> Path:
    override = os.environ.get("KERAS_CONFORMANCE_CACHE")
    return (
        Path(override).resolve() if override else platformdirs.user_cache_path("keras-conformance")
    )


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


def versions(keras: Keras) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, distributions in _DISTRIBUTIONS.items():
        for distribution in distributions:
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                found.setdefault(name, importlib.metadata.version(distribution))
    return found | {"keras": keras.version}


def find_keras(given: str | None) -> Keras:
    if given is None:
        if not (version := _installed_version()):
            raise UsageError("Keras is not installed. Run: pip install keras")
        return Keras(version)
    folder = Path(given).expanduser()
    if given in ("latest", "nightly"):
        given = _newest("keras" if given == "latest" else "keras-nightly")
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
    if version == _installed_version():
        return Keras(version, given=version)
    folder = cache_folder() / "keras" / version
    if not folder.is_dir():
        _install(version, folder)
    return Keras(_version_in(folder), folder, version)


def _newest(distribution: str) -> str:
    done = pip("index", "versions", *["--pre"] * (distribution != "keras"), distribution)
    if not (found := re.match(r"\S+ \((\S+)\)", done.stdout)):
        reason = "".join(done.stderr.strip().splitlines()[-1:])
        raise UsageError(f"Could not find the newest {distribution}. pip says: {reason}")
    return found[1]


def _installed_version() -> str | None:
    for distribution in _DISTRIBUTIONS["keras"]:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            return importlib.metadata.version(distribution)
    return None


def _version_in(folder: Path) -> str:
    file = folder / "keras" / "src" / "version.py"
    text = file.read_text(encoding="utf-8") if file.is_file() else ""
    if not (found := re.search(r'__version__ = "(.+?)"', text)):
        raise UsageError(f"--keras {folder}: give the folder that holds Keras 3's `keras` package.")
    return found[1]


def pip(*arguments: str) -> subprocess.CompletedProcess[str]:
    if not is_installed("pip"):
        raise UsageError("Fetching a Keras release needs pip. Run: python -m ensurepip")
    return subprocess.run([sys.executable, "-m", "pip", *arguments], capture_output=True, text=True)


def _install(version: str, folder: Path) -> None:
    print(f"Installing Keras {version} into {folder}", file=sys.stderr)
    folder.parent.mkdir(parents=True, exist_ok=True)
    name = "keras-nightly" if Version(version).is_devrelease else "keras"
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        target = Path(staging, "package")
        # A pin on Keras in the user's own constraints must not block a side install.
        os.environ.pop("PIP_CONSTRAINT", None)
        done = pip("install", "--no-deps", "--target", str(target), f"{name}=={version}")
        if done.returncode:
            reason = done.stderr.strip().splitlines()[-1:]
            raise UsageError(f"Could not install Keras {version}. pip says: {''.join(reason)}")
        with contextlib.suppress(OSError):  # Another run got there first.
            target.rename(folder)


def variables(backend: str, keras: Keras, home: str, device: str = "cpu") -> dict[str, str]:
    """A worker's environment variables.

    Each library gets one thread, which makes forking safe. Telemetry is off, and the user's own
    Keras settings are left out.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KERAS_")}
    search = [str(keras.folder)] if keras.folder else []
    threads = ("OMP", "MKL", "OPENBLAS")
    return inherited | {
        **{f"{library}_NUM_THREADS": "1" for library in threads},
        "TF_NUM_INTRAOP_THREADS": "1",
        "TF_NUM_INTEROP_THREADS": "1",
        "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false " + os.environ.get("XLA_FLAGS", ""),
        "KERAS_BACKEND": backend,
        "KERAS_HOME": home,
        "PYTHONPATH": os.pathsep.join(filter(None, [*search, os.environ.get("PYTHONPATH")])),
        "PYTHONHASHSEED": "0",
        **(_ON_GPU if device == "cuda" and backend in GPU_BACKENDS else _ON_CPU),
        "OPENVINO_TELEMETRY_OPTOUT": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "TF_CPP_MIN_LOG_LEVEL": "2",
        "TORCHINDUCTOR_CACHE_DIR": str(cache_folder() / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        # JAX compiles each op anew for each shape. Its cache is keyed by the program and by JAX.
        "JAX_COMPILATION_CACHE_DIR": str(cache_folder() / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1",
    }
