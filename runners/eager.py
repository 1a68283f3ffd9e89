"""The model itself, called directly; and the shapes that Keras infers for that call."""

import functools
from dataclasses import replace

from conformance import Cost, Loaded, Path, Scene, Script, Subject
from conformance.cases.grid import Kind
from conformance.paths import Role


def load(subject: Subject) -> Loaded:
    # `training` is always passed, since it defaults to true in the Random* layers.
    return Loaded(functools.partial(subject.model, training=subject.training))


def script(scene: Scene) -> Script:
    return Script([], f"model(x, training={scene.training})")


# OpenVINO compiles a graph for every call.
COSTS = {"*": Cost.REFERENCE, "openvino": replace(Cost.EXPORT, with_hard_cases=True)}
EAGER = Path(
    "eager",
    COSTS,
    load,
    script,
    shipped=True,
    is_keras=True,
    can_train=True,
    role=Role.REFERENCE,
    kinds=tuple(Kind),
    together_on=["*"],
)
# For `shapes` a worker only builds the model. The judge takes real outputs from the eager cell.
SHAPES = Path(
    "shapes",
    COSTS,
    load,
    script,
    is_keras=True,
    can_train=True,
    role=Role.INFERENCE,
    together_on=["*"],
)
