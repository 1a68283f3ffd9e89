"""Turns a recorded build into a sketch. Workers only."""

import inspect
from collections.abc import Iterator
from typing import Any

import keras

from ... import trees
from ...worker.build_recorder import Call, Recording, given_arguments
from ..program import Argument, Sketch, Step
from ..value_source import Speller, Unspellable

_OPERATORS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "matmul": "@", "and": "&", "or": "|", "xor": "^"},
    **{"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "ne": "!="},
}
_TEMPLATES = {
    **{f"__{name}__": f"{{}} {sign} {{}}" for name, sign in _OPERATORS.items()},
    **{"__neg__": "-{}", "__invert__": "~{}", "__abs__": "abs({})", "__getitem__": "{}[{}]"},
}


def sketch(recording: Recording, inputs: int, speller: Speller) -> Sketch:
    calls = [call for call in recording.calls if call.direct]
    for call in calls[:inputs]:
        speller.name(call.result)
    built, whole = recording.model is not None, recording.returns_model
    steps = [
        _step(call, speller)
        for call in calls[inputs:]
        if not built
        or recording.model is not (call.target if whole else call.result)
        or call.method
    ]
    if whole:
        spelled = speller.spell(recording.model)
    elif built:
        spelled = speller.spell(recording.model.output)
    else:  # The last call raised, and is all that a repro needs.
        spelled = steps[-1].results or steps[-1].callee.partition(".")[0]
    definitions = tuple(speller.definitions.values())
    return Sketch(inputs, tuple(steps), spelled, tuple(speller.imports), definitions).pruned()


def _step(call: Call, speller: Speller) -> Step:
    makes_object = inspect.isclass(call.target)
    given = given_arguments(call)
    if inspect.isfunction(call.target) and call.target.__name__.startswith("__"):
        name, operands = call.target.__name__, list(call.arguments.values())
        if name not in _TEMPLATES:  # Such as `__radd__`.
            name, operands = name.replace("__r", "__", 1), operands[::-1]
        if name not in _TEMPLATES:
            raise Unspellable(f"the operator {call.target.__name__}")
        callee, arguments = _TEMPLATES[name], [Argument(None, speller.spell(o)) for o in operands]
    else:
        callee = speller.spell(call.target) + (f".{call.method}" if call.method else "")
        arguments = list(_arguments(call, given, speller))
    if call.method:
        return Step("", callee, tuple(arguments))
    return Step(_targets(call.result, speller), callee, tuple(arguments), makes_object)


def _targets(result: Any, speller: Speller) -> str:
    """Lists are unpacked. A dict keeps one name, and its tensors are spelled as lookups."""
    if isinstance(result, list | tuple):
        return "[" + ", ".join(_targets(part, speller) for part in result) + "]"
    name = speller.name(object() if result is None else result)
    if isinstance(result, dict):
        speller.lookups |= {id(leaf): name + place for place, leaf in trees.walk(result)}
    return name


def _arguments(call: Call, given: dict[str, Any], speller: Speller) -> Iterator[Argument]:
    is_layer_call = isinstance(call.target, keras.Operation) and not call.method
    function = call.target.call if is_layer_call else call.function
    parameters = inspect.signature(function).parameters
    order = [name for name in parameters if name != "self"]
    leading = True

    def keywords_last(pair: tuple[str, Any]) -> bool:
        return pair[0] in parameters and parameters[pair[0]].kind is inspect.Parameter.KEYWORD_ONLY

    for index, (name, value) in enumerate(sorted(given.items(), key=keywords_last)):
        if name == "*":
            yield from (Argument(None, speller.spell(each)) for each in value)
            continue
        parameter = parameters.get(name)
        required = parameter is not None and parameter.default is parameter.empty
        leading = leading and required and order[index : index + 1] == [name]
        yield Argument(None if leading else name, speller.spell(value), optional=not required)
