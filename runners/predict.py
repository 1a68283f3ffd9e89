"""`model.predict`, which traces a graph on TensorFlow and compiles on JAX."""

import functools

from conformance import Cost, Loaded, Path, Scene, Script, Subject


def load(subject: Subject) -> Loaded:
    return Loaded(functools.partial(subject.model.predict, verbose=0))


def script(scene: Scene) -> Script:
    again = "model.predict(example, verbose=0)  # The next size is traced with `None` axes."
    return Script([again] if scene.backend == "tensorflow" else [], "model.predict(x, verbose=0)")


COSTS = {
    "*": Cost.CHEAP,
    "torch": Cost.QUICK_SIDE_EXPORT,
    "jax": Cost.EXPORT,
    "tensorflow": Cost.EXPORT,
    "openvino": Cost.SLOW_EXPORT,
}
PATH = Path(
    "predict",
    COSTS,
    load,
    script,
    is_keras=True,
    needs_batch=True,
    shipped=True,
    together_on=["numpy", "torch"],  # The other backends compile it.
    changes_model=True,
)
