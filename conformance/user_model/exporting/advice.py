"""What `check` offers in the place of an export that is not safe. All of it has been tried."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...paths import Runner, path_named
from ...report.terminal import sizes_text
from ..check_run import CheckRun, scratch_run
from ..report import RunnerResult
from ..request import Request
from . import attempts
from .attempts import Attempt
from .search import Search, one_size


def for_exports(
    run: CheckRun, rows: Mapping[str, RunnerResult], say: Callable[[str], None]
) -> dict[str, RunnerResult]:
    """The rows of the exports, each with what to do instead, or with what a plain call gives."""
    exports = {name: row for name, row in rows.items() if row.is_export}
    unsafe = [name for name, row in exports.items() if _may_be_helped(row)]
    special = [name for name, row in exports.items() if row.safe and row.has_arguments]
    if not (run.profile.telling and (unsafe or special)):
        return {}
    say("Trying other ways to export")
    request, changed = replace(run.request, keep=False, accepts=False, format="any"), {}
    with scratch_run(request, run.profile, run.setup, run.home) as other:
        for name in special:
            plain = other.judge(Runner.parse(name).with_option("call", "plain"))
            changed[name] = replace(rows[name], plain_call=plain.result)
        search = Search(other)
        for name in unsafe:
            lines = list(_instead(Runner.parse(name), search, exports))
            changed[name] = replace(rows[name], instead=lines)
    return changed


def _may_be_helped(row: RunnerResult) -> bool:
    result = row.result
    is_troubled = result.failed or row.state == "unsupported" or row.doubts
    return bool(is_troubled) and not result.findings[0].follows


def _instead(runner: Runner, search: Search, rows: Mapping[str, RunnerResult]) -> Iterator[str]:
    run = search.run
    twins = [name for name, row in rows.items() if row.safe and row.result.path == runner.path]
    if twins:
        yield f"export from another backend: {', '.join(twins)}"
        yield from _command(run.request, runner.path, [])
        return
    ways = attempts.in_order([runner])
    if passed := search.first_passing([way for way in ways if way != Attempt(runner)]):
        yield f"`export` writes a right file, by {passed.attempt}:"
        yield from _command(run.request, runner.path, [])
    elif not rows[str(runner)].result.inherited and (fixed := one_size(run, [Attempt(runner)])):
        yield f"export with an input_signature that fixes {sizes_text(fixed)}"
        yield from _command(run.request, runner.path, [f"--fix={n}={s}" for n, s in fixed.items()])


def _command(request: Request, format: str, flags: Sequence[str]) -> list[str]:
    source = request.source
    if format not in attempts.formats():
        return []
    out = path_named(format).file
    if not Path(request.name.rpartition(":")[0] if source.function else request.name).exists():
        return [f"conformance.export(model, {out!r}, format={format!r})"]  # A live model.
    flags = [
        *flags,
        *(f"--import={each}" for each in source.imports),
        *(f"--example={each}" for each in request.files),
        *[f"--reference={request.reference}"] * bool(request.reference),
        *["--unsafe"] * source.unsafe,
    ]
    given = [request.name, "--format", format, "--out", out, *flags]
    return [shlex.join(["keras-conformance", "export", *given])]
