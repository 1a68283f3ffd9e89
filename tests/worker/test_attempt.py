"""Whose mistake an exception is. The modules here stand in for each owner by their names."""

import importlib
import importlib.util
import textwrap

import pytest

from conformance.errors import ToolFault, UsageError
from conformance.records.observation import Failure
from conformance.worker import error_origin
from conformance.worker.attempt import attempt
from conformance.worker.to_numpy import to_outputs

OURS, CASE, RUNNER = "conformance.runners.new", "_cases_1f.things", "their_paths.gpu"
STOPS = {OURS: ToolFault, CASE: UsageError, RUNNER: UsageError}


@pytest.fixture
def function(tmp_path, monkeypatch):
    monkeypatch.setattr(error_origin, "_runner_modules", lambda: {"their_paths"})

    def define(module, body, **names):
        file = tmp_path / f"{module}.py"
        head = "import json\nimport numpy as np\nimport scipy.linalg\ndef act(then=None):\n"
        file.write_text(head + textwrap.indent(body, "    "))
        spec = importlib.util.spec_from_file_location(module, file)
        made = importlib.util.module_from_spec(spec)
        vars(made).update(names)
        spec.loader.exec_module(made)
        return made.act

    return define


@pytest.mark.parametrize("module", STOPS)
@pytest.mark.parametrize(
    "mistake",
    ["np.stack([])", "scipy.linalg.inv(np.ones(3))", "json.loads('')", "np.stack([], axes=0)"],
)
def test_a_library_that_is_misused_stops_the_run_at_its_caller(function, module, mistake):
    with pytest.raises(STOPS[module], match=rf"{module}\.py:5: "):
        attempt("build", function(module, mistake))


@pytest.mark.parametrize("module", ["keras.src.layers", "onnxruntime", "_user_model", "my_model"])
@pytest.mark.parametrize("fault", ["np.stack([])", "undefined"])
def test_what_keras_a_runtime_or_a_users_model_raises_is_observed(function, module, fault):
    failure = attempt("run", function(OURS, "then()"), function(module, fault))
    assert failure.kind == "error"


def test_below_keras_only_an_undefined_name_is_the_cases_mistake(function):
    keras = function("keras.src.layers", "then()")
    assert attempt("run", keras, function(CASE, "np.stack([])")).kind == "error"
    with pytest.raises(UsageError, match="NameError"):
        attempt("run", keras, function(f"{CASE}2", "undefined"))


def test_a_keyword_that_keras_lacks_is_a_missing_api(function):
    stack = function("keras.src.ops", "pass")
    assert attempt("build", function(CASE, "op(axes=0)", op=stack)).kind == "missing_api"


def test_an_argument_that_this_keras_requires_is_a_missing_api_only_at_the_cases_own_call(function):
    quantizer = function("keras.src.quantizers", "def made(axis): pass\nreturn made")()
    assert attempt("run", function(CASE, "op()", op=quantizer)).kind == "missing_api"
    assert attempt("build", function("keras.src.layers", "op()", op=quantizer)).kind == "error"
    with pytest.raises(UsageError, match="missing 1 required"):
        attempt("run", function(f"{CASE}2", "json.loads()"))


def test_a_runtime_that_does_not_import_is_observed(function):
    assert attempt("load", importlib.import_module, "no_such_runtime").kind == "error"
    with pytest.raises(ToolFault):
        attempt("load", function(OURS, "import conformance.no_such_module"))


def test_native_code_that_a_third_party_calls_is_observed(function):
    native = type("Fail", (Exception,), {"__module__": "onnxruntime.capi"})
    assert attempt("run", function(RUNNER, "raise Fail", Fail=native)).kind == "error"
    assert attempt("run", function(f"{RUNNER}2", "raise RuntimeError")).kind == "error"


def test_an_output_that_a_library_cannot_read_is_observed():
    from scipy import sparse

    broken = sparse.csr_matrix((2, 2))
    broken._shape = (-1, 2)
    assert isinstance(attempt("run", to_outputs, broken), Failure)


def test_a_bad_cut_of_the_shrinker_is_no_evidence(function):
    cut = function(error_origin.SHRUNK_MODULE, "[a, b] = [1]")
    assert attempt("build", cut).kind == "blocked"
