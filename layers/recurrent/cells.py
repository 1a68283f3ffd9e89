"""One step of each cell, called directly with its states."""

from typing import Any

from keras import KerasTensor, layers

from conformance import Tensor, case, values

from ._definitions import cell, state_count
from ._family import DROPOUT, FEATURES, drops, gates, senseless

UNITS = 4
GATES = gates("GRUCell")


def _states(kind: str) -> list[Tensor]:
    return [Tensor("batch", UNITS, values=values.uniform(-1, 1))] * state_count(kind)


def _formula(x: Any, states: Any, weights: Any, kind: str, training: bool, **args: Any) -> Any:
    return None if drops(training, **args) else cell(kind, iter(weights), **args)(x, states)


def _illegal(variant: frozenset[str], training: bool, kind: str, **args: Any) -> bool:
    foreign = any(args[name] != GATES[name][0] for name in GATES.keys() - gates(kind).keys())
    return foreign or senseless(variant, training, **args)


@case(
    x=Tensor("batch", FEATURES),
    states=_states,
    vary={"kind": ["LSTMCell", "GRUCell", "SimpleRNNCell"]} | GATES | DROPOUT,
    formula=_formula,
    illegal=_illegal,
    random=drops,
    training=True,
)
def cells(x: KerasTensor, states: list[KerasTensor], kind: str, **args: Any) -> Any:
    own = {name: args[name] for name in gates(kind) | DROPOUT}
    return getattr(layers, kind)(UNITS, **own)(x, states)
