"""The packages whose versions a run notes: the backends, and those that the paths declare."""

import functools
import importlib.metadata
import sys
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .environment import BACKENDS, Keras
from .paths import Runner, all_paths

TOOL = "keras-conformance"
_OF_THE_ENGINE = {
    "keras": "keras-team/keras",
    TOOL: "",
    "numpy": "numpy/numpy",
    "scipy": "scipy/scipy",
    "jax": "jax-ml/jax",
    "tensorflow": "tensorflow/tensorflow",
    "torch": "pytorch/pytorch",
    "keras-openvino": "keras-team/keras-openvino",
}
ALWAYS_INSTALLED = ("keras", "numpy", "scipy", "jax")
_OTHER_BUILDS = {"tensorflow": ("tensorflow-cpu", "tf-nightly", "tf-nightly-cpu")}


@functools.cache
def repositories() -> dict[str, str]:
    """Each package's on GitHub, whose tracker takes its faults."""
    paths = all_paths().values()
    return _OF_THE_ENGINE | {name: at for path in paths for name, at in path.packages.items()}


def of_project(project: str) -> str | None:
    """A ledger names a project by its package or by its repository, as in `litert`."""
    named = (n for n, at in repositories().items() if project in (n, at.partition("/")[2].lower()))
    return next(named, None)


def tracker(name: str) -> str:
    return f"https://github.com/{at}/issues" if (at := repositories().get(name)) else ""


def called(name: str, version: object) -> str:
    return f"{'Keras' if name == 'keras' else name} {version}"


def used_by(runner: Runner) -> list[str]:
    """The noted packages that can change what the runner does, the likeliest first.

    TensorFlow is left out where only a few layers call it.
    """
    path = all_paths().get(runner.path)
    backends = [runner.backend, *filter(None, [runner.origin])]
    modules = [*backends, *(BACKENDS.get(backend, "") for backend in backends)]
    names: list[str] = ["keras", *map(canonicalize_name, modules)]
    if path:
        names += map(canonicalize_name, path.modules(runner.backend))
        # A package that no backend asks for by its module's name is for all of them.
        asked = {canonicalize_name(each) for some in path.requires.values() for each in some}
        names += [name for name in path.packages if name not in asked]
        # Keras tries the exporter that needs this one, if it is there.
        names += ["onnxscript"] * ("onnx" in path.packages and runner.backend == "torch")
    return [name for name in dict.fromkeys([*names, *ALWAYS_INSTALLED]) if name in repositories()]


@functools.cache
def distribution(name: str, overlay: Path | None = None) -> importlib.metadata.Distribution | None:
    """What a worker imports under this name."""
    search = [*map(str, filter(None, [overlay])), *sys.path]
    builds = (name, *_OTHER_BUILDS.get(name, ()))
    found = (each for b in builds for each in importlib.metadata.distributions(name=b, path=search))
    return next(found, None)


def versions(keras: Keras) -> dict[str, str]:
    found = {name: distribution(name, keras.overlay.folder) for name in repositories()}
    return {name: each.version for name, each in found.items() if each} | {"keras": keras.version}


@functools.cache
def dependencies(keras: Keras) -> dict[str, str]:
    """The versions of all else that those packages need."""
    found: dict[str, str] = {}
    waiting = [name for name in repositories() if name != TOOL]
    while waiting:
        if (name := waiting.pop()) not in found and (
            at := distribution(name, keras.overlay.folder)
        ):
            found[name] = at.version
            needs = (Requirement(line) for line in at.requires or () if "extra ==" not in line)
            waiting += [canonicalize_name(each.name) for each in needs]
    return {name: found[name] for name in sorted(found.keys() - repositories().keys())}
