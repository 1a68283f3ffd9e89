"""Each law, on a model that keeps it and on one that breaks it in the same way on every backend."""

import pytest
from command_line import case_folder, cli, results

pytestmark = pytest.mark.slow

CASES = """
EITHER = {"broken": [False, True]}

class Applied(layers.Layer):
    def __init__(self, function):
        super().__init__()
        self.function, self.supports_masking = function, True

    def compute_output_shape(self, shape):
        return shape

    def call(self, x):
        return self.function(x)

@case(x=Tensor("batch", 4), vary=EITHER)
def rows(x, broken):
    return Applied(lambda x: x + ops.mean(x, axis=0 if broken else 1, keepdims=True))(x)

@case(x=Tensor("batch", 4), mixes_rows=True)
def mixing(x):
    return Applied(lambda x: x + ops.mean(x, axis=0, keepdims=True))(x)

@case(x=Tensor("batch", 4), vary=EITHER | {"axis": [1, -1]}, same_as=lambda: {"axis": -1})
def arguments(x, broken, axis):
    return Applied(lambda x: x if broken and axis < 0 else ops.flip(x, axis))(x)

@case(x=Tensor("batch", "steps", 4), vary=EITHER, spatial=1)
def layout(x, broken, data_format="channels_last"):
    axis = 1 if data_format == "channels_first" and not broken else 2
    return Applied(lambda x: ops.flip(x, axis))(x)

@case(x=Tensor("batch", "steps", 4), vary=EITHER, masking=True)
def padding(x, broken):
    return Applied(lambda x: x / x.shape[1 if broken else 2])(x)

@case(x=Tensor("batch", 4), vary=EITHER, random=True)
def seed(x, broken):
    def noise(shape):
        return (np.random if broken else np.random.default_rng(3)).normal(size=shape)

    return Applied(lambda x: x + noise(x.shape).astype("float32"))(x)
"""
LAWS = {
    "mine/rows{}": "each row run alone",
    "mine/arguments{}": "the same model with equivalent arguments",
    "mine/layout{}@channels_first": "the channels_last model, transposed",
    "mine/padding{}@mask_consumed": "the same input with more masked padding",
    "mine/seed{}": "the same seed again",
}
KEPT, BROKEN = "", "[broken=True]"


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    home = tmp_path_factory.mktemp("laws")
    chosen = [name.format(how) for name in LAWS for how in (KEPT, BROKEN)]
    flags = ["--backend=numpy", "--path=eager", "--jobs=1", "--no-confirm", "--out", home / "run"]
    cli("run", *chosen, "mine/mixing", "--cases", case_folder(home, CASES), *flags)
    return {case: cell for (case, _), cell in results(home / "run").items()}


@pytest.mark.parametrize("name", LAWS)
def test_a_model_that_keeps_the_law_passes(cells, name):
    assert cells[name.format(KEPT)]["verdict"] == "pass"


@pytest.mark.parametrize(("name", "law"), LAWS.items())
def test_a_model_that_breaks_the_law_is_caught_by_that_law_alone(cells, name, law):
    cell = cells[name.format(BROKEN)]
    assert cell["verdict"] == "wrong_value"
    assert {(f["check"], *f["references"]) for f in cell["findings"]} == {("law", law)}


def test_a_case_that_says_that_it_mixes_rows_is_not_run_row_by_row(cells):
    assert cells["mine/mixing"]["verdict"] == "pass"
