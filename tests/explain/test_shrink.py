from dataclasses import replace

import pytest

from conformance.explain.shrink import rests_on_case_file, same_fault
from conformance.records.verdicts import FORMULA, Finding

BY_FORMULA = Finding("wrong_value", "", check="outputs", references=(FORMULA,), known="a-cause")
BY_VOTE = replace(BY_FORMULA, references=("numpy/eager",))
BY_LAW = replace(BY_FORMULA, check="law", references=("each row run alone",))


@pytest.mark.parametrize(
    ("found", "original"),
    [
        (BY_LAW, BY_FORMULA),
        (replace(BY_FORMULA, known="another"), BY_FORMULA),
        (replace(BY_FORMULA, known=None), BY_FORMULA),
        (replace(BY_LAW, references=("the same seed again",)), BY_LAW),
    ],
)
def test_a_step_may_not_drift_to_another_check_cause_or_law(found, original):
    assert same_fault(original, original)
    assert not same_fault(found, original)


def test_only_a_program_that_other_runners_judge_is_edited():
    assert not rests_on_case_file(BY_VOTE)
    assert rests_on_case_file(BY_FORMULA)
    assert rests_on_case_file(BY_LAW)
    assert rests_on_case_file(Finding("wrong_value", "", check="rejection"))
