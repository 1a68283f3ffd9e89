"""An error is shown with its reason, and without the graph around it."""

import pytest

from conformance.records.error_text import headline
from conformance.records.verdicts import Finding
from conformance.user_model.reasons import whole_reason

LONG = "RuntimeError: " + " ".join(map(str, range(200))) + " is the reason"


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (LONG, LONG),
        ("ValueError: It failed:\n\n  at last\nmore", "ValueError: It failed: at last"),
        (
            "SymbolicValueError: No STFT  [Caused by the value '62 defined in (%62 : Float(*)",
            "SymbolicValueError: No STFT",
        ),
        (
            "ConversionError: Error when translating node %r = call_function[target=torch.ops.aten"
            ".remainder.Scalar](args = (%a, %b)).\nCaused by TypeError: int() needs a number",
            "aten.remainder: TypeError: int() needs a number",
        ),
    ],
)
def test_the_reason_is_whole(error, reason):
    assert whole_reason(Finding("error", headline(error), None, error=error)) == reason
