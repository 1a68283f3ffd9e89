"""Ways of taking a compiled model over the same batches twice. Each returns a history."""

from typing import Any

from ._model import gathered
from ._reference import Logs, Reference, in_batches
from ._sources import arrays, split


def fit(model: Any, data: tuple[Any, ...], size: int) -> Any:
    return model.fit(**arrays(data, size), epochs=2, shuffle=False, verbose=0).history


def evaluate(model: Any, data: tuple[Any, ...], size: int) -> Any:
    given = arrays(data, size)
    return gathered([model.evaluate(**given, return_dict=True, verbose=0) for _ in range(2)])


def train_on_batch(model: Any, data: tuple[Any, ...], size: int) -> Any:
    batches = split(data, size) * 2
    return gathered([model.train_on_batch(*batch, return_dict=True) for batch in batches])


def expected_logs(reference: Reference, call: str, rows: int, size: int) -> list[Logs]:
    batches = in_batches(rows, size)
    groups = [[batch] for batch in batches] if call == "train_on_batch" else [batches]
    return [reference.run(group, training=call != "evaluate") for group in groups * 2]
