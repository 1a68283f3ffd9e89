"""`conformance.check` and `conformance.assert_conforms`, for a model in the caller's process."""

import contextlib
import os
import site
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..cases.data import Data, case_seed
from ..cases.point import Case
from ..errors import UsageError
from ..execute import environment
from ..execute.pool import Limits, Pool, default_jobs
from ..execute.store import Store
from ..judge import ledger_files
from ..judge.headlines import headline
from ..judge.verdicts import Finding, Result
from ..suite import Setup
from . import files, grids, inquiry, preparing
from .outcome import Blamed, Outcome, Row
from .request import Request
from .study import Source, Study

# pytest and unittest leave these frames out of a failure's traceback.
__tracebackhide__ = __unittest = True


def check(
    model: Any,
    *,
    backends: Sequence[str] = (),
    paths: Sequence[str] = (),
    dims: Mapping[str, Sequence[int]] | None = None,
    example: Any = None,
    opset: int | None = None,
    tolerance: float | None = None,
    artifact: str | os.PathLike[str] | None = None,
    imports: Sequence[str] = (),
    custom_objects: Mapping[str, Any] | None = None,
    known: Sequence[str | os.PathLike[str]] = (),
    blame: bool = True,
    out: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> Outcome:
    """Checks a `keras.Model`, or a file as the `check` command does. See docs/check.md.

    Bad input raises `ValueError`.
    """
    limits, ledgers = Limits(default_jobs()), list(map(Path, _listed(known)))
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="conformance-")))
        (staging := scratch / "model").mkdir()
        is_file = isinstance(model, str | os.PathLike)
        objects = {} if is_file else _own_objects(model, custom_objects or {})
        request = Request(
            files.find_source(os.fspath(model), _listed(imports), False, limits.gigabytes)
            if is_file
            else _carry(model, objects, staging),
            os.fspath(model) if is_file else model.name,
            _listed(backends),
            _listed(paths),
            {name: _sizes(name, sizes) for name, sizes in (dims or {}).items()},
            _arrays(example, limits.gigabytes),
            opset,
            tolerance,
            Path(artifact) if artifact else None,
            blame,
            known=ledgers,
        )
        request.runners()  # Raises for names that are wrong.
        Store.check_target(folder := Path(out or scratch / "run"))
        keras = environment.find_keras(None)
        ledger = ledger_files.load([*ledgers, *ledger_files.BUILT_IN])
        pool = stack.enter_context(Pool(keras, limits))
        setup = Setup(pool, (), ledger.for_versions(environment.versions(keras)), seed)
        study = preparing.prepare(request, setup, staging)
        if not is_file and (lost := _lost_in_saving(model, objects, study, staging, seed)):
            return Outcome(request.name, study, [lost], [lost.result], None)
        outcome = inquiry.check(request, study, setup, staging, folder)
    return outcome if out else replace(outcome, folder=None)


def assert_conforms(model: Any, **options: Any) -> None:
    """Raises `AssertionError` unless `check(model, **options)` is ok."""
    if not (outcome := check(model, **options)).ok:
        raise AssertionError(f"The model does not conform.\n{outcome}")


def _listed(given: Any) -> list[str]:
    return list(map(str, [given] if isinstance(given, str | os.PathLike) else given))


def _sizes(name: str, given: Any) -> list[int]:
    sizes = np.atleast_1d(given)
    if sizes.dtype.kind not in "iu" or not sizes.size or sizes.min() < 1:
        raise UsageError(f"dims['{name}'] must be whole numbers of at least 1, such as [3, 8].")
    return list(map(int, sizes))


def _arrays(example: Any, gigabytes: float) -> dict[str, np.ndarray]:
    if example is None:
        return {}
    if isinstance(example, str | os.PathLike):
        return files.read_example(Path(example), gigabytes)
    if not isinstance(example, Mapping):
        several = example if isinstance(example, list | tuple) else [example]
        example = {f"arr_{index}": values for index, values in enumerate(several)}
    return {
        name: np.asarray(v.detach().cpu() if hasattr(v, "detach") else v)
        for name, v in example.items()
    }


def _own_objects(model: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The classes and functions that a load must be told of."""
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


def _carry(model: Any, objects: Mapping[str, Any], folder: Path) -> Source:
    """Workers get the model as a file, and the classes that they could not import, by value."""
    import cloudpickle

    local = {
        m for each in objects.values() if (m := sys.modules.get(each.__module__)) and _is_local(m)
    }
    fresh = [m for m in local if m.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    try:
        for module in fresh:
            cloudpickle.register_pickle_by_value(module)
        (folder / "classes.pickle").write_bytes(cloudpickle.dumps(objects))
        model.save(folder / "model.keras")
    except Exception as error:  # noqa: BLE001  (pickle and the user's get_config raise anything)
        raise UsageError(
            f"The model cannot be carried to the workers: {headline(str(error))}. Its classes need"
            " a get_config, and must use no global that cannot be pickled; or put the model in a"
            " function, and check 'file.py:function'."
        ) from None
    finally:
        for module in fresh:
            cloudpickle.unregister_pickle_by_value(module)
    search = tuple(os.path.abspath(entry) for entry in sys.path)
    # The model is the caller's own code, so safe mode would protect nobody.
    return Source(
        str(folder / "model.keras"), None, (), search, True, str(folder / "classes.pickle")
    )


def _lost_in_saving(
    model: Any, objects: dict[str, Any], study: Study, folder: Path, seed: int
) -> Row | None:
    """Workers have only the copy. If that is another model, their verdicts would mean nothing."""
    from .reloading import find_loss

    case = Case(grids.whole(study, folder), (0,))
    inputs = Data(case, case_seed(case, seed), []).inputs(case.sizes[0])
    if (loss := find_loss(model, study.source.file, objects, inputs)) is None:
        return None
    backend = sys.modules["keras"].config.backend()
    findings = [Finding("wrong_value", loss.detail, case.sizes[0], "the live model")]
    result = Result(
        case.id, (), f"{backend}/keras_file", backend, "keras_file", "wrong_value", None, findings
    )
    cause = (
        "The model changes when it is saved and loaded, so nothing else was checked."
        " Its get_config may leave out an argument."
    )
    blamed = [Blamed([loss.name], loss.kind, False, loss.detail, case.id)]
    return Row(replace(result, blame=(loss.name,)), False, True, blamed, cause)


def _is_local(module: Any) -> bool:
    installed = (*site.getsitepackages(), sysconfig.get_path("stdlib"))
    return not (getattr(module, "__file__", None) or "").startswith(installed)
