"""`conformance.check`, `assert_conforms` and `export`, for a model in the caller's process."""

import contextlib
import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..errors import UsageError, storage_errors
from ..execute import devices
from ..execute.pool import Limits, default_jobs
from ..execute.suite import Setup, open_setup
from ..ledger import files as ledger_files
from ..scratch import Scratch
from . import input_files, live_model, prepare, run_check
from .example import Example, from_arrays, read_example
from .exporting import attempts, search
from .exporting.destination import Destination
from .exporting.report import ExportReport
from .profile import ModelProfile, Source
from .report import CheckReport, RunnerResult, failure_in_words
from .request import Request

# pytest and unittest leave these frames out of a failure's traceback.
__tracebackhide__ = __unittest = True
_ONLY_FOR_CHECK = {"paths", "artifact", "known", "blame", "out", "require", "keep", "verbose"}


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
    reference: str | None = None,
    packages: Sequence[str] = (),
) -> CheckReport:
    """Checks a `keras.Model`, or a file as the `check` command does. See docs/check.md.

    Bad input raises `ValueError`.
    """
    given = SimpleNamespace(**locals())
    if keep and not out:
        raise UsageError("keep=True needs `out`, the folder in which to keep the artifacts.")
    with storage_errors(), contextlib.ExitStack() as stack:
        call = _Call(given, stack)
        call.request.runners()  # Raises for names that are wrong.
        run_check.output_folder(call.request, folder := Path(out or call.scratch / "run"))
        setup, profile, lost = call.prepare()
        if lost:
            return CheckReport(call.request.name, profile, [lost], [lost.result], None)
        report = run_check.check(call.request, profile, setup, call.staging, folder)
    return report if out else replace(report, folder=None)


def export(
    model: Any,
    file: str | os.PathLike[str],
    format: str = "onnx",
    *,
    fix: Mapping[str, int] | None = None,
    minutes: float = search.MINUTES,
    lookups_apart: bool = False,
    **options: Any,
) -> ExportReport:
    """Writes a file that has passed `check`, as the `export` command does. See docs/export.md.

    It takes those options of `check` that say what to try the model on. The report is false if
    nothing passed, and no file is written then. Bad input raises `ValueError`.
    """
    for name in sorted(options.keys() & _ONLY_FOR_CHECK):
        raise UsageError(f"`{name}` is an option of check, and not of export. Leave it out.")
    given = inspect.signature(check).bind(model, **options)
    given.apply_defaults()
    _check_positive(minutes=minutes, **(fix or {}))
    with storage_errors(), contextlib.ExitStack() as stack:
        call = _Call(SimpleNamespace(**given.arguments), stack)
        request = call.request = attempts.narrowed(replace(call.request, format=format))
        destination = Destination(Path(file), format, request.inputs)
        setup, profile, lost = call.prepare()
        if lost:
            raise UsageError(
                f"Saving changes {request.name}, so no copy of it can be exported:"
                f" {failure_in_words(lost.result)}. Export file.py:function, which is not saved."
            )
        consent = search.Consent(fix or {}, lookups_apart)
        return search.export(request, profile, setup, call.staging, destination, consent, minutes)


class _Call:
    """The arguments of `check` as a request. What it opens is closed with the `stack`."""

    def __init__(self, given: SimpleNamespace, stack: contextlib.ExitStack) -> None:
        self._given, self._stack = given, stack
        jobs = default_jobs() if given.jobs is None else given.jobs
        _check_positive(memory=given.memory, timeout=given.timeout, jobs=jobs)
        if given.device not in ("cpu", "cuda"):
            raise UsageError(f"device must be 'cpu' or 'cuda', not {given.device!r}.")
        self._limits = Limits(jobs, given.timeout, given.memory)
        self.scratch = stack.enter_context(Scratch()).path
        self.staging = self.scratch / "model"
        self.staging.mkdir()
        self._is_file = isinstance(given.model, str | os.PathLike)
        self._objects = dict(given.custom_objects or {})
        source, example = self._source(), _example(given.example, given.memory, self.scratch)
        self.request = Request(
            source,
            os.fspath(given.model) if self._is_file else given.model.name,
            devices.choose_backends(given.device, _listed(given.backends)),
            _listed(given.paths),
            {name: _sizes(name, sizes) for name, sizes in (given.dims or {}).items()},
            example.judged_by(given.labels, _listed(given.expected), given.min_agreement),
            given.opset,
            given.tolerance,
            Path(given.artifact) if given.artifact else None,
            given.blame,
            given.keep,
            given.verbose,
            known=list(map(Path, _listed(given.known))),
            require=given.require,
            reference=given.reference or "",
            files=[Path(given.example)] if isinstance(given.example, str | os.PathLike) else [],
        )

    def _source(self) -> Source:
        given, imports = self._given, _listed(self._given.imports)
        if self._is_file:
            found = input_files.find_source(
                os.fspath(given.model), imports, given.unsafe, given.memory
            )
            return (
                live_model.with_objects(found, self._objects, self.staging)
                if self._objects
                else found
            )
        self._objects = live_model.own_objects(given.model, self._objects)
        modules = input_files.find_imports(imports)
        return replace(live_model.carry(given.model, self._objects, self.staging), imports=modules)

    def prepare(self) -> tuple[Setup, ModelProfile, RunnerResult | None]:
        """The last is the failure of a live model that differs from its saved copy."""
        given = self._given
        ledger = ledger_files.load([*self.request.known, *ledger_files.BUILT_IN])
        keras = os.fspath(given.keras) if given.keras else None
        releases = _listed(given.packages)
        setup = self._stack.enter_context(
            open_setup(keras, self._limits, given.device, (), ledger, given.seed, releases)
        )
        profile = prepare.prepare(self.request, setup, self.staging)
        if self._is_file:
            return setup, profile, None
        lost = live_model.lost_in_saving(
            given.model, self._objects, profile, self.staging, given.seed
        )
        return setup, profile, lost


def _check_positive(**numbers: Any) -> None:
    for name, number in numbers.items():
        if not (isinstance(number, int | float) and number > 0):
            raise UsageError(f"{name} must be a number above 0, not {number!r}.")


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
