"""The numbers in a model's layers at which its behaviour may change with the input's size."""

import inspect
import re
from typing import Any

from ... import trees
from ...worker.build import all_layers

_ABOUT_SIZE = re.compile(r"length|height|width|size|window|steps|max|position|crop|block|chunk")


def landmarks(model: Any) -> list[int]:
    """Those whose name speaks of a size come first, then those in custom code, then the rest."""
    named: list[Any] = []
    written: list[Any] = []
    others: list[Any] = []
    for layer in (model, *all_layers(model)):
        is_custom = not type(layer).__module__.startswith("keras.")
        for name, value in vars(layer).items():
            if isinstance(value, int | tuple) and not name.startswith("_"):
                found = named if _ABOUT_SIZE.search(name) else others if is_custom else []
                found += trees.flatten(value)
        function = type(layer).call if is_custom else getattr(layer, "function", None)
        if code := getattr(function and inspect.unwrap(function), "__code__", None):
            written += code.co_consts
    groups = ({n for n in group if type(n) is int} for group in (named, written, others))
    return list(dict.fromkeys(n for group in groups for n in sorted(group, reverse=True)))
