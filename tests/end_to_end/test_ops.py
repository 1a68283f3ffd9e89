"""The tables of ops, through real runs."""

import pytest
from command_line import cli, results

from conformance.records.run_folder import Store

pytestmark = pytest.mark.slow

DROPPED = "ops/quantile[method=higher]"


def test_an_op_that_drops_an_argument_on_every_backend_is_caught_by_its_twin(tmp_path):
    chosen = [DROPPED, "ops/percentile[method=higher]", "ops/svd", "ops/eye[k=1]"]
    cli("run", *chosen, "--backend", "numpy", "--path", "eager", "--out", tmp_path)
    verdicts = {case: cell["verdict"] for (case, _), cell in results(tmp_path).items()}
    assert verdicts == dict.fromkeys(chosen, "pass") | {DROPPED: "wrong_value"}


def test_ops_get_two_exports_and_in_the_full_tier_every_one(tmp_path):
    paths = {}
    for tier in ("standard", "full"):
        cli("run", "ops/rsqrt*", "--backend", "torch", "--tier", tier, "--out", tmp_path / tier)
        paths[tier] = {cell["path"] for cell in results(tmp_path / tier).values()}
    assert paths["standard"] == {"shapes", "eager", "gradient", "onnx", "pt2"}
    assert paths["full"] >= paths["standard"] | {"onnx_dynamo", "openvino", "torch_export"}


def test_an_op_is_selected_by_any_of_its_names():
    for name in ("ops.swish", "ops.nn.silu"):
        listed = cli("list", "ops/si*", "--layer", name).stdout.split()
        assert {c.split("[")[0].split("@")[0] for c in listed if "/" in c} == {"ops/silu"}


def test_an_op_that_only_keras_calls_selects_no_case():
    """The recurrent layers' orthogonal initializer calls `diag`."""
    listed = cli("list", "ops/diag*", "recurrent/gru", "--layer", "ops.diag").stdout
    assert "ops/diag" in listed and "recurrent/" not in listed


def test_an_op_of_two_tensors_also_gets_integers_first_and_floats_second(tmp_path):
    mixed = "ops/outer@first_int32"
    assert mixed in cli("list", "ops/outer*").stdout.split()
    cli("run", mixed, "--backend", "numpy", "--path", "eager", "--out", tmp_path)
    assert Store.open(tmp_path).cases()[mixed].dtypes == ["int32", "float32"]
    assert results(tmp_path)[mixed, "numpy/eager"]["verdict"] == "pass"
