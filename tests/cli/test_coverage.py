import re

import pytest
from command_line import case_folder, cli

from conformance.paths import all_paths

pytestmark = pytest.mark.slow


def test_every_layer_argument_and_op_has_a_case_or_a_written_reason():
    done = cli("coverage", "--strict")
    assert done.returncode == 0, done.stdout
    assert re.search(r"layers +(\d+) of \1 ", done.stdout)
    assert float(re.search(r"arguments .*\(([\d.]+)%\)", done.stdout)[1]) >= 95
    assert float(re.search(r"ops .*\(([\d.]+)%\)", done.stdout)[1]) >= 98
    assert float(re.search(r"op args .*\(([\d.]+)%\)", done.stdout)[1]) >= 98
    # No case sets the first, and only a later case of its grid sets the second.
    assert "ops.moments.synchronized" in done.stdout and "ops.sum.keepdims" not in done.stdout
    rows = re.findall(r"^  (\w+/\w+) +((?:\d+% *){6})$", done.stdout, re.MULTILINE)
    shares = {runner: row.split() for runner, row in rows}
    broken = {"jax/openvino", "torch/jit_script"}
    for runner in shares.keys() - broken:
        path = all_paths()[runner.partition("/")[2]]
        layers, values, ops, *full = (share == "100%" for share in shares[runner])
        assert layers and all(full), runner
        assert values or not path.shipped, runner
        assert ops or path.name not in ("onnx", "pt2", "stablehlo"), runner
    assert shares["tensorflow/saved_model"] == ["100%"] * 6


def test_an_argument_that_no_case_changes_is_a_gap(tmp_path):
    source = "@case(x=Tensor('batch', 2))\ndef f(x):\n    return layers.Dense(2, use_bias=True)(x)"
    done = cli("coverage", "--strict", "--cases", case_folder(tmp_path, source))
    assert done.returncode == 1
    assert re.search(r"Dense\.use_bias +NO REASON", done.stdout)
    assert not re.search(r" Dense\.units ", done.stdout)


LIBRARY = """
class Doubled(layers.Layer):
    def __init__(self, times=2, **kwargs):
        super().__init__(**kwargs)
        self.times = times

    def call(self, x):
        return x * self.times

class Forgotten(Doubled):
    pass

@case(x=Tensor("batch", "steps", 2))
def doubled(x):
    return Doubled()(x)
"""


def test_a_library_is_told_of_its_own_layers_and_faults(tmp_path):
    own = ["--cases", case_folder(tmp_path, LIBRARY)]
    said = cli("coverage", *own).stdout
    assert re.search(r"layers +1 of 2 ", said) and "Doubled.times" in said, said
    assert "Forgotten" in said and "Dense" not in said
    cell = ["mine/doubled@float16", "--backend=numpy", "--path=shapes"]
    said = cli("run", *cell, *own, "--out", tmp_path / "run").stdout
    assert re.search(r"like .*\[custom-layer-inferred-dtype\]", said), said
    assert 'fault = "library"' in cli("known", "propose", tmp_path / "run").stdout
