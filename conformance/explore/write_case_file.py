"""A generated model, and the case file that holds it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..cases.case_info import CaseInfo
from ..cases.tensors import Dim, Tensor
from ..cases.values import Draw, normal
from ..explain.program import Program

FAMILY = "explored"  # A case's family is the name of its file's folder.


@dataclass(frozen=True)
class CaseHeader:
    """What goes into the `@case` line of a generated model."""

    name: str
    x: Tensor
    masked: bool
    mixes_rows: bool

    @property
    def id(self) -> str:
        return f"{FAMILY}/{self.name}" + "@masked" * self.masked


@dataclass(frozen=True)
class Generated:
    header: CaseHeader
    program: Program
    links: list[CaseInfo]  # The cases that were joined to make it.


def source(header: CaseHeader, program: Program, sizes: Mapping[str, int] | None = None) -> str:
    lines, outputs = program.lines(["x"])
    body = "".join(f"    {line}\n" for line in [*lines, f"return {outputs}"])
    options = [f"x={_tensor(header.x)}", *([f"sizes=[{dict(sizes)}]"] if sizes else [])]
    options += ["masking=True"] * header.masked + ["mixes_rows=True"] * header.mixes_rows
    code = "\n\n\n".join(
        [*program.definitions, f"@case({', '.join(options)})\ndef {header.name}(x):\n{body}"]
    )

    def used(*names: str) -> list[str]:
        return [name for name in names if re.search(rf"(?<![\w.]){name}[.(]", code)]

    head = ["import keras"] * bool(used("keras")) + ["import numpy as np"] * bool(used("np"))
    head += [*program.imports, *(f"from keras import {name}" for name in used("layers", "ops"))]
    head += ["", f"from conformance import {', '.join(used('Dim', 'Tensor', 'case', 'values'))}"]
    return "\n".join(head) + f"\n\n\n{code}"


def _tensor(x: Tensor) -> str:
    arguments = list(map(_axis, x.axes))
    arguments += [f'dtype="{x.dtype}"'] * (x.dtype != "float32")
    if isinstance(draw := x.values, Draw) and draw != normal():
        arguments.append(f"values=values.{draw.method}({draw.first}, {draw.second})")
    return f"Tensor({', '.join(arguments)})"


def _axis(axis: int | Dim) -> str:
    if isinstance(axis, int):
        return str(axis)
    plain = vars(Dim(axis.name))
    limits = [f", {name}={value}" for name, value in vars(axis).items() if value != plain[name]]
    return f'Dim("{axis.name}"{"".join(limits)})' if limits else f'"{axis.name}"'
