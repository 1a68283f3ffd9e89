"""Joins shards and backends into one run, in which every backend has its vote."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import UsageError
from ..ledger.entries import Ledger
from ..records.output_folder import OutputFolder
from ..records.output_kinds import RUN
from ..records.provenance import difference
from ..records.run_folder import Store
from .stored_runs import judge_again


def merge(
    parts: Sequence[Store],
    folder: Path,
    ledger: Ledger,
    lost: Sequence[str] = (),
    *,
    require: bool = False,
) -> Store:
    """`lost` says what the caller already knows to be missing."""
    output = OutputFolder(folder, RUN, [part.folder for part in parts])
    missing = [*lost, *_gaps(parts)]
    first = parts[0].header
    header = replace(
        first,
        versions={name: v for part in reversed(parts) for name, v in part.header.versions.items()},
        packages=sorted({given for part in parts for given in part.header.packages}),
        dependencies=dict(sorted(d for part in parts for d in part.header.dependencies.items())),
        processor="; ".join(sorted({part.header.processor for part in parts})),
        started=min(part.header.started for part in parts),
        runners=list(dict.fromkeys(r for part in parts for r in part.header.runners)),
        shard=None,
        plan="",
        missing=missing,
        is_rerun=any(part.header.is_rerun for part in parts),
        switches=["require"] * require,
        complete=False,
    )
    with output.replacing() as aside, contextlib.closing(Store.create(aside, header)) as merged:
        # A backend's own cell stands before the same cell run as another backend's witness.
        for only_asked in (True, False):
            for part in parts:
                merged.absorb(part, only_asked=only_asked)
        results = judge_again(merged, ledger)
        if missing:
            merged.write_results(results)
        else:
            merged.finish(results)
    # `Store.open` would read every array again, to check what has just been written.
    return Store(folder, merged.header, writable=False)


def _gaps(parts: Sequence[Store]) -> list[str]:
    """Raises for runs that do not belong together."""
    families: dict[tuple[str, ...], list[Store]] = defaultdict(list)
    owners: dict[tuple[str, str], Store] = {}
    for part in parts:
        if part.header.model:
            raise UsageError(f"{part.folder} is from `check`. Only runs of `run` can be merged.")
        family = families[tuple(sorted(part.header.runners))]
        # Backends have environments of their own, so between them only Keras must be the same.
        other, packages = (family[0], None) if family else (parts[0], ["keras"])
        reason = difference(other.header, part.header, packages)
        if family and not reason and _split(other) != _split(part):
            reason = "they are not shards of one split"
        if twin := next((owners[cell] for cell in part.cells() if cell in owners), None):
            other, reason = twin, reason or "they hold the same cells"
        if reason:
            raise UsageError(f"{other.folder} and {part.folder} do not belong together: {reason}.")
        owners |= dict.fromkeys(part.cells(), part)
        family.append(part)
    gaps = [f"{part.folder.name} was cut short" for part in parts if not part.header.complete]
    for runners, family in families.items():
        if shard := family[0].header.shard:
            there = {part.header.shard[0] for part in family if part.header.shard}
            backends = ", ".join(dict.fromkeys(runner.partition("/")[0] for runner in runners))
            absent = sorted(set(range(1, shard[1] + 1)) - there)
            gaps += [f"shard {index}/{shard[1]} of {backends} is missing" for index in absent]
    return gaps


def _split(part: Store) -> tuple[int, str]:
    return part.header.shard[1] if part.header.shard else 1, part.header.plan
