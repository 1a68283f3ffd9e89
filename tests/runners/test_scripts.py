"""A path's script, which repros are made from, does what its runner does."""

import importlib.util
import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from conformance import environment
from conformance.runners._source import Source, expression, inline

# The module that each backend needs, and the paths and models that Keras fails on there.
BACKENDS = {
    "numpy": ("jax", {"h5 nested"}),
    "torch": ("torch", {"h5 nested", "jit_script single", "jit_script nested"}),
    "tensorflow": ("tensorflow", {"h5 nested"}),
    "jax": ("jax", {"h5 nested", "openvino single", "openvino nested"}),
    "openvino": ("keras_openvino", set()),
}


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_each_script_gives_its_runners_outputs_and_declared_shapes(backend, tmp_path):
    module, failing = BACKENDS[backend]
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"{module} is not installed")
    done = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("run_both_ways.py")],
        cwd=tmp_path,
        env=environment.variables(backend, environment.Keras(version("keras")), str(tmp_path)),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    ways = json.loads((tmp_path / "ways.json").read_text())
    by_runner = {name: both[0] for name, both in ways.items()}
    assert {name: both[1] for name, both in ways.items()} == by_runner
    # Two errors are equal too, so a broken model must not pass for agreement.
    assert "outputs" in by_runner["keras_file nested"]
    assert {name for name, found in by_runner.items() if "error" in found} == failing & {*ways}


def convert(model, file, checked, options):
    """A docstring stays out of the script."""
    import json

    if checked:
        model.check()
    text = json.dumps(model, **options)
    return text + file


def doubled(value):
    return value * 2


def named(stem):
    return f"{stem}.onnx"


def test_a_step_is_written_with_its_arguments_filled_in():
    options = {"indent": 2, "default": Source("str")}
    assert inline(convert, "saved", file="it's", checked=False, options=options) == [
        "text = json.dumps(model, indent=2, default=str)",
        'saved = text + "it\'s"',
    ]
    assert inline(convert, "saved", checked=True)[0] == "model.check()"
    assert expression(doubled, value=Source("a + b")) == "(a + b) * 2"


@pytest.mark.parametrize("text", ["a\"b'c", "a\nb", "a\\", "a\u2028b", "\0", "größe 😀"])
def test_text_in_an_argument_stays_text(text):
    scope = {"json": json, "model": 1}
    exec("\n".join(inline(convert, "saved", file=text, checked=False, options={})), scope)
    assert scope["saved"] == "1" + text


def test_a_step_that_cannot_be_written_as_asked_is_refused():
    with pytest.raises(TypeError, match="flie"):
        inline(convert, flie="a")
    with pytest.raises(TypeError, match="one `return`"):
        expression(convert)
    with pytest.raises(TypeError, match="f-string"):
        expression(named, stem="model")
