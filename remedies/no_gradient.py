"""Leaves the gradient out of a SavedModel from JAX. Tracing it is what raises."""

from conformance import Remedy

REMEDY = Remedy(
    "no_gradient",
    'exported with jax2tf_kwargs={"with_gradient": False}, so TensorFlow cannot train it',
    cures=["jax-saved-model-gradient"],
    runners=["jax/saved_model"],
    cases=["convolution/conv2d"],
    options={"gradient": "off"},
)
