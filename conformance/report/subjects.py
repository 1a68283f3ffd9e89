"""What each case is about: a layer, an op, a loss or the like, by the name that `--layer` takes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..cases.case_info import CaseInfo
from ..cases.grid import Kind
from ..records.verdicts import Result


def subjects(results: Iterable[Result], cases: Mapping[str, CaseInfo]) -> dict[str, str]:
    """By case. A model of several layers has no subject, and nor has a routine about none."""
    held: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
    for result in results:
        in_grid = held[cases[result.case].grid]
        in_grid[result.case] = in_grid.get(result.case) or result.layers
    found, declared = {}, set()
    for grid, in_grid in held.items():
        common = _common_layer(grid, list(filter(None, in_grid.values())))
        for name, layers in in_grid.items():
            case = cases[name]
            if case.kind is Kind.OP:  # Its model may hold a layer too, which only wraps the op.
                found[name] = op_name(str(case.args.get("op", grid.rpartition("/")[2])))
            else:
                subject = layers[0] if case.kind is Kind.ROUTINE and len(layers) == 1 else common
                found[name] = op_name(subject) if subject.startswith("ops.") else subject
            is_public = "." in found[name] and case.kind is Kind.ROUTINE
            if case.kind is Kind.MODEL or grid.startswith("ops/") or is_public:
                declared.add(found[name])
    # Other grids also name operators, such as `mul`, and classes of their own.
    return {case: subject for case, subject in found.items() if subject and subject in declared}


def op_name(name: str) -> str:
    """`ops.image.resize` is also `ops.resize`."""
    return f"ops.{name.rpartition('.')[2]}"


def _common_layer(grid: str, held: Collection[Sequence[str]]) -> str:
    """Helpers, such as `Masking`, are not in every case, and the grid is not named after them."""
    family, _, stem = grid.rpartition("/")
    common = set.intersection(*map(set, held)) if held and family != "models" else set()
    named = [layer for layer in common if layer.lower() in stem.replace("_", "")]
    return max(sorted(named or (common if len(common) == 1 else ())), key=len, default="")
