"""Asks a framework for its GPU, and makes that compute in real float32."""

import importlib
import os

from ..tasks import Ask, WorkerContext


def sees_gpu(task: Ask, context: WorkerContext) -> bool:
    name = os.environ["KERAS_BACKEND"]
    framework = importlib.import_module(name)
    if name == "torch":
        return bool(framework.cuda.is_available())
    if name == "tensorflow":
        return bool(framework.config.list_physical_devices("GPU"))
    try:
        return bool(framework.devices("cuda"))
    except RuntimeError:
        return False


def turn_off_tf32() -> None:
    """Turns TF32 off in torch and TensorFlow. For JAX, an environment variable does it."""
    name = os.environ["KERAS_BACKEND"]
    if name == "torch":
        backends = importlib.import_module(name).backends
        backends.cuda.matmul.allow_tf32 = backends.cudnn.allow_tf32 = False
    elif name == "tensorflow":
        importlib.import_module(name).config.experimental.enable_tensor_float_32_execution(False)
