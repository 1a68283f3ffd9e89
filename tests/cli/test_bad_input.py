import pytest
from command_line import case_folder, refused


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rnu"], "Did you mean 'run'"),
        (["run", "--backend", "troch"], "Did you mean 'torch'"),
        (["run", "--path", "onxx"], "Did you mean 'onnx'"),
        (["run", "--backend", "numpy", "--path", "onnx"], "does not exist on numpy"),
        (["run", "--tier", "smoek"], "Did you mean 'smoke'"),
        (["run", "--bakend", "torch"], "Did you mean '--backend'"),
        (["run", "--jobs", "0"], "at least 1"),
        (["run", "--keras", "newest"], "neither a version"),
        (["run", "--keras", "."], "holds Keras 3's `keras` package"),
        (["run", "--cases", "nowhere"], "no such folder"),
        (["run", "--with-cases", "nowhere"], "--with-cases nowhere: there is no such folder"),
        (["check", "model.keras", "--dim", "steps=32 47"], "such as height=32,47"),
        (["check", "."], "a folder with no Keras model"),
        (["coverage", "--backend", "numpy"], "Add --lines"),
        (["run", "--known", "nowhere.toml"], "Cannot read the ledger"),
        pytest.param(
            ["list", "convolutoin/*"], "Did you mean 'convolution/*'", marks=pytest.mark.slow
        ),
        pytest.param(
            ["list", "convolution/conv2d*", "--layer", "Conv2"],
            "Did you mean 'Conv2D'",
            marks=pytest.mark.slow,
        ),
        (["known", "propose"], "no run"),
        (["diff", ".", "."], "not a run folder"),
        (["repro", "a/b", "--runner", "torch", "--out", "o"], "backend/path"),
        pytest.param(
            ["repro", "conv2d", "--runner", "numpy/eager", "--out", "o"],
            "'convolution/conv2d'",
            marks=pytest.mark.slow,
        ),
        (["bisect", "a/b", "--runner", "torch/eager", "--good", "3.1", "--bad", "3.1.0"], "both"),
        (
            ["bisect", "a/b", "--runner", "torch/eager", "--good", "x", "--bad", "3.1"],
            "not a version",
        ),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing_behind(tmp_path, arguments, message):
    assert message in refused(*arguments, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def broken(:", "things.py:6: SyntaxError"),
        (
            "@case(x=Tensor('batch'), vary={'a': []})\ndef f(x): ...",
            "things.py:6: ValueError: vary",
        ),
        ("@case(x=Tensor('batch', 2))\ndef f(x):\n    return typo", "things.py:8: NameError"),
        (
            "class Late(keras.Model):\n"
            "    def build(self, shape):\n        self.head = layers.Dense(2)\n"
            "    def call(self, x):\n        return self.head(x)\n"
            "@case(x=Tensor('batch', 2))\ndef f(x):\n"
            "    (model := Late()).build(x.shape)\n    return model",
            "too late to be seeded",
        ),
    ],
)
def test_a_broken_case_file_is_named_with_its_line_and_not_blamed_on_keras(
    tmp_path, source, message
):
    folder = case_folder(tmp_path, source)
    assert message in refused("run", "--cases", folder, "--backend", "numpy", cwd=tmp_path)
