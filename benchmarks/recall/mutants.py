"""How many fresh mutants of Keras the gate reports. docs/recall.md has the method and figures.

python benchmarks/recall/mutants.py COUNT --seed N [--minutes M] [--logs DIR]
"""

import argparse
import random
import shutil
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from gate_run import judge  # type: ignore[import-not-found]
from mutation import Mutant, mutants, mutated  # type: ignore[import-not-found]

from conformance.cases.ids import matches
from conformance.changes import function_map
from conformance.changes.keras_source import KerasSource
from conformance.environment import PINNED_KERAS, find_keras

_FILES = [
    *("layers/*", "ops/*", "backend/torch/ops/*", "backend/torch/rnn.py"),
    *("losses/*", "metrics/*", "optimizers/*", "backend/torch/optimizers/*", "random/*"),
    *("backend/torch/random.py", "initializers/*", "regularizers/*", "constraints/*"),
    *("trainers/*", "backend/torch/trainer.py", "quantizers/*"),
]
# These serve the modes of quantization that need a data set.
_LEFT_OUT = [f"quantizers/*{word}*" for word in ("gptq", "awq", "calibrat", "capture")]


def draw(source: KerasSource, count: int, seed: int) -> list[Mutant]:
    """Evenly among all possible changes, whether or not a cell runs their function."""
    files = [
        file
        for file in source.files
        if any(matches(pattern, file) for pattern in _FILES)
        and not any(matches(pattern, file) for pattern in _LEFT_OUT)
    ]
    every = [mutant for file in files for mutant in mutants(source.package / "src", file)]
    return random.Random(seed).sample(every, count)


def backend_for(mutant: Mutant) -> str:
    """torch, unless only another backend is known to run the function."""
    maps, name = function_map.built_in(), f"{mutant.file}:{mutant.function}"
    running = (each for each in ("torch", "tensorflow", "jax") if maps[each].functions.get(name))
    return next(running, "torch")


def main(count: int, seed: int, minutes: float, logs: Path | None) -> None:
    source, tally = KerasSource(find_keras(PINNED_KERAS)), Counter[str]()
    inert = tomllib.loads(Path(__file__).with_name("inert_mutants.toml").read_text("utf-8"))
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(source.package, Path(scratch, "copy", "keras")))
        for number, mutant in enumerate(draw(source, count, seed), 1):
            if mutant.id in inert:
                tally["inert"] += 1
                continue
            file, backend = copy / "src" / mutant.file, backend_for(mutant)
            file.write_text(mutated(source.package / "src", mutant), encoding="utf-8")
            # With `--strict` a change of behaviour ends the run too, which saves time.
            flags = [f"--minutes={minutes}", "--exit-first", "--strict"]
            run = judge(copy.parent, PINNED_KERAS, backend, Path(scratch, "run"), *flags)
            shutil.copy(source.package / "src" / mutant.file, file)
            tally[run.outcome if run.first or "exit" in run.outcome else "survived"] += 1
            print(f"{mutant.id} {mutant.function} {backend} {run}", flush=True)
            print(f"    {mutant.what[:300]}", flush=True)
            if logs:
                logs.mkdir(parents=True, exist_ok=True)
                (logs / f"{number}.txt").write_text(run.output, encoding="utf-8")
    print(f"Of {count} mutants: {dict(tally)}. The inert are model-labelled as changing no result.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--minutes", type=float, default=1, help="for each mutant")
    parser.add_argument("--logs", type=Path, help="a folder for what each run prints")
    main(**vars(parser.parse_args()))
