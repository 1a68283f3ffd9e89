"""What the suite catches, and how often it cries wolf. docs/recall.md has the method and figures.

python benchmarks/recall/measure.py [PART]... [--out DIR] [--shard I/N]

The parts are planted, known, releases, reported and seeds. Runs are kept in DIR, and a whole one is
not made again. `--shard` narrows `seeds`.
"""

import argparse
import functools
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from conformance.baseline import PINNED_KERAS
from conformance.cases.ids import grid_name
from conformance.judge.causes import group
from conformance.judge.diff import compare_runs
from conformance.records.run_folder import Store, is_run
from conformance.records.verdicts import SILENT, Result

HERE = Path(__file__).parent
RELEASES = ("3.10.0", "3.12.0", "3.14.0", "3.15.0")
SEEDS = range(5)
# Most faults show on these, which take seconds. The other paths run only if they do not.
QUICK = ["--path=shapes", "--path=eager", "--path=keras_file"]
RELEASE_PATHS = [*QUICK, "--path=onnx"]
_NOT_YET = re.compile(r"module '[\w.]+' has no attribute|(unexpected|Unrecognized) keyword arg")


def run(folder: Path, *flags: str) -> Store | None:
    """`None` if the suite has no such case."""
    if not (is_run(folder) and Store.open(folder).header.complete):
        command = [sys.executable, "-P", "-m", "conformance", "run", f"--out={folder}", *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if "No selected case contains" in done.stderr:
            return None
        if done.returncode > 1:
            sys.exit(f"{command} ended with {done.returncode}:\n{done.stderr[-2000:]}")
    return Store.open(folder)


def results(store: Store | None) -> list[Result]:
    return store.read_results() if store else []


def plant(fault: dict[str, str], folder: Path) -> None:
    spec = importlib.util.find_spec("keras")
    assert spec and spec.origin
    shutil.copytree(Path(spec.origin).parent, folder / "keras")
    file = folder / "keras" / "src" / fault["file"]
    if (text := file.read_text(encoding="utf-8")).count(fault["old"]) != 1:
        sys.exit(f"{fault['id']} does not fit this Keras. Install keras=={PINNED_KERAS}.")
    file.write_text(text.replace(fault["old"], fault["new"]), encoding="utf-8")


def catch(fault: dict[str, str], out: Path) -> Result | None:
    """A cell of the fault's own layer that fails, and is not in the ledger."""
    with tempfile.TemporaryDirectory() as copy:
        plant(fault, Path(copy))
        flags = [f"--keras={copy}", f"--layer={fault['layer']}", f"--backend={fault['backend']}"]
        for name, paths in (("quick", QUICK), ("all", [])):
            store = run(out / f"{fault['id']}-{name}", *flags, *paths, "--no-confirm")
            if new := [result for result in results(store) if result.is_new]:
                return min(new, key=lambda result: len(result.case))
    return None


def planted(out: Path, lists: Sequence[str] = ("open", "held_back", "second")) -> None:
    for name in lists:
        faults = tomllib.loads((HERE / f"planted_{name}.toml").read_text())["fault"]
        caught = 0
        for fault in faults:
            cell = catch(fault, out / "planted")
            caught += cell is not None
            how = f"{cell.verdict} {cell.runner} {cell.case}" if cell else fault["what"]
            print(f"  {'caught' if cell else 'MISSED'}  {fault['id']}: {how}", flush=True)
        print(f"planted, {name}: {caught} of {len(faults)} caught")


def known(out: Path) -> None:
    """Faults planted in cells that the ledger already covers."""
    faults = tomllib.loads((HERE / "planted_known.toml").read_text())["fault"]
    red = by_record = 0
    for fault in faults:
        new = _changed_cells(fault, out / "known")
        hidden = all(finding.known or finding.change for cell in new for finding in cell.failures)
        red, by_record = red + bool(new), by_record + (bool(new) and hidden)
        how = {f.change or f.verdict for cell in new for f in cell.failures if not f.known}
        cells = [cell.case for cell in new[:1] if cell.case != fault["case"]]
        print(f"  {'red' if new else 'GREEN'}  {fault['id']}:", *sorted(how), *cells, flush=True)
    print(f"known: {red} of {len(faults)} red, of which {by_record} only by the record")


def _changed_cells(fault: dict[str, str], out: Path) -> list[Result]:
    """The record holds the standard tier, which may pick other cases of the fault's grid."""
    backend, path = fault["runner"].split("/")
    with tempfile.TemporaryDirectory() as copy:
        plant(fault, Path(copy))
        flags = [f"--keras={copy}", f"--backend={backend}", f"--path={path}"]
        (cell,) = found = results(run(out / fault["id"], fault["case"], *flags))
        if cell.loose == "unrecorded" and not cell.is_new:
            grid = grid_name(cell.case)
            found = results(run(out / f"{fault['id']}-grid", grid, f"{grid}[*", *flags))
    return [result for result in found if result.is_new]


def fixed_since(version: str, out: Path) -> tuple[list[Result], Store]:
    """The cells of torch that fail on this release, and pass on the pinned one."""
    now = run(out / "seed-0", "--backend=torch", "--seed=0")
    then = run(
        out / version, "--backend=torch", f"--keras={version}", "--no-confirm", *RELEASE_PATHS
    )
    assert then and now
    return [old for old, _ in compare_runs(then, now).fixes], then


def releases(out: Path) -> None:
    for version in RELEASES:
        fixed, store = fixed_since(version, out)
        # A layer or an argument that the release did not have yet is no fault of it.
        faults = [r for r in fixed if not _NOT_YET.search(r.failures[0].error or "")]
        causes = group(faults, store.cases())
        silent = sum(cause.example[1].verdict in SILENT for cause in causes)
        print(
            f"{version}: {len(faults)} fixed cells in {len(causes)} causes, {silent} silent;"
            f" {len(fixed) - len(faults)} more cells need what it lacks"
        )


def reported(out: Path) -> None:
    from reported import FAULTS  # type: ignore[import-not-found]  # It imports Keras.

    labels = tomllib.loads((HERE / "reported_cells.toml").read_text())
    fixed = {version: fixed_since(version, out)[0] for version in RELEASES}
    missed = {str(fault.number): fault.fails_in for fault in FAULTS}
    for name, cells in labels.items():
        for number, cell in cells.items():
            runner, _, case = cell.partition(" ")
            found = fixed[version := missed[number]]
            if not runner.startswith("torch/"):
                found = _fixed_elsewhere(version, runner, case, out / f"reported-{number}")
            if any((r.runner, r.case) == (runner, case) for r in found):
                del missed[number]
        print(f"reported, {name}: {len(FAULTS) - len(missed)} of {len(FAULTS)} caught")
    print("Missed:", *missed or ["none"])


def _fixed_elsewhere(version: str, runner: str, case: str, out: Path) -> list[Result]:
    backend, path = runner.split("/")
    flags = [f"{grid_name(case)}*", f"--backend={backend}", f"--path={path}", "--no-confirm"]
    then, now = (run(out / each, *flags, f"--keras={each}") for each in (version, PINNED_KERAS))
    assert then and now
    return [old for old, _ in compare_runs(then, now).fixes]


def seeds(out: Path, shard: str | None = None) -> None:
    runs = []
    for seed in SEEDS:
        share = [f"--shard={shard}"] if shard and seed else []  # `releases` needs all of the first.
        folder = out / "".join([f"seed-{seed}", *share]).replace("/", "of")
        runs.append(results(run(folder, "--backend=torch", f"--seed={seed}", *share)))
    cells = {(result.case, result.runner) for result in runs[-1]}
    every = [result for each in runs for result in each if (result.case, result.runner) in cells]
    verdicts = Counter(cell for cell, _ in {((r.case, r.runner), r.verdict) for r in every})
    changed = [cell for cell, count in verdicts.items() if count > 1]
    worst = max((r for r in every if r.verdict == "pass"), key=lambda r: r.share or 0)
    print(
        f"{len(runs)} seeds of {len(verdicts)} cells: {sum(r.is_new for r in every)} new failures"
    )
    print(f"{len(changed)} cells change their verdict", json.dumps(changed[:50], indent=1))
    print(f"The worst pass uses {worst.share:.0%} of its tolerance: {worst.runner} {worst.case}")


if __name__ == "__main__":
    measures = (planted, known, releases, reported, seeds)
    parts: dict[str, Callable[[Path], None]] = {each.__name__: each for each in measures}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *parts])
    parser.add_argument("--out", type=Path, default=Path("conformance-runs/recall"))
    parser.add_argument("--shard")
    arguments = parser.parse_args()
    parts["seeds"] = functools.partial(seeds, shard=arguments.shard)
    for part in arguments.parts or parts:
        parts[part](arguments.out)
