"""The `gradient` path: what it expects of a formula, and what it catches with one backend."""

import numpy as np
import pytest
from command_line import case_folder, cli, results

from conformance.records.observation import Output
from conformance.runners._formula_slopes import expected_gradients
from conformance.runners._gradients import pattern

OPS = """
from conformance.cases.grid import Table, routine


def squared(x, factor):
    @ops.custom_gradient
    def square(x):
        return x * x, lambda *args, upstream=None: upstream * x * factor

    return square(ops.convert_to_tensor(x))


def size(x):
    return ops.sqrt(ops.square(x))


def faint(x, slope):
    return 1 + slope * ops.convert_to_tensor(x)


def from_zero(rng, shape):
    return np.arange(shape[0]) * rng.uniform(0.5, 1)


def row(function, formula, **vary):
    x = {"x": Tensor(4, values=from_zero)}
    return routine(function, function.__name__, x, vary=vary, formula=formula, differentiable=True)


CASES = Table(
    [
        row(squared, lambda x: x * x, factor=[2.0, 2.001]),
        row(size, lambda x: abs(x)),
        row(faint, lambda x: 1 + 1e-21 * x, slope=[1e-21, 1e-9]),
    ]
)
"""


def expected(function, *numbers, dtype="float64"):
    def formula(x):
        with np.errstate(all="ignore"):
            return [Output("", dtype, function(x.astype(dtype)))]

    return expected_gradients(formula, np.array(numbers, "float32"))


def test_smooth_slopes_are_far_more_exact_than_float32():
    _, slopes = expected(np.exp, -1.0, 0.0, 2.0)
    np.testing.assert_allclose(slopes.values, np.exp([-1, 0, 2]) * pattern((3,)), rtol=1e-7)
    assert (slopes.spread < 1e-6 * np.abs(slopes.values)).all()


@pytest.mark.parametrize(
    ("function", "must_be_finite"),
    [
        (np.abs, True),
        (lambda x: x + np.sign(x), True),
        (lambda x: np.where(x, 1 / x, 0), True),
        (lambda x: np.abs(x) ** 0.5, False),
        (np.sqrt, False),
    ],
)
def test_the_gradient_at_a_kink_or_a_jump_is_free_but_finite(function, must_be_finite):
    finite, slopes = expected(function, 0.0, 2.0)
    assert np.isinf(slopes.spread).tolist() == [True, False]
    assert (finite.spread == 0).tolist() == [must_be_finite, True]


def test_the_one_element_that_matters_is_found_among_many():
    _, slopes = expected(lambda x: x[123:124], *range(500))
    assert np.flatnonzero(slopes.values).tolist() == [123]


def test_a_formula_in_float32_is_not_differenced():
    assert expected(np.exp, 1.0, dtype="float32") is None


@pytest.mark.slow
def test_a_slightly_wrong_gradient_and_a_nan_are_caught_with_one_backend(tmp_path):
    folder, run = case_folder(tmp_path, OPS), tmp_path / "run"
    cli("run", "--cases", folder, "--backend=torch", "--path=gradient", "--out", run)
    cells = {case: cell for (case, _), cell in results(run).items()}
    assert {case: cell["verdict"] for case, cell in cells.items()} == {
        "mine/squared": "pass",
        "mine/squared[factor=2.001]": "wrong_value",
        "mine/size": "wrong_value",
        "mine/faint": "inconclusive",
        "mine/faint[slope=1e-09]": "wrong_value",
    }
    assert "finite" in cells["mine/size"]["findings"][0]["detail"]
