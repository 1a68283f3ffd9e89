"""Checks ledger entries: each must have a repro that fails as it says, and cover no more."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import environment
from ..cases.case_info import CaseInfo
from ..execute import plan
from ..execute.pool import Job, Pool
from ..execute.single_cells import CellRun, try_cells
from ..execute.suite import KNOWN_HANG_SECONDS, Setup
from ..explain import repro_script
from ..explain.repro_parts import ReproParts
from ..explain.repro_script import Repro
from ..explain.run_repro import RunScript, ScriptResult, doubt
from ..explain.shrink import FailingCell
from ..ledger.entries import Cover, Entry, Ledger, names_case, names_runner
from ..paths import Runner, all_paths
from ..records.error_text import shareable
from ..records.observation import Failure
from ..records.verdicts import Result
from ..tasks import Resolve

_CHANCES = 12  # For a race or stale memory, where the cell or its script may pass by chance.
PASSES = "its example does not fail: it is `pass`"
OTHER_CPUS = "it shows only on some CPUs, and not on this one"


def obstacle(entry: Entry, versions: Mapping[str, str]) -> str | None:
    """Why an entry cannot be verified in this environment."""
    runner = Runner.parse(entry.runner)
    module = environment.BACKENDS.get(runner.backend)
    missing = [module] if module and not environment.is_installed(module) else []
    if missing := missing or (plan.missing_modules(runner) if runner.path in all_paths() else []):
        return f"{missing[0]} is not installed"
    return None if entry.applies_to(versions) else "it is for other versions"


def reproduce(setup: Setup, entries: Sequence[Entry], folder: Path) -> dict[str, str | None]:
    """For each entry, what is wrong with it. Scripts and their output are left in `folder`."""
    problems: dict[str, str | None] = {}
    for _ in range(_CHANCES):
        problems |= _reproduce_once(setup, entries, folder)
        if not (entries := [e for e in entries if problems[e.id] and not e.repeats]):
            break
    return problems


def _reproduce_once(setup: Setup, entries: Sequence[Entry], folder: Path) -> dict[str, str | None]:
    pool, problems = setup.pool, dict[str, str | None]()
    runners = {entry.id: Runner.parse(entry.runner) for entry in entries}
    jobs = [Job("numpy", "questions", Resolve(setup.sources, e.example)) for e in entries]
    cases = dict(zip(runners, pool.gather(jobs), strict=True))
    for name, case in cases.items():
        runner = runners[name]
        if not isinstance(case, CaseInfo):
            problems[name] = f"its example is no case: {case}"
        elif runner.path not in all_paths() or not all_paths()[runner.path].cost(runner.backend):
            problems[name] = f"{runner} is no runner"
    entries = [entry for entry in entries if entry.id not in problems]
    cells = {(cases[e.id].id, e.runner): (cases[e.id], runners[e.id]) for e in entries}
    runs = dict(zip(cells, try_cells(setup, list(cells.values())), strict=True))
    failing_cells = {}
    for entry in entries:
        found = failing_cell(entry, runs[cases[entry.id].id, entry.runner])
        if isinstance(found, FailingCell):
            failing_cells[entry.id] = found
        else:
            problems[entry.id] = found
    return problems | _prove(setup, failing_cells, folder)


def failing_cell(entry: Entry, cell: CellRun) -> FailingCell | str:
    """The failure that the entry covers, or why the cell has none."""
    result, alone = cell.result, Ledger([entry])
    covered = [f for f in result.failures if alone.explain(cell.case, result.runner, f)]
    if covered:
        # A script works out both sides of a law, where it may have to state a formula's values.
        return FailingCell(cell, min(covered, key=lambda finding: finding.check != "law"))
    if result.verdict == "pass":
        return PASSES if entry.every_cpu else OTHER_CPUS
    if not result.failed:
        return f"its example does not fail: it is `{result.verdict}`"
    return f"its example fails in another way: {result.verdict}, {result.findings[0].detail}"


def _prove(
    setup: Setup, failing_cells: Mapping[str, FailingCell], folder: Path
) -> dict[str, str | None]:
    pool, problems, untried = setup.pool, dict[str, str | None](), {}
    seconds = min(pool.limits.seconds, KNOWN_HANG_SECONDS) / 2
    jobs = [
        Job(e.cell.runner.backend, "questions", e.parts_task(setup)) for e in failing_cells.values()
    ]
    for (name, failing), found in zip(failing_cells.items(), pool.gather(jobs), strict=True):
        if isinstance(found, ReproParts):
            untried[name] = [
                repro_script.write(failing, parts, seconds, history=history)
                for parts, history in repro_script.fallbacks(failing, found)
            ]
        else:
            problems[name] = found.text if isinstance(found, Failure) else found
    while untried:
        repros = {name: scripts.pop(0) for name, scripts in untried.items()}
        for name, ended in _run(pool, repros, folder).items():
            problems[name] = doubt(repros[name], failing_cells[name].finding, ended)
        untried = {name: left for name, left in untried.items() if left and problems[name]}
    return problems


def _run(pool: Pool, repros: Mapping[str, Repro], folder: Path) -> dict[str, ScriptResult]:
    for name, repro in repros.items():
        (folder / f"{name}.py").write_text(repro.script(), encoding="utf-8")
        (folder / f"{name}.log").unlink(missing_ok=True)
    jobs = [
        Job(
            r.backend,
            "scripts",
            RunScript(str(folder / f"{n}.py")),
            alone=True,
            log=folder / f"{n}.log",
        )
        for n, r in repros.items()
    ]
    endings = {}
    for name, code in zip(repros, pool.gather(jobs), strict=True):
        log = folder / f"{name}.log"
        output = shareable(log.read_text(errors="replace")) if log.exists() else ""
        endings[name] = ScriptResult(1 if isinstance(code, Failure) else code, output)
    return endings


def claimed_cells(
    entries: Sequence[Entry], cases: Sequence[CaseInfo], runners: Sequence[Runner]
) -> list[tuple[CaseInfo, Runner]]:
    """The standard tier's cells that an entry without an error text says will fail."""
    covers = [cover for entry in entries for cover in entry.covers if cover.error is None]
    return [
        (case, runner)
        for case, runner in plan.cells(cases, runners, "standard")
        if any(cover.selects(case, str(runner), sizes) for cover in covers for sizes in case.sizes)
    ]


def too_wide(entry: Entry, results: Sequence[Result], cases: Mapping[str, CaseInfo]) -> str | None:
    return next(filter(None, (_excess(cover, results, cases) for cover in entry.covers)), None)


def _excess(cover: Cover, results: Sequence[Result], cases: Mapping[str, CaseInfo]) -> str | None:
    """Without an error text, any pass that it covers is one too many. With one, the text narrows
    it, and it is too wide only where it names cases that never give that error."""
    near = [
        r for r in results if r.judged and any(names_runner(p, r.runner) for p in cover.runners)
    ]
    if cover.error is None:
        wrongly = [
            r for r in near if any(cover.selects(cases[r.case], r.runner, s) for s in r.passes)
        ]
        if wrongly:
            example = f"{wrongly[0].runner} {wrongly[0].case}"
            return f"it covers sizes that pass in {len(wrongly)} cells, such as {example}"
        return None
    for pattern in cover.cases:
        named = [r for r in near if names_case(pattern, cases[r.case])]
        named = [r for r in named if cover.selects(cases[r.case], r.runner, None)]
        if named and not any(
            cover.covers(cases[r.case], r.runner, f) for r in named for f in r.failures
        ):
            return f"no cell of {pattern} gives the error '{cover.error}'"
    return None
