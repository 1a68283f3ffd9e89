"""Edits of whole steps: a copy in place of an object, a call made twice, other data for `fit`."""

import functools
from collections.abc import Iterator
from dataclasses import replace

from .argument_edits import Offer
from .script import Code, Script, Step

_COPIES = {"config": "remade", "serialized": "deserialized", "copied": "deep_copy"}
_HAVE_WEIGHTS = ("layer", "model")
_BATCHED = ("x", "y", "sample_weight")
_SOURCES = ("generator", "py_dataset", "tf_dataset", "torch_loader")


def of(script: Script, backend: str) -> Iterator[Offer]:
    variables = [step for step in script.steps if step.callee == "keras.Variable"]
    if backend in ("tensorflow", "torch") and variables:
        yield "Variable:native", functools.partial(_native, variables[-1:]), False
        yield "all:native_variables", functools.partial(_native, variables), False
    with_weights = {s.name for s in script.steps if s.kind == "call" or s.makes in _HAVE_WEIGHTS}
    for title, step in script.titled():
        if step.kind == "constructor" and step.makes != "value":
            # A routine goes on with its own layers and their weights, which a copy does not hold.
            keeps = script.inputs is not None or not step.mentions & with_weights
            keeps &= "weights" not in step.given  # No config holds these.
            for label, helper in _COPIES.items():
                yield f"{title}:{label}", functools.partial(_copied, step, helper), keeps
        if step.kind in ("call", "method"):
            yield f"{title}:twice", functools.partial(_twice, step), False
        if step.kind == "method" and step.makes == "nothing":
            yield f"{title}:dropped", functools.partial(_dropped, step), False
        if step.title in ("fit", "evaluate", "predict") and "x" in step.given:
            for source in _SOURCES:
                yield f"{title}:{source}", functools.partial(_in_batches, step, source), False


def _copied(step: Step, helper: str, script: Script) -> Script:
    copy = Step(step.name, "constructor", helper, helper, {"it": Code(step.name)}, ("it",))
    return script.with_step(step, step, replace(copy, makes=step.makes))


def _twice(step: Step, script: Script) -> Script:
    return script.with_step(step, replace(step, name=f"{step.name}_before"), step)


def _dropped(step: Step, script: Script) -> Script:
    return script.with_step(step)


def _native(steps: list[Step], script: Script) -> Script:
    for step in steps:
        script = _copied(step, "native_variable", script)
    return script


def _in_batches(step: Step, source: str, script: Script) -> Script:
    data = tuple(step.given[name] for name in _BATCHED if step.given.get(name) is not None)
    given = {"data": data, "size": step.given.get("batch_size") or 4}
    made = Step(f"{step.name}_batches", "function", f"as_{source}", source, given, makes="object")
    rest = {k: v for k, v in step.given.items() if k not in (*_BATCHED, "batch_size")}
    fed = replace(step, given={"x": Code(made.name), **rest}, positional=())
    return script.with_step(step, made, fed)
