"""Sets what workers executed against the function bodies in Keras's source."""

import ast
import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from ..errors import UsageError

# Before a backend had a folder for its ops, they were in these files.
_OP_FILES = ("core.py", "image.py", "linalg.py", "math.py", "nn.py", "numpy.py")
# Functions that run only on an accelerator, or across several, have one of these in their names.
_FOR_ACCELERATORS = re.compile(
    "cudnn|flash_attention|_call_fused_|can_use_int_matmul|_tpu|_gpu|dtensor|_distributed", re.I
)


@dataclass
class Function:
    """The counts of one body, without those of the functions that are defined in it."""

    file: PurePath  # Within `keras/src`.
    name: str
    lines: int = 0
    lines_run: int = 0
    branches: int = 0
    branches_taken: int = 0


def read_functions(data_file: Path, source: Path, backends: Collection[str]) -> list[Function]:
    """The functions under `source`, but for Keras's own tests and for other backends."""
    import coverage

    meter = coverage.Coverage(str(data_file), branch=True, config_file=False)
    meter.clear_exclude()
    meter.combine([str(data_file.parent)])
    if not meter.get_data().measured_files():
        raise UsageError("No cell ran any of Keras's code. `run` with the same flags says why.")
    functions = []
    for file in sorted(source.rglob("*.py")):
        if _can_run(name := file.relative_to(source), backends):
            tree = ast.parse(file.read_bytes())
            raising = {node.lineno for node in ast.walk(tree) if isinstance(node, ast.Raise)}
            owners = {
                line: function
                for line, function in _owners(tree, name).items()
                if line not in raising and not _FOR_ACCELERATORS.search(function.name)
            }
            _, statements, _, missing, _ = meter.analysis2(str(file))
            exits, not_run = meter.branch_stats(str(file)), set(missing)
            for line in (line for line in statements if line in owners):
                function, (branches, taken) = owners[line], exits.get(line, (0, 0))
                if not function.lines:
                    functions.append(function)
                function.lines += 1
                function.lines_run += line not in not_run
                function.branches += branches
                function.branches_taken += taken
    return functions


def _can_run(file: PurePath, backends: Collection[str]) -> bool:
    folders = file.parts[:-1]
    if (
        {"testing", "tests"} & {*folders}
        or file.stem.endswith("_test")
        or file.stem == "test_utils"
    ):
        return False
    return len(folders) < 2 or folders[0] != "backend" or folders[1] in ("common", *backends)


def _owners(node: ast.AST, file: PurePath, prefix: str = "") -> dict[int, Function]:
    """For each line of a function's body, the innermost function that holds it."""
    owners: dict[int, Function] = {}
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        # A decorator stands above the line at which its definition is said to start.
        first = min(n.lineno for n in [node.body[0], *getattr(node.body[0], "decorator_list", [])])
        body = range(first, (node.end_lineno or first) + 1)
        owners = dict.fromkeys(body, Function(file, prefix + node.name))
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        prefix += f"{node.name}."
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            owners |= _owners(child, file, prefix)
    return owners


def area(file: PurePath) -> str:
    """The top folder. A backend's folder, and its ops within that, are areas of their own."""
    folders = file.parts[:-1]
    if folders[:1] != ("backend",) or folders[1:2] in ((), ("common",)):
        return folders[0] if folders else "top level"
    is_op = folders[2] == "ops" if len(folders) > 2 else file.name in _OP_FILES
    return f"backend/{folders[1]}" + "/ops" * is_op


def never_run(functions: Sequence[Function]) -> Iterator[str]:
    names = defaultdict(list)
    for function in (function for function in functions if not function.lines_run):
        names[function.file].append(function.name)
    for file, idle in names.items():
        yield f"  {file.as_posix()}"
        yield textwrap.indent(textwrap.fill(", ".join(idle), 94, break_long_words=False), " " * 6)


def by_area(functions: Sequence[Function]) -> Iterator[str]:
    areas = defaultdict(list)
    for function in functions:
        areas[area(function.file)].append(function)
    yield f"{'area':<24}" + "".join(f"{name:>26}" for name in ("lines", "branches", "functions"))
    for name, members in [*sorted(areas.items()), ("all", functions)]:
        counts = [
            (sum(f.lines_run for f in members), sum(f.lines for f in members)),
            (sum(f.branches_taken for f in members), sum(f.branches for f in members)),
            (sum(f.lines_run > 0 for f in members), len(members)),
        ]
        cells = (
            f"{some} of {total} {some / total:6.1%}" if total else "-" for some, total in counts
        )
        yield f"{name:<24}" + "".join(f"{cell:>26}" for cell in cells)
