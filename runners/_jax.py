"""Symbolic dimensions as JAX writes them."""

from conformance import Dim, Scene, Tensor


def shape(tensor: Tensor) -> str:
    return ", ".join(
        f"{axis.multiple}*{axis.name}".removeprefix("1*") if isinstance(axis, Dim) else str(axis)
        for axis in tensor.axes
    )


def constraints(scene: Scene) -> list[str]:
    dims = {dim for tensor in scene.tensors for dim in tensor.dims}
    return sorted(f"{dim.name} >= {dim.smallest // dim.multiple}" for dim in dims if dim.min > 1)
