"""Whether an artifact's inputs and outputs are called, ordered and typed as it was promised."""

from collections.abc import Sequence
from typing import Any

from conformance import Scene

from ._model_export import needs_signature

Port = tuple[str | None, str | None]  # A name and a dtype. `None` is not promised, or not stated.


def inputs_of(scene: Scene) -> list[Port]:
    """In Keras's flat order. A subclassed model has no names but those of a signature."""
    is_named = scene.functional or needs_signature(scene)
    pairs = zip(scene.names, scene.tensors, strict=True)
    return [(name if is_named else None, tensor.dtype) for name, tensor in pairs]


def broken_inputs(promised: Sequence[Port], found: Sequence[Port], ordered: bool) -> list[str]:
    """An exporter may drop an input that the model does not use."""
    dtypes, names = dict(promised), [name for name, _ in found]
    if None in dtypes:
        pairs = list(zip(promised, found, strict=True)) if len(promised) == len(found) else []
    elif not set(names) <= set(dtypes) or len(set(names)) < len(names):
        return [f"its inputs are called {names}, not {list(dtypes)}"]
    elif ordered and names != [name for name in dtypes if name in names]:
        return [f"its inputs come in the order {names}, not {list(dtypes)}"]
    else:
        pairs = [((name, dtypes[name]), (name, dtype)) for name, dtype in found]
    return [
        f"an input is declared as {dtype}, not {wanted}"
        for (_, wanted), (_, dtype) in pairs
        if dtype not in (None, wanted)
    ]


def broken_outputs(outputs: Any, names: Sequence[str]) -> list[str]:
    """`outputs` has the structure of the model's. Only a flat dict gives them names."""
    is_flat_dict = isinstance(outputs, dict) and not any(
        isinstance(each, dict | list | tuple) for each in outputs.values()
    )
    if is_flat_dict and sorted(names) != sorted(outputs):
        return [f"its outputs are called {sorted(names)}, not {sorted(outputs)}"]
    return []


def by_number(names: Any) -> list[str]:
    """`output_10` comes after `output_9`. The keys of a dict are sorted, as Keras sorts them."""
    numbered = all(name.rpartition("_")[0] == "output" for name in names)
    return sorted(names, key=lambda name: (len(name) if numbered else 0, name))


OUTPUTS = "model(x, training=False)"  # What a script gives to `broken_outputs`.
