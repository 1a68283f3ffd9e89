"""A reader is told only a condition that the run has put to the test."""

from dataclasses import replace

import pytest
from fake_observations import info

from conformance.judge.causes import group
from conformance.records.verdicts import Finding, Result

PLAIN = {"units": 3, "backwards": False, "cudnn": "auto"}
# As the tool chooses them: odd, the smallest, even, and larger.
STEPS = [{"batch": b, "steps": s} for b, s in [(2, 5), (1, 1), (4, 6), (5, 7)]]
IMAGES = [
    {"batch": b, "height": h, "width": w}
    for b, h, w in [(2, 5, 7), (1, 3, 3), (3, 10, 8), (5, 9, 10)]
]


def cell(fails, *variant, sizes=STEPS, **args):
    """`fails` is true, false, or the numbers of the rows of sizes that fail."""
    case = replace(info(f"a/layer[{args}]@{variant}", PLAIN | args, variant), sizes=sizes)
    bad = sizes * fails if isinstance(fails, bool) else [sizes[row] for row in fails]
    findings = [Finding("wrong_value", "", each) for each in bad]
    verdict, passes = "wrong_value" if bad else "pass", [each for each in sizes if each not in bad]
    return case, Result(case.id, (), "torch/onnx", "torch", "onnx", verdict, None, findings, passes)


def condition(*cells):
    (cause,) = group([result for _, result in cells], {case.id: case for case, _ in cells})
    return cause.tested_condition


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([cell(False), cell(True, backwards=True)], "when backwards is True"),
        ([cell(False), cell(True, backwards=True, cudnn=False)], ""),
        # Only `cudnn` tells this failure from both passes, and no twin shows that it matters.
        (
            [
                cell(False),
                cell(False, backwards=True, units=1),
                cell(True, backwards=True, cudnn=False),
            ],
            "",
        ),
        ([cell(False), cell(True, cudnn=False), cell(True, backwards=True)], ""),
        ([cell(False, "small"), cell(True)], ""),
        ([cell(False), cell(True, "masked")], "when the variant is masked"),
        ([cell(False, "batch_only"), cell(True)], "when more than the batch is dynamic"),
        (
            [cell(True), cell(False, units=1), cell(False, units=2, cudnn=False)],
            "when units is not 1",
        ),
    ],
)
def test_an_argument_or_a_variant_needs_a_twin_that_passes(cells, words):
    assert condition(*cells) == words


@pytest.mark.parametrize(
    ("sizes", "rows", "words"),
    [
        (IMAGES, [1], "at the smallest sizes"),
        (IMAGES, [0, 2, 3], "above the smallest sizes"),
        (IMAGES, [1, 2, 3], "away from the traced sizes"),
        (IMAGES, [2, 3], ""),  # Its even sizes are its larger ones too.
        (STEPS, [2], "at even sizes"),
        (STEPS, [2, 3], "at the larger sizes"),
        (STEPS, [0, 1], ""),
    ],
)
def test_a_kind_of_size_is_named_only_where_no_other_kind_explains_the_passes(sizes, rows, words):
    assert condition(cell(rows, sizes=sizes)) == words
