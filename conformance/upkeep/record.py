"""`known record`: writes what the cells of some runs did into a record."""

import enum
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..cases.case_info import CaseInfo
from ..errors import UsageError
from ..judge.stored_runs import StoredCase
from ..ledger.entries import Ledger
from ..ledger.fingerprint import Mark, departure, joined
from ..ledger.record import FORMAT, BackendRecord, Origin, Record, fit, path_of
from ..ledger.record_lines import CaseRecord
from ..records.run_folder import TOOL, Store
from ..records.verdicts import Result
from .edit import check_writable

_BY_VOTE = ("outputs", "dtype", "inference", "static_inference")


class Earlier(enum.Enum):
    """What becomes of the marks that a cell had."""

    REPLACED = enum.auto()
    JOINED = enum.auto()  # From then on the cell may do either, as on two makes of CPU.
    KEPT_IF_TRUE = enum.auto()  # They stay as they are, unless the cell has changed.


def update(
    record: Record, stores: Sequence[Store], ledger: Ledger, *, add: bool = False
) -> Counter[str]:
    """Cells that the runs lack keep their record. Returns how many cells were of each kind."""
    contents, counts = updated(record, stores, ledger, Earlier.JOINED if add else Earlier.REPLACED)
    for backend, each in contents.items():
        record.write(backend, each)
    return counts


def updated(
    record: Record, stores: Sequence[Store], ledger: Ledger, earlier: Earlier
) -> tuple[dict[str, BackendRecord], Counter[str]]:
    """By backend. Nothing is written."""
    for store in stores:
        check(record, store)
    counts: Counter[str] = Counter()
    contents: dict[str, BackendRecord] = {}
    by_chance = Ledger([entry for entry in ledger.entries if not entry.always_shows])
    for store in stores:
        for case, result, marks in _cells(record, store, ledger):
            if result.backend not in contents:
                empty = BackendRecord(Origin(FORMAT, store.header.seed))
                contents[result.backend] = Record(record.folder).of(result.backend) or empty
            here = contents[result.backend]
            counts[_enter(here, store, case, result, marks, earlier, by_chance)] += 1
    for each in contents.values():
        each.cases = {n: c for n, c in each.cases.items() if c.passes or c.marks or c.absent}
    return contents, counts


def check(record: Record, store: Store) -> None:
    check_writable(record.folder)
    header = store.header
    if header.model:
        raise UsageError(f"{store.folder} is from `check`. Only runs of `run` can be recorded.")
    if not header.complete:
        raise UsageError(f"{store.folder} was cut short. Finish it with `run --resume` first.")
    if header.device != "cpu":
        raise UsageError(f"{store.folder} ran on a GPU. A record is made from a run on the CPU.")
    if record.is_built_in and (header.case_folders or header.added_folders):
        raise UsageError(
            f"{store.folder} has cases of your own. Give --known a ledger to keep their record"
            " beside. A file that holds only `format = 1` will do."
        )
    for backend in dict.fromkeys(runner.partition("/")[0] for runner in header.runners):
        if (contents := record.of(backend)) and (seed := contents.origin.seed) != header.seed:
            raise _other_seed(store, backend, seed)


def _other_seed(store: Store, backend: str, seed: int) -> UsageError:
    return UsageError(
        f"{store.folder} has seed {store.header.seed}, and the record of {backend} has seed"
        f" {seed}. Run those cells with --seed {seed}."
    )


def _cells(
    record: Record, store: Store, ledger: Ledger
) -> Iterator[tuple[CaseInfo, Result, list[Mark] | None]]:
    """Each cell with its marks, or with `None` if the record has no need of it."""
    ledger = ledger.for_versions(store.header.versions)
    written = replace(ledger, records=())
    built_in = replace(ledger, records=tuple(r for r in ledger.records if r.is_built_in))
    own = Ledger([entry for entry in ledger.entries if entry.id in ledger.own])
    claims = written if record.is_built_in else own
    stored = defaultdict(list)
    for result in store.read_results():
        stored[result.case].append(result)
    for case in store.cases().values():
        judged = StoredCase(store, case, written)
        for result in stored[case.id]:
            claimed = claims.claims(case, result.runner)
            if not (claimed or result.findings):
                yield case, result, None
                continue
            if not (claimed or record.is_built_in):
                held = StoredCase(store, case, built_in).result(result.runner)
                if held is None or held.recorded:
                    yield case, result, None
                    continue
            if again := judged.result(result.runner):
                yield case, again, judged.marks(again, written.verdicts_at)


def _enter(
    contents: BackendRecord,
    store: Store,
    case: CaseInfo,
    result: Result,
    marks: list[Mark] | None,
    how: Earlier,
    by_chance: Ledger,
) -> str:
    header, path = store.header, path_of(result.runner)
    if header.seed != contents.origin.seed:
        raise _other_seed(store, result.backend, contents.origin.seed)
    if result.is_new or result.flaky:
        return "flaky" if result.flaky else "new"
    if result.inherited and result.verdict == "unavailable":
        return "unneeded"
    versions = {name: each for name, each in header.versions.items() if name != TOOL}
    if not versions.keys() <= contents.origin.versions.keys():
        contents.origin = Origin(FORMAT, header.seed, versions | contents.origin.versions)
    line = contents.cases.get(case.id)
    if marks is None and line is None:
        return "unneeded"
    if line is None or line.fit != fit(case):
        line = contents.cases[case.id] = CaseRecord(case.id, fit(case))
    if marks and result.verdict == "unavailable":
        line.absent[path] = joined(marks)
        return "unjudged"
    line.versions[path] = dict(versions.items() - contents.origin.versions.items())
    earlier, varies = line.marks.pop(path, None), path in line.varies
    if earlier and how is Earlier.JOINED and result.verdict != "unavailable":
        others = [m for m in marks or [] if departure(m, earlier, by_vote=False, lax=False)]
        varies = varies or not _are_alike(marks or [], earlier)
        marks = earlier + others
    elif earlier and how is Earlier.KEPT_IF_TRUE and marks is not None:
        may_pass = varies or by_chance.claims(case, result.runner)
        failed = [mark for mark in marks if mark.verdict != "pass"]
        if _are_among(failed, earlier) if may_pass else _are_alike(marks, earlier):
            marks = earlier
        else:
            varies = False
    else:
        varies = False
    line.varies = sorted({*line.varies} - {path} | ({path} if varies else set()))
    line.passes = sorted({*line.passes} - {path})
    if marks is None:
        return "unneeded"
    if marks:
        line.marks[path] = joined(marks)
    else:
        line.passes = sorted([*line.passes, path])
    return "known" if result.failed else "pass" if result.verdict == "pass" else "unjudged"


def _are_among(marks: Sequence[Mark], earlier: Sequence[Mark]) -> bool:
    """Whatever the verdict of a vote is, since that goes by the backends that a run has."""
    return not any(departure(m, earlier, by_vote=m.check in _BY_VOTE, lax=False) for m in marks)


def _are_alike(marks: Sequence[Mark], earlier: Sequence[Mark]) -> bool:
    then, now = ({(at, m.check) for m in each for at in m.at} for each in (earlier, marks))
    return then == now and _are_among(marks, earlier)
