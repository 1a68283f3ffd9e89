"""A way to reach the values of layers that fail on symbolic inputs, as a subclassed model does."""

from typing import Any

import keras
from keras import layers

from ._images import apply, call


class Nested(layers.Layer):
    """Calls an image layer on concrete tensors only, and states the shapes in its place."""

    def __init__(self, inner: Any, form: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.inner = (
            keras.saving.deserialize_keras_object(inner) if isinstance(inner, dict) else inner
        )
        self.form = form

    def build(self, input_shape: Any) -> None:
        self.inner.build(input_shape if self.form in ("batch", "single") else input_shape[0])

    def call(self, x: Any, training: bool = False) -> Any:
        return call(self.inner, x, self.form, training=training)

    def compute_output_shape(self, input_shape: Any) -> Any:
        if self.form in ("batch", "single"):
            return self.inner.compute_output_shape(input_shape)
        return [self.inner.compute_output_shape(s) if len(s) == 4 else s for s in input_shape]

    def get_config(self) -> dict[str, Any]:
        inner = keras.saving.serialize_keras_object(self.inner)
        return super().get_config() | {"inner": inner, "form": self.form}


def apply_nesting_boxes(kind: Any, x: Any, form: str, **args: Any) -> Any:
    """Nests the forms with boxes, since `labelled` already tries a dict of symbolic tensors."""
    if form in ("batch", "single", "labelled"):
        return apply(kind, x, form, **args)
    return Nested(kind(bounding_box_format=form, **args), form)(x)
