"""What the cells share: one step, called directly with its states."""

from functools import partial
from typing import Any

from conformance import Tensor, case, values

from ._definitions import cell, state_count
from ._family import DROPOUT, FEATURES, drops, gates, senseless

UNITS = 4


def _states(kind: str) -> list[Tensor]:
    return [Tensor("batch", UNITS, values=values.uniform(-1, 1))] * state_count(kind)


def _formula(kind: str, x: Any, states: Any, weights: Any, training: bool, **args: Any) -> Any:
    return None if drops(training, **args) else cell(kind, iter(weights), **args)(x, states)


def one_step(kind: str) -> Any:
    return case(
        x=Tensor("batch", FEATURES),
        states=_states(kind),
        vary=gates(kind) | DROPOUT,
        formula=partial(_formula, kind),
        illegal=senseless,
        random=drops,
        training=True,
    )
