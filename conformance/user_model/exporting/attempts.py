"""The ways to export a model in one format, from the least invasive to the most."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ... import remedy
from ...errors import UsageError, suggest
from ...execute import plan
from ...paths import Runner, all_paths, path_named
from ...remedy import Remedy, offered
from ..request import Request

_BACKENDS = ("torch", "tensorflow", "jax")  # By how quickly they check a model.


@dataclass(frozen=True)
class Attempt:
    """A remedy acts only where it has something to do, so an attempt has all of them, or none."""

    exporter: Runner
    remedied: bool = False  # Otherwise it has only those that are always applied.
    format: str = ""  # Another one, which the exporter's file is converted to.
    flags: tuple[str, ...] = ()  # Those that ask for a remedy.

    @property
    def runner(self) -> Runner:
        backend, path = self.exporter.backend, self.exporter.path
        names = [r.name for r in offered(backend, path) if r.always and not self.remedied]
        names += [remedy.ALL] * self.remedied
        names += (r.name for r in offered(backend, path) if r.asked_by in self.flags)
        names += (r.name for r in offered(backend, self.format) if r.converts)
        runner = (
            Runner(backend, self.format, ((remedy.VIA, path),)) if self.format else self.exporter
        )
        return runner.with_option(remedy.OPTION, "+".join(names)) if names else runner

    @property
    def applied(self) -> list[Remedy]:
        return remedy.remedies_in(dict(self.runner.options), self.runner.backend, self.runner.path)

    def __str__(self) -> str:
        words = [str(self.exporter), "with remedies" * self.remedied]
        words += [*(f"and {flag}" for flag in self.flags), self.format and f"to {self.format}"]
        return " ".join(filter(None, words))


def formats() -> list[str]:
    return [name for name, path in all_paths().items() if path.shipped and not path.is_keras]


def exporters(request: Request) -> list[Runner]:
    """`model.export`, on each backend that has what it needs."""
    if request.format not in formats():
        raise UsageError(
            f"No format is called '{request.format}'.{suggest(request.format, formats())}"
        )
    path = path_named(request.format)
    if request.opset and "opset" not in path.options:
        raise UsageError("--opset is for --format onnx.")
    found = plan.choose_runners(request.backends, [path.name])
    if not request.backends:
        found = [runner for backend in _BACKENDS for runner in found if runner.backend == backend]
    usable = [runner for runner in found if not plan.missing_modules(runner)]
    if not usable:
        needs = "; ".join(f"{r} needs {plan.missing_modules(r)[0]}" for r in found)
        raise UsageError(f"Nothing installed writes {path.name}: {needs}. See `doctor`.")
    return list(map(request.with_opset, usable))


def narrowed(request: Request) -> Request:
    """Leaves the backends that can write the format, so that no other is started."""
    backends = list(dict.fromkeys(runner.backend for runner in exporters(request)))
    return replace(request, backends=backends, paths=[request.format])


def _writers(plain: Runner) -> list[Runner]:
    """The format's other exporters on this backend or, if it has none, `model.export`."""
    others = [replace(plain, path=name) for name in path_named(plain.path).alternatives]
    found = [each for each in others if path_named(each.path).cost(each.backend)] or [plain]
    return [r for r in found if path_named(r.path).cost(r.backend) and not plan.missing_modules(r)]


def in_order(plain: Sequence[Runner]) -> list[Attempt]:
    """Backend by backend, since each takes seconds to start. A remedy may spoil what an exporter
    gets right by itself, so the other exporters are tried without any at the end."""
    first, last = list[Attempt](), list[Attempt]()
    for runner in plain:
        remedied = [Attempt(each, True) for each in _writers(runner)]
        for source in (
            each.converts for each in offered(runner.backend, runner.path) if each.converts
        ):
            others = _writers(Runner(runner.backend, source))
            remedied[:0] = (Attempt(each, True, runner.path) for each in others)
        helped = [a for a in remedied if a.format or a.applied != Attempt(a.exporter).applied]
        first += [Attempt(runner), *helped]
        last += map(Attempt, _writers(runner))
    return list(dict.fromkeys([*first, *last]))


def asking_for(flag: str, ways: Sequence[Attempt]) -> list[Attempt]:
    """Those that have a remedy which needs this flag, with it."""
    asked = (replace(way, flags=(flag,)) for way in ways if way.remedied)
    return [way for way in asked if any(each.asked_by == flag for each in way.applied)]
