"""Keras's losses, metrics, optimizers and the like, which routines test."""

import functools
import inspect
import operator
from typing import Any

import keras

from ..cases.case_files import ROUTINE_MODULES

# Base classes, and the functions that look the others up.
_NOT_TESTED_ALONE = {
    *("Loss", "Metric", "Optimizer", "LearningRateSchedule", "Initializer", "Regularizer"),
    *("Constraint", "get", "serialize", "deserialize"),
}


@functools.cache
def public_objects() -> dict[str, Any]:
    """By every public name, such as `losses.Huber`."""
    return {
        f"{module}.{name}": member
        for module in ROUTINE_MODULES
        for name, member in inspect.getmembers(operator.attrgetter(module)(keras))
        if inspect.isclass(member) or inspect.isfunction(member)
        if member.__name__ not in _NOT_TESTED_ALONE
    }


@functools.cache
def main_names() -> dict[str, str]:
    """For each public name, the one that stands for its object. Most losses are metrics too."""
    first: dict[Any, str] = {}
    return {
        alias: first.setdefault(member, f"{alias.rpartition('.')[0]}.{member.__name__}")
        for alias, member in public_objects().items()
    }
