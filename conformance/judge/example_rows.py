"""Judges a user's model beyond its sizes: by its `--example`, and by its other uses."""

from collections.abc import Iterator
from dataclasses import replace

from ..records.error_text import headline
from ..records.observation import Batch, Observation, Use
from ..records.rows import OutputErrors, Rows
from ..records.sentences import inconclusive, make_finding
from ..records.tolerance import Allowance
from ..records.verdicts import Comparison, Finding
from .compare import Reference

# The error of a quantized output, as a share of how much the output varies: in all, and in one
# column. A file that ignores its input has 1.
_MOST_ERROR, _MOST_IN_A_COLUMN = 0.2, 0.5
_LEAST_VARIATION = 1e-4  # Of the scale. An output that varies less is taken for a constant.
_CONSTANT_ERROR = 0.02  # Of the scale: five steps of int8.
# A class is lost with more than this share of its weight, if that is at least one sure row's.
_MOST_LOST, _SURE_ROW = 0.1, 0.8
RECORDED = "--expected"


def is_quantized(seen: Observation) -> bool:
    return seen.compression == "int8" and seen.rows is not None


def for_other_sizes(own: Reference, seen: Observation) -> Reference:
    """At other sizes a quantized artifact may be twice as wrong as on real rows."""
    if not (seen.rows and is_quantized(seen)) or own.allowance.floor is not None:
        return own
    floor = 2 * max([seen.rows.errors[100], *map(_allowed, seen.rows.outputs)])
    return Reference(own.name, own.rows, own.dtype, Allowance(floor))


def check_rows(seen: Observation, own: Reference) -> Iterator[Finding]:
    """`own` holds the model's outputs at the case's sizes, which set the scale too."""
    against = (RECORDED if seen.rows and seen.rows.recorded else own.name,)
    reasons = list(_lost_classes(seen.rows, is_quantized(seen))) if seen.rows else []
    if seen.rows and is_quantized(seen):
        reasons += _too_wrong(seen.rows, own.allowance.floor)
        if seen.rows.outputs and all(e.variation < _LEAST_VARIATION for e in seen.rows.outputs):
            yield inconclusive("the example's rows all give one answer, so any constant would pass")
    for reason in reasons:
        yield make_finding("rows", Comparison("wrong_value", reason=reason), references=against)
    for batch in seen.batches:
        if batch.failure:
            yield _raised(batch)
        elif not reasons:
            found = compare_batch(batch, own)
            if found.verdict == "wrong_shape" or (found.differs and not is_quantized(seen)):
                finding = make_finding("rows", found, references=against)
                yield replace(finding, detail=f"{_named(batch)}: {finding.detail}")


def check_use(use: Use, own: Reference) -> Iterator[Finding]:
    if use.failure:
        found = Comparison("error", reason=headline(use.failure.text))
    elif use.unmasked:
        reason = f"the mask does not reach {', '.join(use.unmasked)}, so the padding counts"
        found = Comparison("wrong_value", reason=reason)
    else:
        found = compare_batch(Batch(0, 0, use.expected, use.actual), own)
    if found.differs:
        yield make_finding("use", found, references=(use.what,))


def compare_batch(batch: Batch, own: Reference) -> Comparison:
    rows = [batch.expected, *own.rows]
    return Reference("", rows, own.dtype, own.allowance).compare(0, batch.actual)


def _allowed(output: OutputErrors) -> float:
    is_constant = output.variation < _LEAST_VARIATION
    return _CONSTANT_ERROR if is_constant else _MOST_ERROR * output.variation


def _too_wrong(rows: Rows, tolerance: float | None) -> Iterator[str]:
    if tolerance is not None:
        if (worst := rows.errors[100]) > tolerance:
            yield f"row {rows.worst[0]} is off by {worst:.2g}; --tolerance is {tolerance:g}"
        return
    # `--min-agreement` says what is asked of the first output, and of no other.
    for output in rows.outputs[rows.min_agreement is not None :]:
        name = f"output{output.place}" if output.place else "the output"
        if not output.error <= _allowed(output):
            yield _error_in_words(name, output.error, output.variation, _MOST_ERROR)
            continue
        for column, (error, variation) in enumerate(output.columns):
            if variation >= _LEAST_VARIATION and error > _MOST_IN_A_COLUMN * variation:
                yield _error_in_words(
                    f"column {column} of {name}", error, variation, _MOST_IN_A_COLUMN
                )


def _error_in_words(name: str, error: float, variation: float, most: float) -> str:
    if variation < _LEAST_VARIATION:
        return f"{name} is a constant, and is off by {error:.2g} of it"
    return (
        f"{name} is off by {error / variation:.0%} of how much it varies, and a quantized file is"
        f" allowed {most:.0%}"
    )


def _lost_classes(rows: Rows, quantized: bool) -> Iterator[str]:
    least = rows.min_agreement
    if least is not None and rows.agreement is not None and rows.agreement < least:
        yield f"top-1 agreement is {rows.agreement:.1%}, and must be {least:.1%}"
    for index, output in enumerate(rows.outputs if quantized or least is not None else ()):
        most = _MOST_LOST if index or least is None else max(_MOST_LOST, 1 - least)
        losses = [
            c for c in output.classes or () if c.lost_weight > max(most * c.weight, _SURE_ROW)
        ]
        for each in sorted(losses, key=lambda c: -c.lost_weight / c.weight)[:1]:
            yield (
                f"of the {each.rows} rows that the model gives class {each.label}"
                f"{f' in output{output.place}' * bool(output.place)}, the file gives"
                f" {each.rows - each.lost} that class"
            )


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
