"""The packages whose versions a run notes: the backends, and those that the paths declare."""

import contextlib
import functools
import importlib.metadata

from .environment import Keras
from .paths import all_paths

_OF_THE_ENGINE = {
    "keras": "keras-team/keras",
    "keras-conformance": "",
    "numpy": "numpy/numpy",
    "scipy": "scipy/scipy",
    "jax": "jax-ml/jax",
    "tensorflow": "tensorflow/tensorflow",
    "torch": "pytorch/pytorch",
    "keras-openvino": "keras-team/keras-openvino",
}
_OTHER_BUILDS = {"tensorflow": ("tensorflow-cpu", "tf-nightly", "tf-nightly-cpu")}


@functools.cache
def repositories() -> dict[str, str]:
    """Each package's on GitHub, whose tracker takes its faults."""
    paths = all_paths().values()
    return _OF_THE_ENGINE | {name: at for path in paths for name, at in path.packages.items()}


def versions(keras: Keras) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in repositories():
        for distribution in (name, *_OTHER_BUILDS.get(name, ())):
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                found.setdefault(name, importlib.metadata.version(distribution))
    return found | {"keras": keras.version}
