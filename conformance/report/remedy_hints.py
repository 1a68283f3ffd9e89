"""Which of `export`'s remedies the page may name beside a failure."""

from ..cases.ids import grid_name, matches
from ..paths import all_paths
from ..records.verdicts import Finding, Result
from ..remedy import Remedy, all_remedies


def for_cause(name: str) -> list[str]:
    return [
        f"`{remedy.name}`, for {' and '.join(_formats(remedy))}: {remedy.change}"
        for remedy in all_remedies().values()
        if name in remedy.cures
    ]


def for_failure(result: Result, finding: Finding) -> list[str]:
    return [
        f"`export --format {format}` tries `{remedy.name}`: {remedy.change}"
        for remedy in all_remedies().values()
        if _helps(remedy, result, finding)
        for format in _formats(remedy, result.backend)
        if result.path in (format, *all_paths()[format].alternatives)
    ]


def _helps(remedy: Remedy, result: Result, finding: Finding) -> bool:
    if finding.verdict == "unsupported":
        # A refusal is no cause in the ledger, but a rewrite that is tested on this case avoids it.
        return bool(remedy.rewrite) and result.case in remedy.cases and "[" not in result.runner
    # One cause can strike many kinds of layer, and a remedy is for those that it is tested on.
    return finding.known in remedy.cures and _family(result.case) in map(_family, remedy.cases)


def _family(case: str) -> str:
    return grid_name(case).rpartition("/")[0]


def _formats(remedy: Remedy, backend: str | None = None) -> list[str]:
    return [
        name
        for name, path in all_paths().items()
        if path.shipped
        and any(
            matches(pattern, f"{each}/{exporter}")
            for pattern in remedy.runners
            for each in ([backend] if backend else path.costs)
            for exporter in (name, *path.alternatives)
        )
    ]
