"""The first step of `check`: loads and profiles the model, so that bad input fails before a run."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import UsageError, storage_errors
from ..execute import devices, plan
from ..execute.pool import Job
from ..execute.suite import Setup
from ..paths import Runner
from ..records.observation import Failure
from ..tasks import Observe
from . import input_files
from .profile import WHOLE, Decision, ModelProfile, write_profile
from .request import Request
from .size_search import check_fits
from .sources import whole_model
from .tasks import NEEDS_TENSORFLOW, CopyExternalData, FindDecisions, MakeProfile

ARTIFACT = "artifact"  # The folder within the profile's.
# The backends on which the model is profiled, in order of how quickly they try many sizes.
_PROBERS = ("torch", "tensorflow", "jax")


def prepare(request: Request, setup: Setup, folder: Path) -> ModelProfile:
    runners, pool = request.runners(), setup.pool
    for name, sizes in request.dims.items():
        check_fits({name: max(sizes)}, max(sizes), pool.limits.gigabytes)
    if request.artifact:
        with storage_errors(folder):
            input_files.stage_artifact(request.artifact, folder / ARTIFACT)
    backends = list(dict.fromkeys(runner.backend for runner in runners))
    probers = [backend for backend in _PROBERS if backend in backends] or ["jax"]
    pool.warm(probers[0])
    other = plan.witness(*backends) if len(backends) == 1 else backends[-1]
    pool.warm(request.reference or other)
    devices.check_backends(pool, backends)
    devices.check_writers(pool, runners)
    found = _profile(request, setup, folder, probers)
    # Only TensorFlow runs a model that takes text, though another backend can export the rest.
    only = "tensorflow" * bool(request.format and found.takes_text)
    found = replace(found, tolerance=request.tolerance, reference=request.reference or only)
    found = _with_decisions(found, setup, folder) if found.has_own_code else found
    return _as_declared(found, request, setup, folder, runners[0]) if request.artifact else found


def _profile(request: Request, setup: Setup, folder: Path, probers: Sequence[str]) -> ModelProfile:
    source = replace(request.source, file=input_files.loadable(request.source, folder))
    task = MakeProfile(source, str(folder), request.dims, request.example, setup.seed)
    task = replace(task, gigabytes=setup.pool.limits.gigabytes, for_export=bool(request.format))
    reasons: list[str] = []
    for backend in dict.fromkeys([*probers, "tensorflow"]):  # A model may be written for one.
        if backend not in probers and not (request.format and NEEDS_TENSORFLOW in reasons[0]):
            break
        (found,) = setup.pool.gather([Job(backend, "questions", task, alone=True)])
        if isinstance(found, Failure) and found.stage == "export":  # Large sizes were too much.
            job = Job(backend, "questions", replace(task, real_sizes=False), alone=True)
            (found,) = setup.pool.gather([job])
        if isinstance(found, ModelProfile):
            return replace(found, backend=backend)
        if isinstance(found, Failure) and found.stage == "run":
            asked = " ".join(f"{name}={max(sizes)}" for name, sizes in request.dims.items())
            raise UsageError(f"--dim {asked}: {found.text}. Give smaller sizes.")
        reasons.append(
            f"Loading the model failed: {found.text}." if isinstance(found, Failure) else found
        )
    raise UsageError(reasons[0])


def _with_decisions(found: ModelProfile, setup: Setup, folder: Path) -> ModelProfile:
    write_profile(folder, found)
    for probes in (True, False):  # A large size may be too much for the worker.
        task = FindDecisions(str(folder), setup.seed, probes)
        (answer,) = setup.pool.gather([Job(found.backend, "questions", task, alone=True)])
        if not isinstance(answer, Failure):
            return replace(found, sizes=[*found.sizes, *answer[0]], decisions=tuple(answer[1]))
    return replace(found, decisions=(Decision(f"the model's own code (unwatched: {answer.text})"),))


def _as_declared(
    found: ModelProfile, request: Request, setup: Setup, folder: Path, runner: Runner
) -> ModelProfile:
    """An artifact that was exported for fixed sizes is held to those."""
    found = replace(found, weights=("own",))
    if request.artifact and request.artifact.suffix.lower() == ".onnx":
        copying = CopyExternalData(str(request.artifact.resolve()), str(folder / ARTIFACT))
        setup.pool.ask(runner.backend, copying)
    write_profile(folder, found)
    task = Observe(WHOLE, runner, (whole_model(folder),), setup.seed)
    task = replace(task, folder=str(folder / ARTIFACT), exports=False)
    (seen,) = setup.pool.gather([Job(runner.backend, runner.path, task, alone=True)])
    specs = [] if isinstance(seen, Failure) else seen.declared_inputs or []
    found = _as_compressed(found, "" if isinstance(seen, Failure) else seen.compression)
    fixed = {
        axis: size
        for each, spec in zip(found.inputs, specs, strict=False)
        for axis, size in zip(each.axes, (spec and spec.shape) or (), strict=False)
        if isinstance(axis, str) and size is not None and set(request.dims.get(axis, ())) <= {size}
    }
    return found.with_fixed(fixed)


def _as_compressed(found: ModelProfile, compression: str) -> ModelProfile:
    if compression == "int8" and not found.example_keys and found.tolerance is None:
        raise UsageError(
            "The artifact is quantized, so it is right only for inputs like those that it was"
            " calibrated on. Give rows of real inputs with --example, or give --tolerance."
        )
    is_narrower = compression == "float16" and found.precision == "float32"
    return replace(
        found, compression=compression, precision=compression if is_narrower else found.precision
    )


def move(found: ModelProfile, staging: Path, folder: Path) -> ModelProfile:
    """Copies the profile and its files into the run folder, where `repro` can find them."""
    with storage_errors(folder):
        shutil.copytree(staging, folder, symlinks=True)
    write_profile(folder, found := relocated(found, staging, folder))
    return found


def relocated(found: ModelProfile, old: Path, new: Path) -> ModelProfile:
    """The profile for when its files have gone from one folder to the other."""

    def moved(file: str) -> str:
        return str(new / Path(file).name) if Path(file).parent == old else file

    source = found.source
    classes = source.classes and moved(source.classes)
    return replace(found, source=replace(source, file=moved(source.file), classes=classes))
