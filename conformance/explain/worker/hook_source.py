"""The calls of a case's formula and properties, as a script writes them."""

import inspect
from typing import Any

from ... import trees
from ...cases import variants
from ...cases.case import Case
from ..program import Program
from ..value_source import NoSource, SourceWriter
from .first_values import first_values

RANKS = 12  # No case has a tensor with this many axes.
_FORMULA_LINES = 45  # A longer one explains less than the numbers do.


def property_call(case: Case, failed: str, writer: SourceWriter) -> str:
    hook = next(h for h in case.grid.expects.properties if h.__name__ == failed)
    return _call(hook, case, writer)


def formula_call(case: Case) -> Program | None:
    """`None` if the formula is long, or holds only once the variant has been undone."""
    hook: Any = case.grid.expects.formula
    changes = (variants.on_axis(case.variant, axis) for axis in ("policy", "mask", "layout"))
    if any(changes) or case.has_no_rows:
        return None
    writer = SourceWriter(first_values)
    try:
        if hasattr(hook, "source"):  # An op's twin.
            _define_plain(case, writer)
            tensors = "*plain(x)" if isinstance(case.structure, list) else "plain(x)"
            call = hook.source(writer.spell, tensors, dict(case.args))
        else:
            call = _call(hook, case, writer)
    except NoSource:
        return None
    definitions = tuple(writer.definitions.values())
    if sum(each.count("\n") + 1 for each in definitions) > _FORMULA_LINES:
        return None
    return Program(0, (), call, tuple(writer.imports), definitions)


def _call(hook: Any, case: Case, writer: SourceWriter) -> str:
    offered = {}
    for index, name in enumerate(case.inputs):
        offered[name] = f"plain(x)[{index}]" if len(case.inputs) > 1 else "plain(x)"
        offered[f"{name}_mask"] = repr(trees.map_leaves(lambda _: None, case.inputs[name]))
    offered |= {
        "output": "plain(actual)",
        "training": str(case.training),
        "variant": repr(set(case.variant)),
        "weights": "model.get_weights()",
    }
    _define_plain(case, writer)
    parameters = inspect.signature(hook).parameters
    takes_rest = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    given = [f"{name}={source}" for name, source in offered.items() if name in parameters]
    given += [
        f"{name}={writer.spell(value)}"
        for name, value in case.args.items()
        if name not in offered and (takes_rest or name in parameters)
    ]
    function = writer.spell(hook)
    return f"{f'({function})' if function.startswith('lambda') else function}({', '.join(given)})"


def _define_plain(case: Case, writer: SourceWriter) -> None:
    """Hooks take float64 arrays, with their channels last."""
    moved = [case.channel_axis(rank) for rank in range(RANKS)]
    body = 'np.array(keras.ops.convert_to_numpy(t), float if "float" in str(t.dtype) else None)'
    if axis := moved[-1]:
        body = f"np.moveaxis({body}, {axis}, -1) if t.ndim >= {moved.index(axis)} else {body}"
    writer.definitions["plain"] = (
        f"def plain(tensors):\n    return keras.tree.map_structure(lambda t: {body}, tensors)"
    )
