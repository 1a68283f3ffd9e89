"""Reads the results of a script, and the state of the objects that it made."""

import functools
import inspect
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from ...worker.to_numpy import to_outputs, to_specs
from ..tasks import Answer, Program
from .helpers import as_fact, sample

_MOST_VALUES = 20_000
_MOST_PARTS = 200
# These say where a thing is kept or how it is called, and not what it does.
_INCIDENTAL = ("name", "path", "module", "shared_object_id", "code", "registered_name")
_MODEL_FACTS = ("get_compile_config()", "count_params()", "metrics_names", "logs", "losses")


def look_at(scope: dict[str, Any], program: Program, found: Answer) -> None:
    seen: set[int] = set()
    for name in (name for name in program.watched if name in scope):
        value = scope[name]
        if name in program.arrays:
            _note_input(name, value, program.arrays[name], found)
        elif _is_keras_object(value):
            if id(value) not in seen:
                _note_object(name, value, found)
            seen.add(id(value))
        elif isinstance(value, keras.callbacks.History):
            _note(f"{name}.history", value.history, found)
        else:
            _note(name, value, found)


def _is_keras_object(value: Any) -> bool:
    return hasattr(value, "get_config") and not inspect.isclass(value) and not _is_array(value)


def _is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype") and not inspect.isclass(value)


def _note_input(name: str, value: Any, given: np.ndarray, found: Answer) -> None:
    if (
        _is_array(value)
        and given.dtype.kind in "fiub"
        and keras.config.backend() in ("torch", "numpy")
    ):
        (now,) = to_outputs(value)
        is_kept = np.array_equal(now.values, given.astype(now.values.dtype), equal_nan=True)
        found.facts[f"unchanged({name})"] = str(is_kept)


def _note(place: str, value: Any, found: Answer) -> None:
    if len(found.outputs) + len(found.specs) > _MOST_PARTS:
        return
    if isinstance(value, keras.KerasTensor):
        (found.specs[place],) = to_specs(value)
    elif isinstance(value, dict):
        found.facts[f"sorted(map(str, {place}))"] = as_fact(sorted(map(str, value)))
        for key, each in value.items():
            _note(f"{place}[{key!r}]", each, found)
    elif isinstance(value, list | tuple):
        found.facts[f"len({place})"] = str(len(value))
        for index, each in enumerate(value[:_MOST_PARTS]):
            _note(f"{place}[{index}]", each, found)
    elif _is_array(value) or isinstance(value, float):
        (output,) = to_outputs(value)
        if output.values.size > _MOST_VALUES:
            found.facts[f"tuple({place}.shape)"] = str(output.values.shape)
            place, output = f"sample({place})", replace(output, values=sample(output.values))
        found.outputs[place] = replace(output, place=place)
    elif isinstance(value, str | int | None):
        found.facts[place] = as_fact(value)
    if (mask := getattr(value, "_keras_mask", None)) is not None and "_keras_mask" not in place:
        _note(f"{place}._keras_mask", mask, found)


def _note_object(name: str, it: Any, found: Answer) -> None:
    held = "weights" if isinstance(it, keras.layers.Layer) else "variables"
    _note(f"{name}.{held}", list(getattr(it, held, ())), found)
    is_model = isinstance(it, keras.Model)
    # A model's config is a file format, which a reload judges.
    for expression in _MODEL_FACTS if is_model else ("get_config()", *_properties(it.__class__)):
        try:
            value = getattr(it, expression.removesuffix("()"))
            value = value() if expression.endswith("()") else value
        except AttributeError:
            continue
        except Exception as error:  # noqa: BLE001  (Raising is an answer.)
            found.facts[f"{name}.{expression}"] = f"raises {type(error).__name__}"
            continue
        if "config" in expression:
            _note_config(f"{name}.{expression}", value, found)
        elif not isinstance(value, keras.Variable | keras.KerasTensor):
            _note(f"{name}.{expression}", value, found)


@functools.cache
def _properties(cls: Any) -> list[str]:
    """Those that every layer has are left out, but for the losses."""
    common = set(dir(keras.layers.Layer)) - {"losses"}
    found = inspect.getmembers_static(cls, lambda member: isinstance(member, property))
    return [n for n, _ in found if not n.startswith("_") and n not in (*common, *_INCIDENTAL)]


def _note_config(place: str, value: Any, found: Answer) -> None:
    if isinstance(value, dict):
        for key in (key for key in value if key not in _INCIDENTAL):
            _note_config(f"{place}[{key!r}]", value[key], found)
    elif isinstance(value, list | tuple) and len(value) <= _MOST_PARTS:
        found.facts[f"len({place})"] = str(len(value))
        for index, each in enumerate(value):
            _note_config(f"{place}[{index}]", each, found)
    elif isinstance(value, np.generic | str | int | float | None):
        found.facts[place] = as_fact(value)
