"""Each path on real backends, and each of its own checks on a model that should trip it."""

import numpy as np
import onnx
import pytest
from command_line import case_folder, cli, refused, results, without_tensorflow
from onnx import TensorProto, helper

from conformance.runners._onnx_audit import audit, open_up

LAYERS = """
class Miscounted(layers.Layer):
    def call(self, x):
        @ops.custom_gradient
        def square(x):
            def gradient(*args, upstream=None):
                return (args[0] if upstream is None else upstream) * x * 2.2

            return x * x, gradient

        return square(x)

    def compute_output_shape(self, shape):
        return shape


class Forgetful(layers.Dense):
    def save_own_variables(self, store):
        kernel, bias = self.get_weights()
        store["0"], store["1"] = kernel, bias * (keras.config.backend() != "numpy")


@case(x=Tensor("batch", 4))
def wrong_gradient(x):
    return Miscounted()(layers.Dense(3)(x))


@case(x=Tensor("batch", 4))
def forgets_on_numpy(x):
    return Forgetful(3)(x)


@case(x=Tensor("batch", "steps"), raises=lambda steps: steps % 2 == 0,
      sizes=[{"batch": 2, "steps": 3}, {"batch": 2, "steps": 4}])
def should_raise(x):
    return x * 2
"""


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    home = tmp_path_factory.mktemp("paths")
    folder = case_folder(home, LAYERS)
    paths = [
        f"--path={path}" for path in ("eager", "train", "keras_file", "keras_file[from=numpy]")
    ]
    cli(
        "run",
        "--cases",
        folder,
        "--tier=smoke",
        "--backend=torch",
        *paths,
        "--out",
        home / "run",
        *(
            f"mine/{name}"
            for name in (
                "wrong_gradient",
                "forgets_on_numpy",
                "should_raise",
            )
        ),
    )
    return home / "run"


def reproduces(run, name, runner):
    out = run.with_name(name)
    done = cli(
        "repro", f"mine/{name}", "--runner", runner, "--run", run, "--shrink=0", "--out", out
    )
    return done.returncode == 0 or pytest.fail(done.stderr)


@pytest.mark.slow
def test_a_gradient_that_is_a_tenth_too_large_is_caught_with_one_backend(mine):
    cell = results(mine)["mine/wrong_gradient", "torch/train"]
    assert (cell["verdict"], cell["findings"][0]["against"]) == (
        "wrong_value",
        "finite differences",
    )
    assert results(mine)["mine/forgets_on_numpy", "torch/train"]["verdict"] == "pass"
    assert reproduces(mine, "wrong_gradient", "torch/train")


@pytest.mark.slow
def test_a_file_that_only_another_backend_writes_wrongly_is_caught(mine):
    cells = results(mine)
    assert cells["mine/forgets_on_numpy", "torch/keras_file"]["verdict"] == "pass"
    assert (
        cells["mine/forgets_on_numpy", "torch/keras_file[from=numpy]"]["verdict"] == "wrong_value"
    )
    assert reproduces(mine, "forgets_on_numpy", "torch/keras_file[from=numpy]")


@pytest.mark.slow
def test_numbers_where_the_model_must_raise_are_wrong(mine):
    cell = results(mine)["mine/should_raise", "torch/eager"]
    assert [(f["verdict"], f["sizes"]["steps"]) for f in cell["findings"]] == [("wrong_value", 4)]


@pytest.mark.slow
def test_a_file_whose_writer_lacks_a_package_is_unavailable(tmp_path):
    flags = ("--backend=numpy", "--path=keras_file[from=jax]", "--out", tmp_path)
    cli("run", "preprocessing/hashing", *flags, env=without_tensorflow())
    cell = results(tmp_path)["preprocessing/hashing", "numpy/keras_file[from=jax]"]
    assert cell["verdict"] == "unavailable" and "TensorFlow" in cell["findings"][0]["detail"]


@pytest.mark.slow
def test_inputs_and_outputs_are_mapped_by_each_formats_rule(tmp_path):
    paths = [f"--path={path}" for path in ("litert", "openvino", "onnx", "onnx_legacy", "pt2")]
    chosen = ["models/many_inputs", "models/many_outputs", "models/list_in_list_out"]
    cli("run", *chosen, "--backend=torch", "--backend=tensorflow", *paths, "--out", tmp_path)
    verdicts = {cell: line["verdict"] for cell, line in results(tmp_path).items()}
    assert verdicts.pop(("models/many_outputs", "tensorflow/openvino")) == "wrong_value"
    assert {v for (_, runner), v in verdicts.items() if runner != "torch/litert"} == {"pass"}


@pytest.mark.slow
def test_an_artifact_runs_without_keras_and_a_late_operator_is_unsupported(tmp_path):
    paths = ["--path=onnx[keras=absent]", "--path=onnx[opset=11]", "--path=onnx[opset=12]"]
    cli("run", "core/einsum_dense", "--backend=torch", *paths, "--out", tmp_path)
    assert [cell["verdict"] for cell in results(tmp_path).values()] == [
        "pass",
        "unsupported",
        "pass",
    ]


def test_a_false_shape_inside_an_onnx_graph_is_found_when_it_runs(tmp_path):
    def port(name, *shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    nodes = [helper.make_node("Relu", ["x"], ["inner"]), helper.make_node("Neg", ["inner"], ["y"])]
    graph = helper.make_graph(
        nodes, "g", [port("x", "n")], [port("y", "m")], value_info=[port("inner", 2)]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    onnx.save(model, tmp_path / "m.onnx")
    opened = open_up(str(tmp_path / "m.onnx"))
    assert audit(opened, {"x": np.ones(2, "float32")})[:2] == ([], [])
    claims, _, outputs = audit(opened, {"x": np.ones(3, "float32")})
    assert claims == ["an output of Relu is declared as (2,), and is (3,)"]
    assert outputs[0].tolist() == [-1, -1, -1]


@pytest.mark.slow
def test_cuda_without_a_gpu_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "--device cuda" in refused("run", "core/dense", "--backend=torch", "--device=cuda")


@pytest.mark.slow
def test_a_reload_that_loses_an_argument_of_a_seeded_random_layer_is_caught(tmp_path):
    source = """
    @keras.saving.register_keras_serializable("things")
    class Halved(layers.Dropout):
        def get_config(self):
            return super().get_config() | {"rate": 0.5}


    @case(x=Tensor("batch", 40), vary={"rate": [0.5, 0.1]}, training=True, random=True)
    def dropped(x, rate):
        return Halved(rate, seed=3)(x)
    """
    flags = ["--backend=numpy", "--path=keras_file", "--out", tmp_path / "run"]
    kept, lost = "mine/dropped@training", "mine/dropped[rate=0.1]@training"
    cli("run", "--cases", case_folder(tmp_path, source), kept, lost, *flags)
    verdicts = {case: line["verdict"] for (case, _), line in results(tmp_path / "run").items()}
    assert verdicts == {kept: "pass", lost: "wrong_value"}
