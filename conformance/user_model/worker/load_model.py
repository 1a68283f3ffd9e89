"""Loads the user's model."""

import contextlib
import functools
import importlib
import importlib.metadata
import importlib.util
import inspect
import os
import pickle
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import keras
import numpy as np

from ...cases.case import Case
from ...cases.grid import Grid
from ...cases.weights_and_inputs import Data
from ...errors import UsageError, suggest
from ...records.error_text import headline, without_local_paths
from ...records.observation import Failure
from ...worker import noise
from ...worker.attempt import SilentFault
from ...worker.build import feed
from .. import as_case
from ..profile import WEIGHTS, Source, read_profile
from .late_weights import may_make_weights, why_lost


def model_grids(folder: Path) -> list[Grid]:
    profile = read_profile(folder)

    def load() -> Any:
        model = load_model(profile.source)
        is_callable = keras.config.backend() == profile.backend or not profile.takes_text
        if may_make_weights(model) and is_callable:
            loaded, case = list(model.weights), Case(grid, (0,))
            model(feed(Data(case, 0, []).inputs(case.sizes[0])), training=False)
            if not profile.source.function and (reason := why_lost(model, loaded)):
                raise SilentFault(reason)
        if (folder / WEIGHTS).exists():
            with np.load(folder / WEIGHTS) as stored:
                model.set_weights([stored[f"arr_{index}"] for index in range(len(stored.files))])
        if profile.samples:
            noise.hold(model)
        return model

    grid = as_case.whole(profile, folder, load)
    return [grid]


def load_model(source: Source) -> Any:
    _share_downloads(source)
    objects = custom_objects(source)
    if source.function is None:
        return keras.saving.load_model(source.file, objects or None, False, not source.unsafe)
    module = _import(source.file)
    functions = [name for name, value in vars(module).items() if callable(value)]
    if source.function not in functions:
        own = [
            n for n in functions if getattr(vars(module)[n], "__module__", "") == module.__name__
        ]
        hint = suggest(source.function, own)
        raise UsageError(f"{source.file} has no function '{source.function}'.{hint}")
    function = getattr(module, source.function)
    try:
        inspect.signature(function).bind()
    except TypeError:
        raise UsageError(f"{source.function}() must work with no arguments. Wrap it.") from None
    keras.src.utils.naming.reset_uids()  # Each call must give its layers the same names.
    if not isinstance(model := function(), keras.Model):
        kind = type(model).__name__
        raise UsageError(f"{source.function}() must return a keras.Model, and returns {kind}.")
    return model


def _share_downloads(source: Source) -> None:
    """A worker has a Keras home of its own, so that the user's settings stay out of it."""
    for name in ("models", "datasets") if source.keras_home else ():
        if (own := Path(source.keras_home, name).expanduser()).is_dir():
            with contextlib.suppress(FileExistsError):
                Path(os.environ["KERAS_HOME"], name).symlink_to(own.resolve())


@functools.cache
def custom_objects(source: Source) -> dict[str, Any]:
    """What the imported modules define counts, whether it is registered or not."""
    sys.dont_write_bytecode = True  # The user's folders stay as they are.
    sys.path += [folder for folder in source.search if folder not in sys.path]
    found = {}
    if source.classes:  # Written by the process that started this one.
        classes = Path(source.classes).read_bytes()
        found = _guarded("carrying the model's classes", lambda: pickle.loads(classes))
    for module in map(_import, [*source.imports, *([source.file] if source.function else [])]):
        for name, value in vars(module).items():
            is_class = inspect.isclass(value) and hasattr(value, "get_config")
            is_own = inspect.isfunction(value) and value.__module__ == module.__name__
            if (is_class and not value.__module__.startswith("keras.")) or is_own:
                found[name] = value
    return found


@functools.cache
def _import(name: str) -> ModuleType:
    if not name.lower().endswith(".py"):
        return _guarded(f"--import {name}", lambda: importlib.import_module(name))
    file = Path(name)
    sys.path.append(str(file.parent))
    # Under its own name, which saved configs hold, unless that would hide another module.
    known = importlib.util.find_spec(file.stem) if file.stem.isidentifier() else None
    if known and known.origin == name:
        return _guarded(name, lambda: importlib.import_module(file.stem))
    alias = "_user_" + re.sub(r"\W", "_", file.stem)
    loader = importlib.machinery.SourceFileLoader(alias, name)
    spec = importlib.util.spec_from_loader(alias, loader)
    assert spec is not None
    sys.modules[alias] = module = importlib.util.module_from_spec(spec)
    _guarded(name, lambda: loader.exec_module(module))
    return module


def _guarded(what: str, action: Callable[[], Any]) -> Any:
    try:
        return action()
    except (Exception, SystemExit) as error:
        _refuse_broken_keras_hub(traceback.format_exc())
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = "" if "importlib" in last.filename else f" (at {last.filename}:{last.lineno})"
        fix = " Install it, or give its .py file." if isinstance(error, ImportError) else ""
        raise UsageError(f"{what}: {type(error).__name__}: {error}{place}.{fix}") from error


def _refuse_broken_keras_hub(error_text: str) -> None:
    """KerasHub imports private parts of Keras, so a new release of Keras can break it."""
    if "keras_hub" not in error_text or not importlib.util.find_spec("keras_hub"):
        return
    try:
        importlib.import_module("keras_hub")
    except (ImportError, AttributeError) as error:
        if "keras.src" not in str(error):
            return
        hub = importlib.metadata.distribution("keras-hub")
        oldest = re.findall(r"^keras>=(\d+\.\d+)", "\n".join(hub.requires or ()), re.MULTILINE)
        other = (
            f"--keras {oldest[0]}.0, the oldest that it supports" if oldest else "another --keras"
        )
        raise UsageError(
            f"KerasHub {hub.version} cannot be imported on Keras {keras.__version__}:"
            f" {without_local_paths(str(error))}. Upgrade keras-hub, or give {other}."
        ) from None


def unknown_object(error_text: str) -> str:
    """The name of the class or function that Keras could not find, if that was the error."""
    pattern = r"Could not locate (?:class|function) '(.+?)'|Unknown \w+: '(.+?)'"
    return "".join(["", *re.findall(pattern, error_text)][-1])


def why_not_loaded(source: Source, failure: Failure) -> str:
    """Why the model did not load, and what to do. It raises if no other backend could do better."""
    name, text = Path(source.file).name, failure.text
    if "safe_mode" in text or "enable_unsafe_deserialization" in text:
        raise UsageError(
            f"{name} holds Python code, such as a Lambda layer, which safe mode refuses to run."
            " If you trust the file, add --unsafe."
        )
    _refuse_broken_keras_hub(f"{text} {failure.traceback}")
    wanted = unknown_object(text)
    if source.is_from_keras_2 and (wanted in ("", "Functional", "Sequential", "TFOpLambda")):
        raise UsageError(
            f"Keras {source.written_by} wrote {name}, and Keras 3 cannot load it: {headline(text)}."
            " Build the model with Keras 3 in a function that loads the weights, and check"
            " file.py:function. --expected then compares it with outputs recorded from Keras 2."
        )
    if wanted:
        if source.classes:
            raise UsageError(f"The workers lack '{wanted}'. Pass it in custom_objects.")
        raise UsageError(f"{name} uses '{wanted}', which Keras lacks. Add --import MODULE.")
    if source.function:
        return f"{source.function}() raised {headline(text)}. Make it return a model."
    return (
        f"Keras {keras.__version__} cannot load {name}: {headline(text)}. Save it again, add"
        " --import for its custom objects, or give --keras the version that wrote it."
    )
