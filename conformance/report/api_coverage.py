"""Sets what Keras offers against what the cases use, and the written reasons for the gaps."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..cases.ids import matches
from ..errors import UsageError


class Reasons(msgspec.Struct, forbid_unknown_fields=True):
    format: int = 1
    inert: dict[str, str] = {}
    missing: dict[str, str] = {}


@dataclass(frozen=True)
class Coverage:
    layers: list[str]
    arguments: list[str]  # Those that can change an output or a shape.
    ops: list[str]
    op_arguments: list[str]  # Of the ops that have a case.
    training: list[str]  # Losses, metrics, optimizers and the like.
    training_arguments: list[str]
    gaps: dict[str, str | None]  # Each of those that is not used, with its reason.

    @property
    def unexplained(self) -> list[str]:
        return [name for name, reason in self.gaps.items() if reason is None]

    def tally(self, names: Sequence[str]) -> str:
        covered = sum(name not in self.gaps for name in names)
        return f"{covered} of {len(names)} ({covered / max(len(names), 1):.1%})"


def read_reasons(folders: Iterable[str]) -> Reasons:
    merged = Reasons()
    for file in (
        file for folder in folders for file in sorted(Path(folder).rglob("uncovered.toml"))
    ):
        try:
            reasons = msgspec.convert(tomllib.loads(file.read_text(encoding="utf-8-sig")), Reasons)
        except (tomllib.TOMLDecodeError, msgspec.ValidationError, UnicodeDecodeError) as error:
            raise UsageError(f"{file}: {error}") from None
        if reasons.format != merged.format:
            raise UsageError(f"{file} has format {reasons.format}. Upgrade keras-conformance.")
        merged.inert |= reasons.inert
        merged.missing |= reasons.missing
    return merged


def measure(
    offered: Mapping[str, Sequence[str]],
    ops: Mapping[str, Sequence[str]],
    training: Mapping[str, Sequence[str]],
    used: set[str],
    reasons: Reasons,
) -> Coverage:
    def reason(name: str, table: Mapping[str, str]) -> str | None:
        return next((text for pattern, text in table.items() if matches(pattern, name)), None)

    def telling(owners: Mapping[str, Sequence[str]]) -> list[str]:
        every = [f"{owner}.{argument}" for owner, names in owners.items() for argument in names]
        return [name for name in every if not reason(name, reasons.inert)]

    arguments = telling(offered)
    op_arguments = telling({op: names for op, names in ops.items() if op in used})
    training_arguments = telling({each: names for each, names in training.items() if each in used})
    gaps = {
        name: reason(name, reasons.missing)
        for name in [*offered, *arguments, *ops, *op_arguments, *training, *training_arguments]
        if name not in used
    }
    return Coverage(
        list(offered), arguments, list(ops), op_arguments, list(training), training_arguments, gaps
    )
