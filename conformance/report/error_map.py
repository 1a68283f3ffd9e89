"""Where in an output the wrong values lie, as a small grid of characters."""

import numpy as np

from ..judge.compare import excess
from ..judge.vote import Vote
from ..records.observation import Observation
from ..records.verdicts import Finding

_SIDE = 40


def picture(vote: Vote, seen: Observation, finding: Finding) -> tuple[list[str], str] | None:
    """Rows of `0` (right), `1` (within 100 tolerances) and `2`; and a caption."""
    call = seen.call_at(finding.sizes or {})
    reference = vote.named(finding.references[0]) if finding.references else None
    index = finding.output
    if (
        finding.verdict != "wrong_value"
        or not (call and call.outputs and reference)
        or index is None
    ):
        return None
    expected = reference.rows[vote.case.sizes.index(call.sizes)]
    if not expected:
        return None
    actual = call.outputs[index]
    shares = excess(actual, expected[index], reference.tolerance_for(index))
    shape, shares = shares.shape, np.atleast_2d(shares)
    # An image's rows and columns, wherever its channels are; otherwise the last two axes.
    first = any("channels_first" in name for name in vote.case.variant)
    down = shares.ndim - (3 if shares.ndim > 3 and not first else 2)
    flat = shares.max(axis=tuple(a for a in range(shares.ndim) if a not in (down, down + 1)))
    for axis, size in enumerate(flat.shape):
        flat = np.maximum.reduceat(flat, np.arange(0, size, -(-size // _SIDE)), axis)
    levels = (flat > 1).astype(int) + (flat > 100)
    caption = f"Output{actual.place} has shape {shape}."
    if len(shape) > 1:
        caption += f" Axis {down} runs down and axis {down + 1} across"
        caption += "; each square shows the worst of the other axes." if len(shape) > 2 else "."
    return ["".join(map(str, row)) for row in levels], caption
