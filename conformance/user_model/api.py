"""`conformance.check` and `conformance.assert_conforms`, for a model in the caller's process."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import environment
from ..errors import UsageError, storage_errors
from ..execute import devices
from ..execute.pool import Limits, Pool, default_jobs
from ..execute.suite import Setup
from ..judge import ledger_files
from ..scratch import Scratch
from . import input_files, live_model, prepare, run_check
from .example import Example, from_arrays, read_example
from .report import CheckReport
from .request import Request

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
    require: bool = False,
    unsafe: bool = False,
    memory: float = Limits.gigabytes,
    labels: str | None = None,
    expected: Sequence[str] = (),
    min_agreement: float | None = None,
    keep: bool = False,
    verbose: bool = False,
    keras: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    jobs: int | None = None,
    timeout: float = Limits.seconds,
) -> CheckReport:
    """Checks a `keras.Model`, or a file as the `check` command does. See docs/check.md.

    Bad input raises `ValueError`.
    """
    jobs = default_jobs() if jobs is None else jobs
    for name, number in {"memory": memory, "timeout": timeout, "jobs": jobs}.items():
        if not (isinstance(number, int | float) and number > 0):
            raise UsageError(f"{name} must be a number above 0, not {number!r}.")
    if device not in ("cpu", "cuda"):
        raise UsageError(f"device must be 'cpu' or 'cuda', not {device!r}.")
    if keep and not out:
        raise UsageError("keep=True needs `out`, the folder in which to keep the artifacts.")
    limits, ledgers = Limits(jobs, timeout, memory), list(map(Path, _listed(known)))
    with storage_errors(), contextlib.ExitStack() as stack:
        scratch = stack.enter_context(Scratch()).path
        (staging := scratch / "model").mkdir()
        is_file = isinstance(model, str | os.PathLike)
        objects = dict(custom_objects or {})
        if is_file:
            source = input_files.find_source(os.fspath(model), _listed(imports), unsafe, memory)
            source = live_model.with_objects(source, objects, staging) if objects else source
        else:
            objects = live_model.own_objects(model, objects)
            modules = input_files.find_imports(_listed(imports))
            source = replace(live_model.carry(model, objects, staging), imports=modules)
        request = Request(
            source,
            os.fspath(model) if is_file else model.name,
            _listed(backends),
            _listed(paths),
            {name: _sizes(name, sizes) for name, sizes in (dims or {}).items()},
            _example(example, memory, scratch).judged_by(labels, _listed(expected), min_agreement),
            opset,
            tolerance,
            Path(artifact) if artifact else None,
            blame,
            keep,
            verbose,
            known=ledgers,
            require=require,
        )
        request.runners()  # Raises for names that are wrong.
        run_check.output_folder(request, folder := Path(out or scratch / "run"))
        found = environment.find_keras(os.fspath(keras) if keras else None)
        if device == "cuda":
            devices.check_driver()
        ledger = ledger_files.load([*ledgers, *ledger_files.BUILT_IN])
        pool = stack.enter_context(Pool(found, limits, device))
        setup = Setup(pool, (), ledger.for_versions(environment.versions(found)), seed)
        profile = prepare.prepare(request, setup, staging)
        if not is_file and (
            lost := live_model.lost_in_saving(model, objects, profile, staging, seed)
        ):
            return CheckReport(request.name, profile, [lost], [lost.result], None)
        report = run_check.check(request, profile, setup, staging, folder)
    return report if out else replace(report, folder=None)


def assert_conforms(model: Any, **options: Any) -> None:
    """Raises `AssertionError` unless `check(model, **options)` is ok."""
    if not (report := check(model, **options)).ok:
        raise AssertionError(f"The model does not conform.\n{report}")


def _listed(given: Any) -> list[str]:
    return list(map(str, [given] if isinstance(given, str | os.PathLike) else given))


def _sizes(name: str, given: Any) -> list[int]:
    sizes = np.atleast_1d(given)
    if sizes.dtype.kind not in "iu" or not sizes.size or sizes.min() < 1:
        raise UsageError(f"dims['{name}'] must be whole numbers of at least 1, such as [3, 8].")
    return list(map(int, sizes))


def _example(given: Any, gigabytes: float, folder: Path) -> Example:
    if isinstance(given, str | os.PathLike):
        return read_example(Path(given), gigabytes, folder)
    return Example() if given is None else from_arrays(given, folder)
