"""The ways to export a model in one format, from the least invasive to the most."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ... import remedy
from ...cases.ids import matches
from ...errors import UsageError, suggest
from ...execute import plan
from ...execute.pool import Job
from ...execute.suite import Setup
from ...paths import Runner, all_paths, path_named
from ...remedy import Remedy, all_remedies
from ..profile import ModelProfile
from ..request import Request
from ..tasks import FindFittingLayers

FittingLayers = Mapping[str, Sequence[str]]  # Their names, by remedy.
_BACKENDS = ("torch", "tensorflow", "jax")  # By how quickly they check a model.
_QUICK_SECONDS = 1  # Of an exporter's `Cost`.


@dataclass(frozen=True)
class Attempt:
    exporter: Runner
    remedies: tuple[str, ...] = ()  # Apart from those that are always applied.

    @property
    def applied(self) -> list[Remedy]:
        return [r for r in _offered(self.exporter) if r.always or r.name in self.remedies]

    @property
    def runner(self) -> Runner:
        names = "+".join(each.name for each in self.applied)
        return self.exporter.with_option(remedy.OPTION, names) if names else self.exporter

    def without(self, name: str) -> "Attempt":
        return Attempt(self.exporter, tuple(each for each in self.remedies if each != name))

    def __str__(self) -> str:
        return f"{self.exporter}" + (f" with {', '.join(self.remedies)}" if self.remedies else "")


def formats() -> list[str]:
    return [name for name, path in all_paths().items() if path.shipped and not path.is_keras]


def _offered(exporter: Runner) -> list[Remedy]:
    name = f"{exporter.backend}/{exporter.path}"
    return [r for r in all_remedies().values() if any(matches(p, name) for p in r.runners)]


def exporters(request: Request) -> list[Runner]:
    """The installed ones. `model.export` itself comes first, on each backend."""
    if request.format not in formats():
        raise UsageError(
            f"No format is called '{request.format}'.{suggest(request.format, formats())}"
        )
    path = path_named(request.format)
    if request.opset and "opset" not in path.options:
        raise UsageError("--opset is for --format onnx.")
    plain = plan.choose_runners(request.backends, [path.name])
    if not request.backends:
        plain = [runner for backend in _BACKENDS for runner in plain if runner.backend == backend]
    others = [Runner(r.backend, name) for name in path.alternatives for r in plain]
    found = [r for r in (*plain, *others) if path_named(r.path).cost(r.backend)]
    usable = [runner for runner in found if not plan.missing_modules(runner)]
    if not usable:
        needs = "; ".join(f"{r} needs {plan.missing_modules(r)[0]}" for r in found)
        raise UsageError(f"Nothing installed writes {path.name}: {needs}. See `doctor`.")
    return list(map(request.with_opset, usable))


def narrowed(request: Request) -> Request:
    """Leaves the backends that can write the format, so that no other is started."""
    backends = list(dict.fromkeys(runner.backend for runner in exporters(request)))
    return replace(request, backends=backends, paths=[request.format])


def fitting_layers(setup: Setup, profile: ModelProfile) -> FittingLayers:
    task = FindFittingLayers(setup.sources[0].folder)
    (found,) = setup.pool.gather([Job(profile.backend, "questions", task)])
    return found if isinstance(found, dict) else {}


def _remedied(exporter: Runner, fitting: FittingLayers, *, general: bool) -> Attempt:
    """With the remedies that fit a layer, and if `general`, with those that are for any model."""
    offered = (each for each in _offered(exporter) if not each.always)
    useful = (r for r in offered if fitting.get(r.name) or (general and not r.fits))
    return Attempt(exporter, tuple(each.name for each in useful))


def in_order(found: Sequence[Runner], format: str, fitting: FittingLayers) -> list[Attempt]:
    """Another exporter comes before a remedy, unless it may take minutes."""
    slow = [r for r in found if r.path != format and plan.cost(r).seconds > _QUICK_SECONDS]
    attempts: list[Attempt] = []
    for group in ([runner for runner in found if runner not in slow], slow):
        attempts += map(Attempt, group)
        for general in (False, True):
            attempts += (_remedied(each, fitting, general=general) for each in group)
    return list(dict.fromkeys(attempts))
