"""Writes a script as plain Python. Workers run this very text, and a repro holds it."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from .. import trees
from ..explain.value_source import SourceWriter
from .contexts import CONTEXTS, GRADIENTS, LIVES, SETTINGS, SYMBOLIC
from .script import LOOPS, Array, Code, Script, Step

_HOLDERS = {
    "tensor": "ops.convert_to_tensor({})",
    "numpy": "{}",
    "variable": 'keras.Variable({}, dtype="{dtype}", trainable=False)',
    "strided": "np.flip(np.flip({}).copy())",
    "list": "{}.tolist()",
    "numpy_scalar": "{}[()]",
    "masked": 'keras.layers.Masking(dtype="{dtype}")({})',
    "sparse": "as_sparse({})",
    "ragged": "as_ragged({})",
}


class _Writer(SourceWriter):
    def spell(self, value: Any) -> str:
        return value.text if isinstance(value, Code) else super().spell(value)


spell = _Writer().spell


class Layout:
    """Parts a script into the steps that set things up, and those that the tensors go through."""

    def __init__(self, script: Script) -> None:
        self.script = script

    @functools.cached_property
    def fed(self) -> list[str]:
        """The arrays that a context replaces with its own tensors."""
        script = self.script
        if script.inputs is not None:
            own = [leaf.text for leaf in trees.flatten(script.inputs)]
            return own + [name for name in script.arrays if name.startswith("new_")]
        steps = [s for s in script.steps if s.kind in ("function", "call") or "update" in s.title]
        return [name for name in script.arrays if any(name in step.mentions for step in steps)]

    @functools.cached_property
    def inner(self) -> list[Step]:
        touched, found = set(self.fed), []
        for step in self.script.steps:
            if self.script.context == "inside" or touched & step.mentions:
                touched |= {step.name, *[step.callee.partition(".")[0]] * (step.kind == "method")}
                found.append(step)
            elif step.kind == "method" and step.callee.partition(".")[0] in self._called(found):
                found.append(step)
        return found

    @staticmethod
    def _called(steps: list[Step]) -> set[str]:
        return {step.callee for step in steps if step.kind == "call"}

    @property
    def results(self) -> Any:
        if self.script.outputs is not None:
            return self.script.outputs
        made = [Code(step.name) for step in self.inner if step.makes == "value"]
        return made[0] if len(made) == 1 else made

    @property
    def returns_model(self) -> bool:
        return any(
            Code(s.name) == self.script.outputs for s in self.script.steps if s.makes == "model"
        )

    @property
    def needs_model(self) -> bool:
        """Whether its steps can only be taken once, on symbolic tensors."""
        script = self.script
        if script.context == "predict" or (script.life and not script.runs_a_model):
            return True
        once = script.context != "inside" and any(
            s.kind == "method" or s.makes == "model" for s in self.inner
        )
        return script.inputs is not None and (self.returns_model or once)

    @property
    def last_loop(self) -> Step | None:
        loops = [step for step in self.script.steps if step.title in LOOPS and "x" in step.given]
        return loops[-1] if loops else None

    @property
    def can_live(self) -> bool:
        return bool(self.last_loop if self.script.runs_a_model else self.fed)


def lines(script: Script, array: Callable[[str], str], *, with_head: bool = True) -> list[str]:
    """`array` gives the source of an array's values, by its name."""
    layout = Layout(script)
    found = [SETTINGS[name].source for name in script.settings]
    found += [f"{name} = {_held(each, array(name))}" for name, each in script.arrays.items()]
    found += [script.head] * (with_head and bool(script.head))  # A function may hold an array.
    if layout.needs_model:
        return [*found, *_as_model(layout)]
    if script.context or script.inputs is not None:
        return [*found, *_as_function(layout)]
    found += map(statement, script.steps)
    if script.life and (loop := layout.last_loop):
        found += _life(script, loop.callee.partition(".")[0], spell(loop.given["x"]))
    return found


def watched(script: Script) -> list[str]:
    """The variables to look at afterwards. Those that the script did not get to are missing."""
    names = ["first", "y", "gradient", "original", "model", "copy"]
    return list(dict.fromkeys([*(step.name for step in script.steps), *names, *script.arrays]))


def _held(array: Array, values: str) -> str:
    is_text = array.values.dtype.kind in "US" and array.holder == "tensor"
    template = "as_text({})" if is_text else _HOLDERS[array.holder]
    return template.format(values, dtype=array.values.dtype.name)


def statement(step: Step) -> str:
    arguments = [spell(step.given[name]) for name in step.positional if name in step.given]
    arguments += [f"{k}={spell(v)}" for k, v in step.given.items() if k not in step.positional]
    call = f"{step.callee}({', '.join(arguments)})"
    return call if step.makes == "nothing" else f"{step.name} = {call}"


def _function(layout: Layout, *, passes_training: bool) -> Iterator[str]:
    yield from (statement(step) for step in layout.script.steps if step not in layout.inner)
    yield f"def compute({', '.join(layout.fed)}):"
    for step in layout.inner:
        if passes_training and "training" in step.defaults:
            step = replace(step, given={**step.given, "training": step.given.get("training", True)})
        yield f"    {statement(step)}"
    yield f"    return {spell(layout.results)}"


def _as_function(layout: Layout) -> Iterator[str]:
    script = layout.script
    yield from _function(layout, passes_training=script.training)
    layers = dict.fromkeys(s.name for s in script.steps if s.makes in ("layer", "model"))
    if layers and script.inputs is not None and script.context not in (*SYMBOLIC, "inside"):
        yield f"first = compute({', '.join(layout.fed)})"
        yield f"draw_weights({', '.join(layers)})"
    yield _in_context(layout)


def _as_model(layout: Layout) -> Iterator[str]:
    script, fed = layout.script, layout.fed
    yield from _function(layout, passes_training=False)
    inputs = script.inputs if layout.returns_model else list(map(Code, fed))
    inputs = inputs[0] if isinstance(inputs, list) and len(inputs) == 1 else inputs
    yield f"inputs = [{_symbolic(layout, 'dynamic')}]"
    made = "compute(*inputs)"
    whole = "inputs[0]" if len(fed) == 1 else "inputs"
    yield f"model = {made if layout.returns_model else f'keras.Model({whole}, {made})'}"
    called = f"model({spell(inputs)}{', training=True' * script.training})"
    if script.context not in SYMBOLIC:
        yield f"first = {called}"
        # A routine keeps the weights that it set, as it does without a model round it.
        yield from ["draw_weights(model)"] * (script.inputs is not None)
    if script.life:
        yield from _life(script, "model", spell(inputs), _target(layout))
        return
    if script.context != "predict":
        yield from (f"def compute({', '.join(fed)}):", f"    return {called}")
    yield _in_context(layout, spell(inputs))


def _life(script: Script, model: str, inputs: str, target: str = "y") -> Iterator[str]:
    current = model
    for name in script.life:
        yield f"copy = {LIVES[name].source.format(model=current, inputs=inputs)}"
        current = "copy"
    yield from (f"{target} = copy({inputs})", f"original = {model}({inputs})")


def _target(layout: Layout) -> str:
    """A result has the name that it has without any context, so that the two can be compared."""
    return "y" if layout.script.outputs is not None else spell(layout.results)


def _in_context(layout: Layout, inputs: str = "") -> str:
    script, real = layout.script, ", ".join(layout.fed)
    source = CONTEXTS[script.context].source if script.context else "compute({real})"
    symbolic = {k: _symbolic(layout, k) for k in ("static", "dynamic", "unknown") if k in source}
    shapes = [_shape(script.arrays[name], "dynamic") for name in layout.fed]
    target = "gradient" if script.context in GRADIENTS else _target(layout)
    return f"{target} = {source.format(real=real, inputs=inputs, shapes=shapes, **symbolic)}"


def _shape(array: Array, how: str) -> tuple[int | None, ...]:
    free = {"static": (), "dynamic": array.free, "unknown": range(array.values.ndim)}[how]
    return tuple(None if axis in free else size for axis, size in enumerate(array.values.shape))


def _symbolic(layout: Layout, how: str) -> str:
    found = []
    for name in layout.fed:
        array = layout.script.arrays[name]
        dtype = "string" if array.values.dtype.kind in "US" else array.values.dtype.name
        kind = f", {array.holder}=True" if array.holder in ("sparse", "ragged") else ""
        found.append(f'keras.Input(batch_shape={_shape(array, how)}, dtype="{dtype}"{kind})')
    return ", ".join(found)
