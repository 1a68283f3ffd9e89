"""What `run --changed` says of real commits. docs/recall.md has the method and the figures.

python benchmarks/recall/history.py CLONE LIST [--forwards] [--logs DIR] [-- FLAGS OF RUN]

LIST has a commit and a backend on each line, and after them the reason if it is left out. Each
commit's parent is judged against the commit, as if a pull request had undone it.
"""

import argparse
import io
import subprocess
import tarfile
import tempfile
from pathlib import Path

from gate_run import GateRun, judge, summary  # type: ignore[import-not-found]


def unpack(clone: Path, commit: str, folder: Path) -> Path:
    command = ["git", "-C", str(clone), "archive", "--format=tar", commit, "keras"]
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(command))) as files:
        files.extractall(folder, filter="data")
    return folder


def attempt(clone: Path, commit: str, backend: str, flags: list[str], *, forwards: bool) -> GateRun:
    with tempfile.TemporaryDirectory() as scratch:
        sides = [unpack(clone, f"{commit}~{n}", Path(scratch, str(n))) for n in (0, 1)]
        tested, base = sides if forwards else sides[::-1]
        return judge(tested, base, backend, Path(scratch, "run"), *flags)


def main(clone: Path, commits: Path, forwards: bool, logs: Path | None, flags: list[str]) -> None:
    rows = [line.split(maxsplit=2) for line in commits.read_text(encoding="utf-8").splitlines()]
    rows = [row for row in rows if row and not row[0].startswith("#")]
    flags = flags or ["--minutes=1", *["--exit-first"] * (not forwards)]
    runs = []
    for commit, backend in (row for row in rows if len(row) == 2):
        runs.append(run := attempt(clone, commit, backend, flags, forwards=forwards))
        print(commit, backend, run, flush=True)
        if logs:
            logs.mkdir(parents=True, exist_ok=True)
            (logs / f"{commit}.txt").write_text(run.output, encoding="utf-8")
    print(summary(runs), f"Left out: {len(rows) - len(runs)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("commits", type=Path)
    parser.add_argument("--forwards", action="store_true", help="judge each against its parent")
    parser.add_argument("--logs", type=Path, help="a folder for what each run prints")
    parser.add_argument("flags", nargs="*")
    main(**vars(parser.parse_intermixed_args()))
