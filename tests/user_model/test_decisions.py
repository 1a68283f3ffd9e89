"""A trace holds one answer to each question that Python asked of a tensor."""

from pathlib import Path

import numpy as np
import pytest
from command_line import cli

pytestmark = pytest.mark.slow
MODELS = Path(__file__).with_name("deciding_models.py")


@pytest.mark.parametrize(
    ("name", "basis"),
    [
        ("rescales_large_values", "a tensor's values"),
        ("compares_a_python_number", "a tensor's values"),
        ("uses_cond", "a tensor's values"),
        ("clips_only_when_needed", "a tensor's values"),
        ("truncates_beyond_reach", "steps"),
        ("works_in_chunks", "steps"),
    ],
)
def test_a_side_that_was_never_tried_is_not_safe_and_its_line_is_named(checker, name, basis):
    report = checker(f"{MODELS}:{name}", paths=["onnx"])
    line = MODELS.read_text().splitlines().index(f"def {name}():") + 1
    assert (report.ok, report.verdicts) == (False, {"torch/onnx": "inconclusive"})
    assert any(f"{MODELS.name}:{line + below} " in str(report) for below in (1, 2))
    assert f"decides by {basis} in Python" in str(report)


def test_a_size_that_takes_the_other_side_is_found_and_tried(checker):
    report = checker(f"{MODELS}:halves_long_inputs", paths=["onnx"])
    assert report.verdicts == {"torch/onnx": "wrong_shape"}
    assert report.results[0].findings[0].sizes["steps"] == 3001


def test_that_holds_for_a_size_that_tensorflow_leaves_none(checker):
    model = f"{MODELS}:halves_long_inputs_of_known_length"
    report = checker(model, paths=["saved_model"], backends=["tensorflow"], reference="tensorflow")
    assert report.verdicts == {"tensorflow/saved_model": "wrong_shape"}


@pytest.mark.parametrize(
    "name", ["validates", "reads_fixed_sizes", "interpolates", "takes_a_logarithm"]
)
def test_what_freezes_nothing_is_safe(checker, name):
    report = checker(f"{MODELS}:{name}", paths=["onnx"])
    assert report.safe == ["torch/onnx"], report


def test_dim_adds_to_the_sizes_that_are_tried(checker):
    report = checker(f"{MODELS}:crops", paths=["onnx_legacy"], dims={"height": [37], "width": [39]})
    assert report.verdicts == {"torch/onnx_legacy": "wrong_shape"}


@pytest.fixture
def tokens(tmp_path):
    """Only rows that are not traced hold large ids. The other two arrays are no input."""
    ids = np.random.default_rng(0).integers(0, 50, (100, 3), "int32")
    ids[40:] += 40
    np.savez(tmp_path / "ids.npz", ids=ids, notes=np.array([{}]), dates=np.zeros(0, "M8[D]"))
    return tmp_path / "ids.npz"


def test_a_row_that_the_model_refuses_is_named_and_erases_no_failure(checker, tokens):
    with np.load(tokens) as stored:
        ids = stored["ids"]
    ids[96:] = [[1, 2, -200]] * 4
    np.savez(tokens, ids=ids)
    report = checker(f"{MODELS}:folds_large_ids", tokens, paths=["onnx"])
    assert report.verdicts == {"torch/onnx": "wrong_value"}
    assert "the model itself raises on row 96" in str(report)


def test_a_fixed_size_does_not_hide_the_rows(tokens, tmp_path):
    flags = ["--example", tokens, "--fix=steps=8", "--backend=torch", "--reference=torch"]
    done = cli(
        "export",
        f"{MODELS}:folds_by_a_number",
        "--format=onnx",
        *flags,
        "--out",
        tmp_path / "m.onnx",
    )
    assert done.returncode == 1 and not (tmp_path / "m.onnx").exists()
    assert "fixed at steps=8\n               wrong_value on the example" in done.stdout
