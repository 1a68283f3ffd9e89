"""The guard against passes that prove nothing."""

import numpy as np

from ..records.observation import Observation


def vacuity(eager: Observation) -> str | None:
    """Returns the reason why agreeing with these outputs would prove nothing, if there is one."""
    rows = [call.outputs for call in eager.calls if call.outputs is not None]
    for outputs in zip(*rows, strict=False):
        if outputs[0].dtype == "none":
            continue
        name = f"output{outputs[0].place}"
        values = np.concatenate([output.values.ravel() for output in outputs])
        # A few infinities are allowed: float16 overflows, and the other values can still be
        # compared.
        is_float = values.dtype.kind in "fc"
        if is_float and (np.isnan(values).any() or np.isinf(values).sum() * 2 > values.size):
            return f"{name} is not finite"
        if not np.count_nonzero(values):
            return f"{name} is all zeros" if values.size else f"{name} is empty"
    return "the output does not depend on the input" if rows and eager.listens is False else None
