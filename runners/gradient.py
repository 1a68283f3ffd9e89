"""The gradient of an op or a routine by the backend's own autodiff, with no trainer around it."""

from typing import Any

from conformance import Cost, Extras, Loaded, Path, Scene, Script, Subject
from conformance.cases.grid import Kind
from conformance.paths import Role
from conformance.records.observation import Output, Pair

from ._autodiff import differentiate, model_slopes, weighted_sum
from ._formula_slopes import expected_gradients
from ._gradients import pattern
from ._source import source_of

_DIFFERENCES = "finite differences"


def load(subject: Subject) -> Loaded:
    gradients = differentiate(subject.model)

    def examine(inputs: Any) -> Extras:
        found = gradients(inputs)["gradients"]
        by_gradient, by_differences, doubt = model_slopes(subject.model, inputs, found)
        actual = [Output("", "float32", by_gradient)]
        expected = [Output("", "float32", by_differences, doubt)]
        # Differences of float32 outputs have about the precision of float16.
        return Extras(pairs=[Pair(_DIFFERENCES, actual, expected, "float16")])

    return Loaded(gradients, examine=examine, from_formula=expected_gradients)


def script(scene: Scene) -> Script:
    run = "differentiate(model)(x)"
    return Script(
        [],
        run,
        definitions=source_of(pattern, weighted_sum, differentiate, model_slopes),
        pairs={_DIFFERENCES: f'actual, expected, _ = model_slopes(model, x, {run}["gradients"])'},
    )


PATH = Path(
    "gradient",
    {"torch": Cost.QUICK_GRADIENT, "tensorflow": Cost.SIDE_EXPORT, "jax": Cost.COMPILED_GRADIENT},
    load,
    script,
    is_keras=True,
    role=Role.GRADIENTS,
    together_on=["*"],
    changes_model=True,
    kinds=(Kind.OP, Kind.ROUTINE),
)
