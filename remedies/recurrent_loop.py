"""Any recurrent layer as ONNX's `Loop` around one traced step. A plain trace unrolls the steps."""

from typing import Any

from conformance import Remedy

from ._recurrence import first_carried, is_recurrent, masked_step
from ._torch_onnx import RUNNERS, untraced

# TorchScript reads a loop only from source, and ONNX carries only a fixed number of tensors.
_LOOP = """
def loop(steps, kept, {carried}):
    outputs = []
    for time in range(steps.size(0)):
        {carried}, = step(steps[time], kept[time], {carried})
        outputs.append(carried0)
    return torch.stack(outputs), {carried}
"""
# A trace does not own the functions that it calls, and crashes once they are freed.
_COMPILED: list[Any] = []


def _scripted(step: Any, count: int) -> Any:
    import torch

    source = _LOOP.format(carried=", ".join(f"carried{index}" for index in range(count)))
    unit = torch._C.CompilationUnit()
    unit.define(source, {"step": step, "torch": torch}.get)
    _COMPILED.extend([unit, step])
    return unit.loop


def rewrite(layer: Any) -> None:
    import torch
    from keras import tree

    layer.trainable = False  # A trace can hold a weight as a constant only if it has no gradient.

    def inner_loop(sequences: Any, initial_state: Any, mask: Any, training: bool = False) -> Any:
        mask = tree.flatten(mask)[0]
        steps = sequences.transpose(0, 1)
        kept = steps if mask is None else mask.transpose(0, 1)
        if layer.go_backwards:
            steps, kept = steps.flip(0), kept.flip(0)
        carried = first_carried(layer, steps[0], initial_state)

        def step(x: Any, kept: Any, *carried: Any) -> Any:
            given = None if mask is None else kept
            return tuple(masked_step(layer, x, given, list(carried), initial_state))

        with untraced():
            example = tuple(each.detach().clone() for each in (steps[0], kept[0], *carried))
            # `torch.jit.trace` is a wrapper of this, and torch 2.16 has removed only the wrapper.
            traced = torch._C._create_function_from_trace(
                "step", step, example, lambda tensor: "", True, False, []
            )
            loop = _scripted(traced, len(carried))
        outputs, last, *states = loop(steps, kept, *carried)
        return last, outputs.transpose(0, 1), tree.pack_sequence_as(initial_state, states)

    layer.inner_loop = inner_loop


REMEDY = Remedy(
    "recurrent_loop",
    "written as a loop over any number of steps",
    cures=["onnx-subclassed-recurrent", "onnx-legacy-mask-rank"],
    runners=RUNNERS,
    cases=["recurrent/simple_rnn", "recurrent/rnn", "recurrent/bidirectional@masked"],
    fits=is_recurrent,
    rewrite=rewrite,
)
