"""Judges a user's model beyond its sizes: by its `--example`, and by its other uses."""

from collections.abc import Iterator
from dataclasses import replace

from ..records.error_text import headline
from ..records.observation import Batch, Observation, Use
from ..records.rows import Rows
from ..records.sentences import inconclusive, make_finding
from ..records.verdicts import Comparison, Finding
from .compare import Reference

# A quantized artifact is right if this percentile of its rows' errors is within this share of the
# outputs' scale, and it picks the model's class for this share of the rows.
QUANTIZED_PERCENTILE, QUANTIZED_ERROR, QUANTIZED_AGREEMENT = 95, 0.05, 0.98
RECORDED = "--expected"


def is_quantized(seen: Observation) -> bool:
    return seen.compression == "int8" and seen.rows is not None


def for_other_sizes(own: Reference, seen: Observation, tolerance: float | None) -> Reference:
    """At other sizes a quantized artifact may be twice as wrong as on its worst real row."""
    if not (seen.rows and is_quantized(seen)) or tolerance is not None:
        return own
    return Reference(own.name, own.rows, own.dtype, 2 * max(QUANTIZED_ERROR, seen.rows.errors[100]))


def check_rows(
    seen: Observation, own: Reference, tolerance: float | None, resolution: float
) -> Iterator[Finding]:
    """`own` holds the model's outputs at the case's sizes, which set the scale too."""
    against = (RECORDED if seen.rows and seen.rows.recorded else own.name,)
    reasons = list(_shortfalls(seen.rows, is_quantized(seen), tolerance)) if seen.rows else []
    for reason in reasons:
        yield make_finding("rows", Comparison("wrong_value", reason=reason), references=against)
    for batch in seen.batches:
        if batch.failure:
            yield _raised(batch)
        elif not reasons:
            found = compare_batch(batch, own, tolerance, resolution)
            if found.verdict == "wrong_shape" or (found.differs and not is_quantized(seen)):
                finding = make_finding("rows", found, references=against)
                yield replace(finding, detail=f"{_named(batch)}: {finding.detail}")


def check_use(use: Use, own: Reference, tolerance: float | None) -> Iterator[Finding]:
    if use.failure:
        found = Comparison("error", reason=headline(use.failure.text))
    elif use.unmasked:
        reason = f"the mask does not reach {', '.join(use.unmasked)}, so the padding counts"
        found = Comparison("wrong_value", reason=reason)
    else:
        found = compare_batch(Batch(0, 0, use.expected, use.actual), own, tolerance, 0)
    if found.differs:
        yield make_finding("use", found, references=(use.what,))


def compare_batch(
    batch: Batch, own: Reference, tolerance: float | None, resolution: float
) -> Comparison:
    rows = [batch.expected, *own.rows]
    return Reference("", rows, own.dtype, tolerance, resolution).compare(0, batch.actual)


def _shortfalls(rows: Rows, quantized: bool, tolerance: float | None) -> Iterator[str]:
    least = rows.min_agreement
    if quantized and tolerance is not None and rows.errors[100] > tolerance:
        yield f"row {rows.worst[0]} is off by {rows.errors[100]:.2g}; --tolerance is {tolerance:g}"
    if quantized and tolerance is None and least is None:
        # Among few rows, one that is nearly a tie must not decide.
        least = min(QUANTIZED_AGREEMENT, 1 - 1.5 / rows.count)
        if (error := rows.errors[QUANTIZED_PERCENTILE]) > QUANTIZED_ERROR:
            yield (
                f"{100 - QUANTIZED_PERCENTILE}% of the rows are off by {error:.2g} or more, and"
                f" a quantized file is allowed {QUANTIZED_ERROR}"
            )
    if least is not None and rows.agreement is not None and rows.agreement < least:
        yield f"top-1 agreement is {rows.agreement:.1%}, and must be {least:.1%}"


def _raised(batch: Batch) -> Finding:
    assert batch.failure
    text = headline(batch.failure.text)
    if not batch.expected:
        return inconclusive(f"the model itself raises on {_named(batch)}: {text}")
    detail = f"{_named(batch)}: {text}"
    return Finding("error", detail, stage="run", error=batch.failure.text, check="rows")


def _named(batch: Batch) -> str:
    last = batch.first + batch.count - 1
    return f"rows {batch.first} to {last}" if batch.count > 1 else f"row {last}"
