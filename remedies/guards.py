"""Lets a `pt2` file take a size of 1, at an input or deep inside the model.

torch notes each time that a size was not 1, since the layout in memory may depend on that, and the
program then refuses such inputs. Its operators are the same for them.
"""

import re
from typing import Any

from conformance import Remedy

from ._trace import PT2

_NOT_ONE = re.compile(r" != |> 1$|>= 2$|^1 < |^2 <= ")


def _save(original: Any, program: Any, file: Any) -> Any:
    kept = [guard for guard in program._guards_code if not _NOT_ONE.search(guard)]
    if kept == program._guards_code:
        return NotImplemented
    program._guards_code = kept
    for symbol, limits in program.range_constraints.items():  # Those guards have raised these.
        if str(symbol).startswith("s"):
            program.range_constraints[symbol] = type(limits)(min(limits.lower, 2), limits.upper)
    return original(program, file)


REMEDY = Remedy(
    "guards",
    "its checks that no size is 1 left out",
    cures=["export-guards-size-1"],
    runners=[PT2],
    cases=["convolution/conv2d"],
    replaces={"torch.export.save": _save},
)
