"""What the wrappers of other frameworks' modules share."""

from conformance import Tensor, values

FEATURES = Tensor("batch", 4, values=values.uniform(-2, 2))


def sets_a_policy(variant: frozenset[str]) -> bool:
    """A foreign module does not follow Keras's dtype policy."""
    return any("float16" in name for name in variant)
