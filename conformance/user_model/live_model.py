"""Takes a model from the caller's process to the workers, and sees that it arrives unchanged."""

import contextlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..cases.case import Case
from ..cases.weights_and_inputs import Data, case_seed
from ..errors import UsageError
from ..paths import Role, runner_for
from ..records.error_text import headline
from ..records.sentences import make_finding
from ..records.verdicts import Comparison, Result
from . import as_case
from .profile import ModelProfile, Source
from .report import Blamed, RunnerResult


def own_objects(model: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The model's custom classes and functions, which Keras needs in order to load it."""
    keras = sys.modules.get("keras")
    if keras is None or not isinstance(model, keras.Model):
        raise UsageError(f"Give a keras.Model or the name of a file, not {type(model).__name__}.")
    if not model.built:
        raise UsageError("The model was never built. Call it once, or start it with keras.Input.")
    parts = [
        p for layer in model._flatten_layers() for p in (layer, *getattr(layer, "operations", ()))
    ]
    functions: list[Any] = [
        getattr(part, name, None) for part in parts for name in ("activation", "function")
    ]
    objects = {
        each.__name__: each
        for each in [*map(type, parts), *(f for f in functions if hasattr(f, "__code__"))]
        if not each.__module__.startswith("keras.") and each.__name__.isidentifier()
    }
    registered = keras.saving.get_custom_objects()
    objects |= {name: each for name, each in registered.items() if each in objects.values()}
    return objects | dict(given)


def carry(model: Any, objects: Mapping[str, Any], folder: Path) -> Source:
    """Workers get the model as a file."""
    # The model is the caller's own code, so safe mode would protect nobody.
    source = with_objects(Source(str(folder / "model.keras"), unsafe=True), objects, folder)
    with _carrying():
        model.save(source.file)
    return source


def with_objects(source: Source, objects: Mapping[str, Any], folder: Path) -> Source:
    """Workers get the classes and functions that they could not import, by value."""
    import cloudpickle

    homes = {sys.modules.get(getattr(each, "__module__", "")) for each in objects.values()}
    local = [module for module in homes if module and _is_local(module)]
    fresh = [m for m in local if m.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    with _carrying(), contextlib.ExitStack() as stack:
        for module in fresh:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        (classes := folder / "classes.pickle").write_bytes(cloudpickle.dumps(dict(objects)))
    search = (*source.search, *map(os.path.abspath, sys.path))
    return replace(source, search=search, classes=str(classes))


@contextlib.contextmanager
def _carrying() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001  (pickle and the user's get_config raise anything)
        raise UsageError(
            f"The model cannot be carried to the workers: {headline(str(error))}. Its classes need"
            " a get_config, and must use no global that cannot be pickled; or put the model in a"
            " function, and check 'file.py:function'."
        ) from None


def lost_in_saving(
    model: Any, objects: dict[str, Any], profile: ModelProfile, folder: Path, seed: int
) -> RunnerResult | None:
    """A failure, if the saved copy gives other outputs than the live model.

    Workers have only the copy, so their verdicts would then say nothing about the caller's model.
    """
    from .worker.compare_reload import find_difference

    case = Case(as_case.whole(profile, folder, lambda: model), (0,))
    inputs = Data(case, case_seed(case, seed), []).inputs(case.sizes[0])
    if (loss := find_difference(model, profile.source.file, objects, inputs)) is None:
        return None
    backend = sys.modules["keras"].config.backend()
    findings = [
        make_finding(
            "outputs",
            Comparison("wrong_value", reason=loss.detail),
            case.sizes[0],
            ("the live model",),
        )
    ]
    runner = runner_for(Role.RELOAD, backend)
    result = Result(case.id, (), str(runner), backend, runner.path, "wrong_value", None, findings)
    cause = (
        "The model changes when it is saved and loaded, so nothing else was checked."
        " Its get_config may leave out an argument."
    )
    blamed = [Blamed([loss.name], loss.kind, False, loss.detail, case.id)]
    return RunnerResult(replace(result, blame=(loss.name,)), False, True, blamed, cause)


def _is_local(module: Any) -> bool:
    installed = (*site.getsitepackages(), sysconfig.get_path("stdlib"))
    return not (getattr(module, "__file__", None) or "").startswith(installed)
