"""For `coverage`: the shares of the layers, argument values and ops that each export gets."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from .. import environment
from ..cases.case_info import CaseInfo
from ..cases.grid import Kind
from ..execute import plan
from ..paths import Runner, all_paths
from ..records.verdicts import Result

_Item = tuple[str, ...]  # Its first part is one of `_COLUMNS`.
_COLUMNS = ("layers", "values", "ops")


class Shares:
    """`uses` has the names that each case uses. `layers` and `ops` are those to be counted."""

    def __init__(
        self,
        cases: Sequence[CaseInfo],
        uses: Mapping[str, Collection[str]],
        layers: Collection[str],
        ops: Collection[str],
    ) -> None:
        self._cases = [case for case in cases if case.kind is not Kind.ROUTINE]
        self._items = {
            case.id: _items(case, uses.get(case.id, ()), layers, ops) for case in self._cases
        }
        # A value that acts only in training, as most of an augmentation do, reaches no export.
        exportable = (case.id for case in self._cases if not (case.training or case.random))
        self._wanted = {item for item in self._union(exportable) if item[0] == "values"}
        self._wanted |= {("layers", name) for name in layers} | {("ops", name) for name in ops}

    def print_planned(self) -> None:
        print(f"{'exports':<26}{'standard tier':<21}full tier")
        print(f"{'':<26}" + "".join(f"{column:<7}" for column in _COLUMNS * 2).rstrip())
        for runner in _exports():
            planned = (plan.cells(self._cases, [runner], tier) for tier in ("standard", "full"))
            shares = [s for cells in planned for s in self._shares(c.id for c, _ in cells)]
            print(f"  {runner!s:<24}" + "".join(f"{share:<7}" for share in shares).rstrip())

    def print_judged(self, results: Iterable[Result]) -> None:
        judged: dict[str, list[str]] = defaultdict(list)
        answered: dict[str, list[str]] = defaultdict(list)
        for result in results:
            runner = result.runner.partition("[")[0]
            judged[runner] += [result.case] * result.judged
            answered[runner] += [result.case] * (result.judged or result.verdict == "unsupported")
        print(f"{'exports':<26}{'judged':<21}judged or unsupported")
        print(f"{'':<26}" + "".join(f"{column:<7}" for column in _COLUMNS * 2).rstrip())
        for name in (name for name in map(str, _exports()) if name in judged):
            shares = [*self._shares(judged[name]), *self._shares(answered[name])]
            print(f"  {name:<24}" + "".join(f"{share:<7}" for share in shares).rstrip())

    def _union(self, cases: Iterable[str]) -> set[_Item]:
        return {item for case in cases for item in self._items.get(case, ())}

    def _shares(self, cases: Iterable[str]) -> list[str]:
        """Rounded down, so that 100% leaves nothing out."""
        found, shares = self._union(cases), []
        for column in _COLUMNS:
            wanted = {item for item in self._wanted if item[0] == column}
            shares.append(f"{100 * len(wanted & found) // len(wanted)}%" if wanted else "-")
        return shares


def _items(
    case: CaseInfo, used: Collection[str], layers: Collection[str], ops: Collection[str]
) -> set[_Item]:
    if case.kind is Kind.OP:
        return {("ops", name) for name in used if name in ops}
    values: set[_Item] = {("values", case.grid, n, repr(v)) for n, v in case.args.items()}
    return values | {("layers", name) for name in used if name in layers}


def _exports() -> list[Runner]:
    paths = [path for path in all_paths().values() if not path.is_keras]
    return [Runner(b, path.name) for b in environment.BACKENDS for path in paths if path.cost(b)]
