"""The backends vote on a dtype, since a formula says nothing about it."""

import numpy as np
from fake_observations import entry, judge, seen

from conformance.ledger.entries import Ledger
from conformance.records.differences import WrongDtype
from conformance.records.observation import Spec


def counts(sizes):
    return np.arange(1, sizes["batch"] * sizes["steps"] + 1).reshape(sizes["batch"], -1)


def eager(backend, dtype, declares=None):
    declared = [Spec((None, None), declares or dtype)]
    return seen(f"{backend}/eager", lambda s: counts(s).astype(dtype), counts, declared=declared)


def failures(*observations):
    return {runner: r.findings[0] for runner, r in judge(*observations).items() if r.findings}


def test_the_backend_that_is_outvoted_has_the_wrong_dtype():
    found = failures(eager("jax", "int32"), eager("numpy", "int32"), eager("torch", "float32"))
    assert list(found) == ["torch/eager"]
    finding = found["torch/eager"]
    assert (finding.verdict, finding.check, finding.tie) == ("wrong_dtype", "dtype", False)
    assert finding.references == ("jax/eager", "numpy/eager")
    assert finding.difference == WrongDtype("", "float32", "int32")


def test_two_backends_that_disagree_both_fail_as_a_tie():
    found = failures(eager("numpy", "int32"), eager("torch", "float32"))
    assert [(f.verdict, f.tie) for f in found.values()] == [("wrong_dtype", True)] * 2


def test_a_known_wrong_dtype_does_not_make_the_other_backend_fail():
    ledger = Ledger([entry("torch/eager", "wrong_dtype")])
    results = judge(eager("numpy", "int32"), eager("torch", "float32"), ledger=ledger)
    assert (results["numpy/eager"].verdict, results["torch/eager"].known) == ("pass", "cause")


def test_32_and_64_bits_are_one_vote_but_16_bits_are_not():
    found = failures(eager("jax", "int32"), eager("numpy", "int64"), eager("torch", "int16"))
    assert list(found) == ["torch/eager"]


def test_a_backend_that_does_not_give_what_it_declares_has_no_vote():
    assert failures(eager("numpy", "float32", declares="int32"), eager("torch", "int32")) == {}


def test_a_backend_alone_is_not_outvoted():
    assert failures(eager("torch", "float32")) == {}
