"""What a model keeps from call to call, as inputs and outputs. A file keeps nothing itself."""

import re
from typing import Any

import numpy as np

from conformance import Remedy, Subject, Tensor
from conformance.remedy import Interface

from ._frameworks import keras, ops
from ._interface import Named, Ports
from ._trace import ALL, TENSORFLOW


def interface(subject: Subject) -> Interface | None:
    from conformance.worker.states import states_of

    ports = Ports(subject)
    if any(tensor.dtype == "string" for tensor in subject.tensors) and subject.backend == "torch":
        return None
    found = states_of(
        subject.model, lambda: ports.call(ports.tensors(ports.named(subject.example)))
    )
    if not found:
        return None
    states = {re.sub(r"\W", "_", name): variable for name, variable in found.items()}
    start = {name: np.array(ops.convert_to_numpy(each)) for name, each in states.items()}
    now = dict(start)

    def call(inputs: Named) -> Named:
        with keras.StatelessScope([(each, inputs[name]) for name, each in states.items()]):
            outputs = ports.call(inputs)
            return outputs | {f"next_{name}": each.value for name, each in states.items()}

    def take(outputs: Any) -> Any:
        if isinstance(outputs, dict):
            now.update({name: _as_array(outputs[f"next_{name}"]) for name in states})
        return ports.packed(outputs)

    extra = {name: (Tensor(*x.shape, dtype=x.dtype.name), x) for name, x in start.items()}
    record = [
        {"input": name, "output": f"next_{name}", "start": x.tolist() if x.any() else 0}
        for name, x in start.items()
    ]
    return Interface(
        ports.wrapped(call, extra),
        lambda inputs: ports.named(inputs) | {name: x.copy() for name, x in now.items()},
        take,
        {"states": record},
        f"Feed {', '.join(states)} with the outputs next_... of the call before. At first, give"
        f" {'the values in the record' if any(x.any() for x in start.values()) else 'zeros'}.",
    )


def _as_array(output: Any) -> np.ndarray:
    return np.array(output if isinstance(output, np.ndarray) else ops.convert_to_numpy(output))


REMEDY = Remedy(
    "state",
    "its states made inputs and outputs",
    cures=["export-forgets-variables", "export-stateful-does-not-load"],
    runners=[*ALL, *TENSORFLOW],
    cases=["recurrent/static_rnn[stateful=True]"],
    interface=interface,
)
