import itertools

import pytest
from fake_observations import info, judge, raises, right, seen, wrong

from conformance.judge.causes import group
from conformance.ledger import files as ledger_files
from conformance.records.error_text import headline, signature
from conformance.upkeep.propose import propose


def run(ledger=None):
    """Two twins that go wrong when strided and padded, at even sizes."""
    cases, results = {}, []
    grid = itertools.product((1, 2), (1, 2, (3, 1)), ("valid", "same"), (True, False))
    for rank, strides, padding, bias in grid:
        name = f"conv/conv{rank}d[strides={strides},padding={padding},bias={bias}]"
        cases[name] = info(name, {"strides": strides, "padding": padding, "bias": bias})
        faulty = strides != 1 and padding == "same"

        def gives(sizes, faulty=faulty):
            return wrong(sizes) if faulty and sizes["steps"] % 2 == 0 else right(sizes)

        cells = seen("torch/eager", formula=right, case=name), seen("torch/onnx", gives, case=name)
        results += judge(*cells, case=cases[name], ledger=ledger).values()
    return results, cases


def test_failures_are_one_cause_with_the_arguments_and_sizes_that_matter():
    (cause,) = group(*run())
    assert len(cause.cells) == 8
    assert cause.tested_condition == "when strides > 1 and padding is same"
    tests = {"largest(strides) > 1", "padding == 'same'", "any(s % 2 == 0 for s in sizes)"}
    assert {test.expression for test in cause.condition.needed} == tests


def test_a_draft_takes_no_id_that_the_ledger_has(tmp_path):
    files, causes = [], group(*run())
    for name in "abc":
        drafts = propose(causes, {"keras": "3.16.0"}, {}, ledger_files.load(files).entries)
        files.append(tmp_path / f"{name}.toml")
        files[-1].write_text(drafts)
    first, *others = (entry.id for entry in ledger_files.load(files).entries)
    assert others == [f"{first}-2", f"{first}-3"]


def test_a_proposed_entry_covers_the_failures_and_none_of_the_passes(tmp_path):
    results, cases = run()
    (tmp_path / "known.toml").write_text(propose(group(results, cases), {"keras": "3.16.0"}, {}))
    ledger = ledger_files.load([tmp_path / "known.toml"])
    assert not any(result.is_new for result in run(ledger)[0])
    for result, cover in itertools.product(results, ledger.entries[0].covers):
        assert not any(cover.selects(cases[result.case], result.runner, s) for s in result.passes)


def test_errors_that_differ_only_in_numbers_and_names_are_one_cause():
    texts = ["got (2, 3) in 'dense_1'", "got (7, 1, 4) in 'dense_22'", "something else"]
    eager = seen("torch/eager", formula=right)
    results = [
        judge(eager, seen("torch/onnx", failure=raises(t, "export")))["torch/onnx"] for t in texts
    ]
    assert sorted(len(cause.members) for cause in group(results, {"family/layer": info()})) == [
        1,
        2,
    ]


def test_an_error_is_one_cause_wherever_its_node_lies_in_the_model():
    eager = seen("torch/eager", formula=right)
    failures = [raises(f"Node ({at}/ReduceMax) is bad", "load") for at in ("", "/_wrapped")]
    results = [judge(eager, seen("torch/onnx", failure=each))["torch/onnx"] for each in failures]
    assert len(group(results, {"family/layer": info()})) == 1


@pytest.mark.parametrize(
    "failed", ["export model to PyTorch format", "convert PyTorch model to LiteRT"]
)
def test_the_guesses_that_keras_puts_before_an_error_do_not_hide_it(failed):
    guesses = f"RuntimeError: Failed to {failed}. Common causes: {'much, ' * 30}. Original error: "
    assert headline(f"{guesses}No lowering\nfor it") == "RuntimeError: No lowering"
    assert signature(f"{guesses}No lowering") != signature(f"{guesses}No guard")


def test_the_headline_is_the_innermost_error():
    wrapped = 'TypeError: in user code:\n\n  File "a.py", line 3\n\n  ValueError: rank 4 is wrong\n'
    assert headline(wrapped) == "ValueError: rank 4 is wrong"
    assert signature(wrapped) == "rank * is wrong"


def test_naming_the_first_case_does_not_cover_its_whole_grid(tmp_path):
    names = ["family/layer", "family/layer[a=2]", "family/layer[a=3]"]
    cases = {name: info(name) for name in names}  # No argument tells them apart.

    def run(failing, ledger=None):
        given = {name: wrong if name in failing else right for name in names}
        cells = [seen("torch/eager", given[name], right, name) for name in names]
        return [judge(c, case=cases[c.case], ledger=ledger)["torch/eager"] for c in cells]

    (tmp_path / "known.toml").write_text(
        propose(group(run(names[:2]), cases), {"keras": "3.16"}, {})
    )
    ledger = ledger_files.load([tmp_path / "known.toml"])
    assert [result.is_new for result in run(names, ledger)] == [False, False, True]
