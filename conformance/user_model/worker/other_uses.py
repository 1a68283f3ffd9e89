"""Uses of a user's model that a call with every input does not try."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import keras

from ... import trees
from ...paths import Subject, path_named
from ...records.observation import Failure, Use
from ...worker import remedied
from ...worker.attempt import attempt
from ...worker.build import all_layers, feed
from ...worker.seeded_model import SeededModel
from ...worker.to_numpy import to_outputs
from ..profile import Decision, ModelProfile
from .call_tracer import trace
from .load_model import custom_objects, unknown_object


def with_padding(seeded: SeededModel) -> Iterator[Use]:
    """Every backend shares the code that hands a mask on, so no vote would miss one."""
    layers = all_layers(seeded.model)
    if any(isinstance(e, keras.layers.Masking) or getattr(e, "mask_zero", False) for e in layers):
        steps = attempt("run", trace, seeded.model, feed(seeded.data.inputs(seeded.case.sizes[0])))
        if isinstance(steps, Failure):
            yield Use("padded inputs", failure=steps)
        else:
            lost = (step.operation.name for step in steps if step.lost_its_mask)
            yield Use("padded inputs", unmasked=tuple(lost))


def times(inputs: Any, factor: float) -> Any:
    return trees.map_leaves(
        lambda x: x * x.dtype.type(factor) if x.dtype.kind == "f" else x, inputs
    )


def on_other_sides(
    seeded: SeededModel, subject: Subject, path: str, decisions: Sequence[Decision]
) -> Iterator[Use]:
    """A file that branches is also run on inputs that take the side which no size does."""
    for factor in {each.factor for each in decisions if each.factor is not None}:
        inputs = times(seeded.data.inputs(seeded.case.sizes[0]), factor)
        use = Use(f"inputs times {factor:g}", seeded.run(inputs))
        actual = attempt(
            "run", lambda x: seeded.run(x, remedied.load(path_named(path), subject).call), inputs
        )
        yield (
            replace(use, failure=actual)
            if isinstance(actual, Failure)
            else replace(use, actual=actual)
        )


def without_optional_inputs(
    seeded: SeededModel, subject: Subject, path: str, profile: ModelProfile
) -> Iterator[Use]:
    optional = [each.name for each in profile.inputs if each.optional]
    if not optional or isinstance(copy := attempt("load", path_named(path).load, subject), Failure):
        return
    full = keras.tree.flatten(feed(seeded.data.inputs(seeded.case.sizes[0])))
    inputs = profile.pack(
        [None if i.optional else x for i, x in zip(profile.inputs, full, strict=True)]
    )

    def outputs(call: Any) -> Any:
        seeded.reset()
        return attempt("run", lambda: to_outputs(call(inputs)))

    expected = outputs(lambda x: seeded.model(x, training=False))
    if not isinstance(expected, Failure):  # The model's own layers may not take `None`.
        use, actual = Use(f"a call without {', '.join(optional)}", expected), outputs(copy.call)
        is_failure = isinstance(actual, Failure)
        yield replace(use, failure=actual) if is_failure else replace(use, actual=actual)


def plain_load(profile: ModelProfile) -> Iterator[Use]:
    """`check` loads a file without its compile state, and a plain `load_model` does not."""
    source = profile.source
    if source.function is None:
        arguments = (source.file, custom_objects(source) or None, True, not source.unsafe)
        found = attempt("load", keras.saving.load_model, *arguments)
        # A custom loss or metric is the user's to pass, and `check` has no need of it.
        if isinstance(found, Failure) and _is_keras_own(unknown_object(found.text)):
            yield Use("a plain load_model of your file", failure=found)


def _is_keras_own(name: str) -> bool:
    modules = (keras.losses, keras.metrics, keras.optimizers, keras.src.losses)
    return not name or any(name in getattr(m, "ALL_OBJECTS_DICT", vars(m)) for m in modules)
