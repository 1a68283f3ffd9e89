"""Swaps functions of Keras and of the frameworks, wherever they are called from."""

import contextlib
import functools
import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

import keras


@contextlib.contextmanager
def replaced(
    replacements: Mapping[str, Callable[..., Any]], acted: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """The names and the functions are those of `Remedy.replaces`."""
    with contextlib.ExitStack() as undo:
        for name, replacement in replacements.items():
            places = _places(name)
            # All get the same function, by which a second replacement finds them again.
            swapped = places and _swapped(getattr(*places[0]), replacement, acted)
            for holder, attribute in places:
                undo.enter_context(mock.patch.object(holder, attribute, swapped))
        yield


def _swapped(original: Any, replacement: Any, acted: Callable[[], None]) -> Callable[..., Any]:
    @functools.wraps(original)
    def function(*args: Any, **kwargs: Any) -> Any:
        result = replacement(original, *args, **kwargs)
        if result is NotImplemented:
            return original(*args, **kwargs)
        acted()
        return result

    return function


def _places(name: str) -> list[tuple[Any, str]]:
    """There are none for a name that this release lacks."""
    path, _, attribute = name.rpartition(".")
    if path.startswith("backend."):
        backend, module = f"keras.src.backend.{keras.config.backend()}", path.partition(".")[2]
        holder = sys.modules.get(f"{backend}.ops.{module}", sys.modules.get(f"{backend}.{module}"))
    else:
        holder = pkgutil.resolve_name(path)
    if (original := getattr(holder, attribute, None)) is None:
        return []
    if isinstance(holder, type) or not path.startswith(("backend.", "keras.")):
        return [(holder, attribute)]
    # Keras's modules import each other's functions by name.
    modules = (module for key, module in list(sys.modules.items()) if key.startswith("keras"))
    return [(each, attribute) for each in modules if vars(each).get(attribute) is original]


def running_layer() -> list[str]:
    """The name of the innermost layer that is being called, if any is."""
    frame: Any = sys._getframe()
    while frame:
        if frame.f_code.co_name == "__call__":
            layer = frame.f_locals.get("self")
            if isinstance(layer, keras.Operation):
                return [layer.name]
        frame = frame.f_back
    return []
