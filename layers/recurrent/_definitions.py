"""Recurrences in NumPy. Each cell takes its own weights from the front of an iterator."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._activations import ACTIVATIONS
from .._windows import convolve

States = list[np.ndarray]
Step = Callable[[np.ndarray, States], tuple[np.ndarray, States]]
Weights = Iterator[np.ndarray]


def state_count(kind: str) -> int:
    return 2 if "LSTM" in kind else 1


def cell(kind: str, weights: Weights, **args: Any) -> Step:
    """The step of a layer or a cell, by its class name."""
    kernel, recurrent = next(weights), next(weights)
    bias = next(weights) if args.get("use_bias", True) else np.zeros(kernel.shape[-1])
    act = ACTIVATIONS[args.get("activation", "tanh")]
    gate = ACTIVATIONS[args.get("recurrent_activation", "sigmoid")]

    def simple(x: np.ndarray, states: States) -> tuple[np.ndarray, States]:
        h = act(x @ kernel + bias + states[0] @ recurrent)
        return h, [h]

    def gru(x: np.ndarray, states: States) -> tuple[np.ndarray, States]:
        (h,) = states
        outer, inner = bias if bias.ndim == 2 else (bias, 0)
        xz, xr, xn = np.split(x @ kernel + outer, 3, axis=-1)
        hz, hr, hn = np.split(h @ recurrent + inner, 3, axis=-1)
        update, reset = gate(xz + hz), gate(xr + hr)
        after = args.get("reset_after", True)
        past = reset * hn if after else (reset * h) @ np.split(recurrent, 3, axis=-1)[2]
        h = update * h + (1 - update) * act(xn + past)
        return h, [h]

    def lstm(x: np.ndarray, states: States) -> tuple[np.ndarray, States]:
        h, c = states
        if kernel.ndim == 2:
            total = x @ kernel + h @ recurrent
        else:
            total = frames(x, kernel, **args) + convolve(h, recurrent, padding="same")
        enter, forget, new, leave = np.split(total + bias, 4, axis=-1)
        c = gate(forget) * c + gate(enter) * act(new)
        h = gate(leave) * act(c)
        return h, [h, c]

    return lstm if "LSTM" in kind else gru if "GRU" in kind else simple


def frames(x: np.ndarray, kernel: np.ndarray, **args: Any) -> np.ndarray:
    window = args.get("strides", 1), args.get("padding", "valid"), args.get("dilation_rate", 1)
    return convolve(x, kernel, *window)


def stack(kinds: Sequence[str], weights: Weights) -> Step:
    steps = [cell(kind, weights) for kind in kinds]

    def step(x: np.ndarray, states: States) -> tuple[np.ndarray, States]:
        old, new = iter(states), []
        for kind, inner in zip(kinds, steps, strict=True):
            x, own = inner(x, [next(old) for _ in range(state_count(kind))])
            new += own
        return x, new

    return step


def scan(
    step: Step, x: np.ndarray, kept: np.ndarray | None, states: States, **args: Any
) -> tuple[np.ndarray, States]:
    """A masked step keeps the states, and repeats the output before it: zero, at the start."""
    sequences = args.get("return_sequences", False)
    blank = sequences and args.get("zero_output_for_mask", False)
    outputs: list[np.ndarray] = []
    for time in range(x.shape[1])[:: -1 if args.get("go_backwards") else 1]:
        output, new = step(x[:, time], states)
        live = True if kept is None else kept[:, time].reshape(-1, *[1] * (output.ndim - 1))
        outputs.append(np.where(live, output, outputs[-1] if outputs and not blank else 0))
        states = [np.where(live, now, before) for now, before in zip(new, states, strict=True)]
    return np.stack(outputs, axis=1) if sequences else outputs[-1], states


def both_ways(
    steps: Sequence[Step], x: np.ndarray, kept: np.ndarray | None, states: States, **args: Any
) -> tuple[list[np.ndarray], States]:
    """The two directions' outputs, both in the input's order, and all the states."""
    half, sequences = len(states) // 2, args["return_sequences"]
    options = {"return_sequences": sequences, "zero_output_for_mask": True}
    ahead, first = scan(steps[0], x, kept, states[:half], **options)
    back, second = scan(steps[1], x, kept, states[half:], go_backwards=True, **options)
    return [ahead, back[:, ::-1] if sequences else back], first + second
