"""`compute_mask` of a layer that returns its states: only a sequence has a mask."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from . import _given
from ._given import recurrent


def masks(x: Any, kept: Any, kind: str, **args: Any) -> Any:
    """Which outputs have a mask, and those masks. The list may end early, as its reader allows."""
    layer = recurrent(kind, return_state=True, **args)
    layer(keras.Input(batch_shape=x.shape))
    found = keras.tree.flatten(layer.compute_mask(x, [keras.ops.convert_to_tensor(kept), None]))
    places = [place for place, mask in enumerate(found) if mask is not None]
    return [np.array([-1, *places]), *(found[place] for place in places)]


def _masks(kept: Any, return_sequences: bool) -> Any:
    return [np.array([-1, 0]), kept] if return_sequences else [np.array([-1])]


CASES = Table(
    [
        routine(
            masks,
            "state_masks",
            {"x": _given.sequence, "kept": Tensor(_given.BATCH, 2, dtype="bool")},
            vary={
                "kind": _given.KINDS,
                "return_sequences": [True, False],
                "stateful": [False, True],
            },
            formula=_masks,
            vacuous=True,
            about=lambda kind: [kind],
            differentiable=False,
        )
    ]
)
