"""How many fresh mutants of Keras the standard tier kills. docs/recall.md has method and figures.

python benchmarks/recall/mutants.py models|training COUNT --seed N [--seconds S] [--jobs N]
"""

import argparse
import os
import random
import re
import time
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mutation import Mutant, ObserveMutant, mutants  # type: ignore[import-not-found]

from conformance import environment, packages
from conformance.cases.case_files import installed_sources
from conformance.cases.ids import matches
from conformance.changes import function_map
from conformance.changes.choice import Choice
from conformance.changes.keras_source import Edit, KerasSource
from conformance.errors import UsageError
from conformance.execute import plan
from conformance.execute.pool import Limits, Pool, default_jobs
from conformance.execute.shards import Cell
from conformance.execute.single_cells import scratch_store
from conformance.execute.suite import Setup, Suite
from conformance.ledger import files as ledger_files
from conformance.tasks import Observe, Select

HERE, BACKENDS = Path(__file__).parent, ("torch", "tensorflow", "jax")
AREAS = {
    "models": ["layers/*", "ops/*", "backend/torch/ops/*", "backend/torch/rnn.py"],
    "training": [
        *("losses/*", "metrics/*", "optimizers/*", "backend/torch/optimizers/*", "random/*"),
        *("backend/torch/random.py", "initializers/*", "regularizers/*", "constraints/*"),
        *("trainers/*", "backend/torch/trainer.py", "quantizers/*"),
    ],
}
# These serve the modes of quantization that need a data set.
_LEFT_OUT = [
    "quantizers/*gptq*",
    "quantizers/*awq*",
    "quantizers/*calibrat*",
    "quantizers/capture.py",
]
_LARGEST_BATCH = 64


def draw(source: KerasSource, area: str, count: int, seed: int) -> list[Mutant]:
    """Evenly among all possible changes, whether or not a cell runs their function."""
    files = [
        file
        for file in source.files
        if any(matches(pattern, file) for pattern in AREAS[area])
        and not any(matches(pattern, file) for pattern in _LEFT_OUT)
    ]
    every = [mutant for file in files for mutant in mutants(source.package / "src", file)]
    return random.Random(seed).sample(every, count)


def cells_of(mutant: Mutant, source: KerasSource, planned: Sequence[Cell]) -> list[Cell]:
    """Those that `--changed` would run, in its order, on a backend that may run the function."""
    unit = next(each for each in source.units(mutant.file) if each.function == mutant.function)
    edit = Edit(unit, frozenset(mutant.what.replace(".", " ").split()))

    def on(backend: str) -> Choice:
        return Choice([edit], source, function_map.built_in(), [backend], api_changed=False)

    if not (choice := on("torch")).unmapped():
        return choice.pick(planned)
    if mutant.file.startswith("backend/"):
        return []
    return on("jax" if re.search("jax|stateless", mutant.function, re.I) else "tensorflow").pick(
        planned
    )


def fate(mutant: Mutant, setup: Setup, cells: list[Cell], seconds: float) -> tuple[str, str]:
    """Whether it was killed, and by what."""

    def under_mutant(task: Observe) -> Observe:
        tested = task.runner.backend == "torch" or not mutant.file.startswith("backend/")
        return ObserveMutant(**vars(task), mutant=mutant if tested else None)

    setup = replace(setup, adapt=under_mutant, trivial_models_from=10**6)
    setup.pool.start_afresh()
    deadline, done = time.monotonic() + seconds, 0
    with scratch_store(setup) as store:
        while done < len(cells) and time.monotonic() < deadline:
            batch = cells[done : done + min(2 + done, _LARGEST_BATCH)]
            try:
                results = Suite(setup, store).run(batch)
            except UsageError as error:  # A case's own code choked on what Keras returned.
                return "killed", f"exit code 2: {error}"
            for result in (each for each in results if each.is_new or each.unproven):
                return "killed", f"{result.verdict} {result.runner} {result.case}"
            done += len(batch)
    return "survived", f"{done} of {len(cells)} cells"


def main(area: str, count: int, seed: int, seconds: float, jobs: int) -> None:
    os.environ["PYTHONPATH"] = str(HERE)  # For the workers, which import `mutation`.
    keras, sources = environment.find_keras(None), installed_sources()
    source, tally = KerasSource(keras), Counter[str]()
    ledger = ledger_files.load(ledger_files.BUILT_IN).for_versions(packages.versions(keras))
    inert = tomllib.loads((HERE / "inert_mutants.toml").read_text(encoding="utf-8"))
    with Pool(keras, Limits(jobs, seconds=60)) as pool:
        runners = [r for r in plan.choose_runners(BACKENDS, []) if not plan.missing_modules(r)]
        planned = plan.cells(pool.ask("torch", Select(sources)), runners, "standard")
        for mutant in draw(source, area, count, seed):
            started, cells = time.monotonic(), cells_of(mutant, source, planned)
            outcome, how = fate(mutant, Setup(pool, sources, ledger), cells, seconds)
            tally["inert" if outcome == "survived" and mutant.id in inert else outcome] += 1
            print(f"{outcome} {mutant.id} {mutant.function}, {time.monotonic() - started:.0f} s")
            print(f"    {mutant.what[:300]}\n    {how[:200]}", flush=True)
    print(f"{tally['killed']} of {count} killed.")
    print(f"{tally['inert']} survivors are model-labelled as changing no result.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("area", choices=AREAS)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--seconds", type=float, default=60, help="for the cells of one mutant")
    parser.add_argument("--jobs", type=int, default=default_jobs())
    main(**vars(parser.parse_args()))
