"""The noise of a model that samples, as inputs. The file is then judged like any other."""

from typing import Any

import numpy as np

from conformance import Dim, Remedy, Subject, Tensor, trees
from conformance.remedy import Interface

from ._frameworks import keras
from ._interface import Named, Ports

_IN_WORDS = {
    "normal": "standard normal values",
    "truncated_normal": "standard normal values between -2 and 2",
    "uniform": "uniform values from 0 to 1",
}


def _draws(ports: Ports, inputs: Named) -> dict[str, tuple[str, np.ndarray]]:
    """The kind and the values of each draw that the reference makes for these inputs."""
    from conformance.worker import noise

    source, found = noise.fixed_source(), []

    def draw(kind: Any, shape: Any) -> np.ndarray:
        found.append((kind, source(kind, shape)))
        return found[-1][1]

    with noise.drawn_from(draw), keras.StatelessScope():
        ports.call(ports.tensors(inputs))
    return {f"noise_{index}" if found[1:] else "noise": each for index, each in enumerate(found)}


def _axes(subject: Subject, ports: Ports, name: str, first: tuple[int, ...]) -> list[int | Dim]:
    """Each dimension is moved in turn. An axis that follows one, and equals it, gets its name."""
    axes: list[int | Dim] = list(first)
    for dim in {dim.name: dim for tensor in subject.tensors for dim in tensor.dims}.values():
        size = subject.traced[dim.name]
        other = next(filter(dim.allows, (2 * size, size - dim.multiple, size)))
        sizes, example = {**subject.traced, dim.name: other}, trees.flatten(subject.example)
        flat = [np.resize(x, t.shape(sizes)) for x, t in zip(example, subject.tensors, strict=True)]
        moved = _draws(ports, ports.named(flat))[name][1].shape
        for axis, pair in enumerate(zip(first, moved, strict=True)):
            if pair[0] != pair[1]:
                is_it = pair == (size, other) and isinstance(axes[axis], int)
                axes[axis] = dim if is_it else Dim(f"{name}_axis{axis}")
    return axes


def interface(subject: Subject) -> Interface | None:
    from conformance.worker import noise

    if not any(hasattr(each, "holds_its_noise") for each in subject.model._flatten_layers()):
        return None
    ports = Ports(subject)
    draws = _draws(ports, ports.named(subject.example))
    extra = {n: (Tensor(*_axes(subject, ports, n, x.shape)), x) for n, (_, x) in draws.items()}

    def call(inputs: Named) -> Named:
        supply = (inputs[name] for name in draws)
        with noise.drawn_from(lambda kind, shape: next(supply)):
            return ports.call(inputs)

    def feed(inputs: Any) -> Named:
        named = ports.named(inputs)
        return named | {name: values for name, (_, values) in _draws(ports, named).items()}

    kinds = {name: kind for name, (kind, _) in draws.items()}
    return Interface(
        ports.wrapped(call, extra),
        feed,
        ports.packed,
        {"noise": kinds},
        "At each call, draw "
        + "; ".join(f"{_IN_WORDS[k]} for {n}" for n, k in kinds.items())
        + ".",
    )


REMEDY = Remedy(
    "noise",
    "what it draws at random made an input",
    cures=[],
    runners=["*/*"],
    cases=[],  # No export of a random case has a cell.
    interface=interface,
    always=True,  # A file that held one draw as a constant would pass.
)
