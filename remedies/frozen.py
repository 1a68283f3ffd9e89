"""Freezes a model that hides its weights from torch, as KerasHub's do, so that it traces."""

from typing import Any

from conformance import Remedy


def fits(layer: Any) -> bool:
    import keras

    if not (isinstance(layer, keras.Model) and keras.config.backend() == "torch"):
        return False
    parameters = set(map(id, layer.state_dict(keep_vars=True).values()))  # As the tracer asks.
    return any(id(weight.value) not in parameters for weight in layer.trainable_weights)


def rewrite(model: Any) -> None:
    for weight in model.trainable_weights:
        weight.trainable = False


REMEDY = Remedy(
    "frozen",
    "its weights frozen, since it hides them from torch's tracer",
    cures=[],  # The fault is in the model's own class, so the ledger does not list it.
    runners=["torch/onnx_legacy", "torch/onnx", "torch/openvino"],
    cases=[],
    fits=fits,
    rewrite=rewrite,
)
