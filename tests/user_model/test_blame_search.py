"""Blame's search on a hand-made chain of layers, where the test decides which cuts fail."""

import pytest
from fake_observations import info

from conformance.records.verdicts import Finding, Result
from conformance.user_model.blame.layer_graph import MARK, LayerCall, LayerGraph
from conformance.user_model.blame.search import blame
from conformance.user_model.blame.subgraph import Subgraph

RUNNER = "torch/onnx"
SIZES = [{"batch": 2}, {"batch": 3}]
WRONG = Finding("wrong_value", "differs", SIZES[1])


def chain(kinds):
    """Layer `n` takes tensor `n` and gives tensor `n + 1`."""
    calls = [
        LayerCall(f"l{n}", kind, {"config": {}}, [MARK.format(n)], [n], [n + 1], {}, 0, True)
        for n, kind in enumerate(kinds)
    ]
    tensors = range(len(calls) + 1)
    shapes = {number: [(2, 4), (3, 4)] for number in tensors}
    return LayerGraph(calls, shapes, dict.fromkeys(tensors, "float32"), SIZES, True, "chain")


def result(case, finding):
    verdict = finding.verdict if finding else "pass"
    return Result(case, (), RUNNER, "torch", "onnx", verdict, findings=[finding] * bool(finding))


def search(kinds, fault, whole=WRONG):
    """The blamed layers, and the cuts that were run. `fault` gets a cut's kinds, as one string."""
    graph, ran = chain(kinds), []
    spans = [(at, more) for at in range(len(kinds)) for more in range(len(kinds) - at)]
    cuts = {Subgraph(graph, at, more).id: kinds[at : at + more + 1] for at, more in spans}

    def run(cells):
        ran.extend(cuts[name] for name, _ in cells)
        return {(name, str(r)): (info(name), result(name, fault(cuts[name]))) for name, r in cells}

    culprits = blame(graph, [result("model/whole", whole)], run)[RUNNER]
    mark = {True: "", False: "also "}
    return [[mark[c.explains] + call.name for call in c.subgraph.calls] for c in culprits], ran


def test_every_layer_that_fails_alone_is_blamed_and_equal_layers_run_once():
    blamed, ran = search("abcba", lambda cut: WRONG if "b" in cut else None)
    assert blamed == [["l1"], ["l3"]]
    assert sorted(ran) == ["a", "b", "c"]


@pytest.mark.parametrize(("first", "last"), [(a, b) for b in range(6) for a in range(b)])
def test_layers_that_fail_only_together_are_narrowed_to_the_shortest_cut(first, last):
    kinds = "abcdef"
    blamed, _ = search(kinds, lambda cut: WRONG if {kinds[first], kinds[last]} <= {*cut} else None)
    assert blamed == [[f"l{n}" for n in range(first, last + 1)]]


def test_the_number_of_cuts_grows_with_the_logarithm_of_the_layers():
    blamed, ran = search("a" * 40 + "xy" + "a" * 22, lambda cut: WRONG if "xy" in cut else None)
    assert blamed == [["l40", "l41"]]
    assert len(ran) <= 3 + 2 + 2 * 6  # The kinds alone, the whole and the answer, two searches.


def test_nothing_is_blamed_when_no_cut_fails():
    assert search("abc", lambda cut: None)[0] == []


def test_a_failure_at_sizes_where_the_model_passes_is_not_blamed():
    elsewhere = Finding("wrong_value", "differs", SIZES[0])
    assert search("abc", {"a": elsewhere, "c": WRONG}.get)[0] == [["l2"]]


def test_a_faulty_layer_behind_an_export_error_is_listed_apart():
    error = Finding("error", "no such op", stage="export", error="ValueError: no such op")
    assert search("abc", {"a": error, "c": WRONG}.get, whole=error)[0] == [["l0"], ["also l2"]]


def test_a_layer_that_needs_another_missing_operator_is_listed_apart():
    def lacks(name):
        error = f"RuntimeError: Select TensorFlow op(s).\nNode number 3 (Flex{name}) failed"
        return Finding("error", "", SIZES[0], stage="run", error=error)

    faults = {"a": lacks("Cross"), "c": lacks("Table")}
    assert search("abc", faults.get, whole=lacks("Table"))[0] == [["also l0"], ["l2"]]
