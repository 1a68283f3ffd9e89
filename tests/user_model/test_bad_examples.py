"""A bad `--example` or `--dim` gets one message that names the flag."""

import io
import zipfile

import numpy as np
import pytest
from command_line import ROOT

import conformance
from conformance import environment
from conformance.errors import UsageError
from conformance.execute.pool import Limits, Pool
from conformance.execute.suite import Setup
from conformance.ledger.entries import Ledger
from conformance.user_model import input_files, prepare
from conformance.user_model.example import from_arrays, read_example
from conformance.user_model.request import Request

TINY = ROOT / "tests/data/released-9c76e2e/tiny.keras"
MODELS = """
import keras

def tokens():
    return keras.Sequential([keras.Input((None,), dtype="int32"), keras.layers.Embedding(9, 2)])

def pixels():
    return keras.Sequential([keras.Input((None, None, 3)), keras.layers.Rescaling(2)])
"""


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_example_with_any_byte_damaged_is_refused_or_read_right(tmp_path, save):
    values, file = np.arange(6.0), tmp_path / "example.npz"
    save(file, x=values)
    whole = file.read_bytes()
    for place in range(len(whole)):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        try:
            read = read_example(file, 8, tmp_path).inputs
        except UsageError as error:
            assert file.name in str(error)
        else:
            assert np.array_equal(read["x"], values)


@pytest.mark.parametrize("length", [100, 10**13, 10**30])
def test_an_example_whose_header_claims_more_than_it_holds_is_refused(tmp_path, length):
    header = io.BytesIO()
    claim = {"descr": "<f4", "fortran_order": False, "shape": (length,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "example.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue() + bytes(8))
    with pytest.raises(UsageError, match="cannot be read"):
        read_example(tmp_path / "example.npz", 8, tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"example": np.zeros((1, 4, 4, 1), "datetime64[s]")}, "which no model takes"),
        ({"example": np.zeros((0, 4, 4, 1))}, "is empty"),
        ({"labels": "y"}, "--labels needs real data"),
        ({"example": {"x": [1], "label": [1]}, "labels": "lable"}, "Did you mean 'label'"),
        ({"example": {"y": [1]}, "expected": "y"}, "only labels or outputs"),
        ({"example": [1], "min_agreement": 98}, "a share from 0 to 1"),
        ({"keep": True}, "needs `out`"),
        ({"dims": {"height": [10**15]}}, "--dim height=1000000000000000"),
    ],
)
def test_input_that_no_model_could_take_is_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        conformance.check(TINY, **options)


@pytest.mark.slow
def test_input_that_this_model_cannot_take_is_refused(tmp_path):
    (tmp_path / "mine.py").write_text(MODELS)
    mistakes = [
        ("tokens", {"example": {"arr_0": np.array([["a", "b"]])}}, "holds text, and the model"),
        ("pixels", {"example": {"arr_0": np.ones((1, 2, 2, 3), complex)}}, "holds complex128"),
        ("pixels", {"dims": {"height": [3_000_000]}}, "--dim height=3000000: the inputs alone"),
    ]
    with Pool(environment.find_keras(None), Limits()) as pool:
        for function, options, message in mistakes:
            source = input_files.find_source(f"{tmp_path}/mine.py:{function}", [], False, 8)
            options["example"] = from_arrays(options.get("example", {}), tmp_path)
            request = Request(source, function, ["jax"], ["eager"], **options)
            with pytest.raises(UsageError, match=message):
                prepare.prepare(request, Setup(pool, (), Ledger([])), tmp_path)
