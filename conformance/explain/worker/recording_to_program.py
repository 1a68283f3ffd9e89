"""Turns a recorded build into a program."""

import inspect
from collections.abc import Iterator
from typing import Any

import keras

from ... import trees
from ...worker.build_recorder import RecordedCall, Recording, given_arguments
from ..program import Argument, Program, Statement
from ..value_source import NoSource, SourceWriter

_OPERATORS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "matmul": "@", "and": "&", "or": "|", "xor": "^"},
    **{"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "ne": "!="},
}
_TEMPLATES = {
    **{f"__{name}__": f"{{}} {sign} {{}}" for name, sign in _OPERATORS.items()},
    **{"__neg__": "-{}", "__invert__": "~{}", "__abs__": "abs({})", "__getitem__": "{}[{}]"},
}


def to_program(recording: Recording, inputs: int, writer: SourceWriter) -> Program:
    calls = [call for call in recording.calls if call.direct]
    for call in calls[:inputs]:
        writer.name(call.result)
    built, whole = recording.model is not None, recording.returns_model
    steps = [
        _step(call, writer)
        for call in calls[inputs:]
        if not built
        or recording.model is not (call.target if whole else call.result)
        or call.method
    ]
    if whole:
        spelled = writer.spell(recording.model)
    elif built:
        spelled = writer.spell(recording.model.output)
    else:  # The last call raised, and is all that a repro needs.
        spelled = steps[-1].results or steps[-1].callee.partition(".")[0]
    definitions = tuple(writer.definitions.values())
    return Program(inputs, tuple(steps), spelled, tuple(writer.imports), definitions).pruned()


def _step(call: RecordedCall, writer: SourceWriter) -> Statement:
    makes_object = inspect.isclass(call.target)
    given = given_arguments(call)
    if inspect.isfunction(call.target) and call.target.__name__.startswith("__"):
        name, operands = call.target.__name__, list(call.arguments.values())
        if name not in _TEMPLATES:  # Such as `__radd__`.
            name, operands = name.replace("__r", "__", 1), operands[::-1]
        if name not in _TEMPLATES:
            raise NoSource(f"the operator {call.target.__name__}")
        callee, arguments = _TEMPLATES[name], [Argument(None, writer.spell(o)) for o in operands]
    else:
        callee = writer.spell(call.target) + (f".{call.method}" if call.method else "")
        arguments = list(_arguments(call, given, writer))
    if call.method:
        return Statement("", callee, tuple(arguments))
    return Statement(_targets(call.result, writer), callee, tuple(arguments), makes_object)


def _targets(result: Any, writer: SourceWriter) -> str:
    """Lists are unpacked. A dict keeps one name, and its tensors are spelled as lookups."""
    if isinstance(result, list | tuple):
        return "[" + ", ".join(_targets(part, writer) for part in result) + "]"
    name = writer.name(object() if result is None else result)
    if isinstance(result, dict):
        writer.lookups |= {id(leaf): name + place for place, leaf in trees.walk(result)}
    return name


def _arguments(
    call: RecordedCall, given: dict[str, Any], writer: SourceWriter
) -> Iterator[Argument]:
    is_layer_call = isinstance(call.target, keras.Operation) and not call.method
    function = call.target.call if is_layer_call else call.function
    parameters = inspect.signature(function).parameters
    order = [name for name in parameters if name != "self"]
    leading = True

    def keywords_last(pair: tuple[str, Any]) -> bool:
        return pair[0] in parameters and parameters[pair[0]].kind is inspect.Parameter.KEYWORD_ONLY

    for index, (name, value) in enumerate(sorted(given.items(), key=keywords_last)):
        if name == "*":
            yield from (Argument(None, writer.spell(each)) for each in value)
            continue
        parameter = parameters.get(name)
        required = parameter is not None and parameter.default is parameter.empty
        leading = leading and required and order[index : index + 1] == [name]
        yield Argument(None if leading else name, writer.spell(value), optional=not required)
