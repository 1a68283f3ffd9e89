"""The rules for the rows of a user's example."""

import numpy as np
import pytest
from fake_observations import SIZES, info, judge, outputs, raises, right, seen

from conformance.records.observation import Batch
from conformance.records.rows import ClassLoss, OutputErrors, Rows

EAGER = seen("torch/eager", formula=right)
VALUES = right(SIZES[0])


def export(gives=right, tolerance=None, **fields):
    found = judge(EAGER, seen("torch/onnx", gives, **fields), case=info(tolerance=tolerance))
    return found["torch/onnx"]


def rows(error, worst, agreement=1.0, columns=(), lost=None, second=0.0, **fields):
    """Both outputs vary by a tenth of their scale."""
    first = OutputErrors("[0]", error, 0.1, list(columns), lost and [ClassLoss(1, *lost)])
    errors = {50: 0.0, 95: error, 99: worst, 100: worst}
    return Rows(
        1000, errors, [7], agreement, outputs=[first, OutputErrors("[1]", second, 0.1)], **fields
    )


@pytest.mark.parametrize(
    ("found", "tolerance", "said"),
    [
        (rows(0.015, 0.3), None, ""),
        (rows(0.03, 0.04), None, "output[0] is off by 30% of how much it varies"),
        (rows(0.01, 0.02, columns=[(0.01, 0.2), (0.01, 0.01)]), None, "column 1 of output[0]"),
        (rows(0.01, 0.03, lost=(1, 1, 0.95, 0.95)), None, "of the 1 rows that the model gives"),
        (rows(0.01, 0.03, lost=(9, 3, 5.0, 0.2)), None, ""),  # Those three were nearly ties.
        (rows(0.2, 0.6, agreement=0.96, min_agreement=0.95), None, ""),
        (rows(0.2, 0.6, agreement=0.96, min_agreement=0.95, second=0.1), None, "output[1] is off"),
        (rows(0.01, 0.02, agreement=0.99, min_agreement=1.0), None, "must be 100.0%"),
        (rows(0.01, 0.07), 0.06, "row 7 is off by 0.07"),
        (rows(0.2, 0.3, agreement=0.5), 0.4, ""),
    ],
)
def test_a_quantized_file_is_held_to_the_rule_or_to_the_flags(found, tolerance, said):
    result = export(
        lambda s: right(s) + np.float32(0.01), tolerance, rows=found, compression="int8"
    )
    assert result.verdict == ("wrong_value" if said else "pass")
    assert all(said in finding.detail for finding in result.findings)


def test_a_quantized_file_that_is_right_on_the_rows_can_be_wrong_at_another_size():
    result = export(lambda sizes: -right(sizes), rows=rows(0.01, 0.02), compression="int8")
    assert (result.verdict, result.findings[0].check) == ("wrong_value", "outputs")


@pytest.mark.parametrize(
    ("batch", "verdict"),
    [
        (Batch(64, 2, outputs(VALUES), outputs(VALUES + np.float32(1e-3))), "wrong_value"),
        (Batch(64, 2, outputs(VALUES), outputs(VALUES[:1])), "wrong_shape"),
        (Batch(64, 2, outputs(VALUES), failure=raises("no")), "error"),
        (Batch(64, 2, failure=raises("no")), "inconclusive"),
    ],
)
def test_one_late_batch_is_enough_and_is_named(batch, verdict):
    result = export(batches=[batch])
    assert result.verdict == verdict
    assert "rows 64 to 65" in result.findings[0].detail


def test_a_batch_that_rounding_can_move_that_far_passes():
    expected = outputs(VALUES, np.full(VALUES.shape, 1e-5, "float32"))
    batch = Batch(0, 2, expected, outputs(VALUES + np.float32(5e-5)))
    assert export(rows=rows(0, 5e-5), batches=[batch]).verdict == "pass"
