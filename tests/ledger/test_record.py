"""An entry explains the failure that was recorded, and no other."""

import itertools
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from fake_observations import SIZES, entry, info, raises, right, seen, stored, wrong

from conformance.cases.grid import Kind
from conformance.errors import UsageError
from conformance.judge.diff import compare_runs
from conformance.judge.stored_runs import Attempt
from conformance.ledger.entries import Ledger, Refusal
from conformance.ledger.fingerprint import Fingerprinter, departure
from conformance.ledger.record import Record
from conformance.ledger.record_match import belongs
from conformance.records.observation import Spec
from conformance.records.verdicts import Finding
from conformance.upkeep import record as record_update

EAGER = seen("torch/eager", formula=right)
WIDE = [
    entry("torch/*", "wrong_value", "values"),
    entry("torch/*", "wrong_inference", "claims"),
    entry("torch/*", "error", "raises", error="bad"),
]


@pytest.fixture
def after_recording(tmp_path):
    """Records one run, and returns a function that judges another against that record."""
    folders = (tmp_path / str(number) for number in itertools.count())

    def record(*then, entries=WIDE, versions=None, add=False):
        refusals = [Refusal(["torch/*"], "refused", "the docs")]
        ids = frozenset(each.id for each in entries)
        ledger = Ledger(entries, refusals, (Record(tmp_path / "mine.record"),), ids)
        run = stored(next(folders), *then, versions=versions)
        record_update.update(ledger.records[0], [run], ledger, add=add)
        ledger = replace(ledger, records=(Record(tmp_path / "mine.record"),))
        return lambda *now, **how: stored(next(folders), *now, ledger=ledger, **how).read_results()

    return record


def export(gives=right, **fields):
    return seen("torch/onnx", gives, **fields)


def with_one(value):
    def gives(sizes):
        values = wrong(sizes)
        values[1, 2] = value
        return values

    return gives


def at_first_size(sizes):
    return wrong(sizes) if sizes == SIZES[0] else right(sizes)


CHANGES = {
    "other values": (export(wrong), export(lambda s: right(s) + np.float32(0.02)), "values"),
    "one other value": (export(wrong), export(with_one(5)), "values"),
    "another order": (export(wrong), export(lambda s: wrong(s)[::-1]), "values"),
    "a NaN": (export(wrong), export(with_one(np.nan)), "form"),
    "a pass": (export(), export(wrong), "passed"),
    "more sizes": (export(at_first_size), export(wrong), "sizes"),
    "an error for a value": (export(wrong), export(lambda _: raises("bad")), "check"),
    "another error": (
        export(lambda _: raises("bad axis")),
        export(lambda _: raises("bad rank")),
        "error",
    ),
    "another false shape": (
        export(declared=[Spec((9, 9), "float32")]),
        export(declared=[Spec((9, 8), "float32")]),
        "form",
    ),
    "a refusal for a pass": (export(), export(lambda _: raises("refused")), "passed"),
}


@pytest.mark.parametrize(("then", "now", "change"), CHANGES.values(), ids=CHANGES)
def test_a_known_cell_that_does_something_else_is_new(after_recording, tmp_path, then, now, change):
    judge = after_recording(EAGER, then)
    assert not judge(EAGER, then)[1].is_new
    result = judge(EAGER, now)[1]
    assert result.is_new
    assert {finding.change for finding in result.findings} - {None} == {change}
    assert not after_recording(EAGER, now)(EAGER, now)[1].is_new


@pytest.mark.parametrize(("then", "now", "_"), CHANGES.values(), ids=CHANGES)
def test_diff_calls_the_same_changes_regressions(tmp_path, then, now, _):
    ledger = Ledger(WIDE, [Refusal(["torch/*"], "refused", "the docs")])
    old, new = (stored(tmp_path / n, EAGER, o, ledger=ledger) for n, o in (("a", then), ("b", now)))
    assert [b.runner for _, b in compare_runs(old, new).regressions] == ["torch/onnx"]
    assert not compare_runs(new, new).regressions


def test_a_second_fault_beside_a_known_one_is_new(after_recording):
    now = export(wrong)
    now = replace(now, calls=[replace(call, changed=["its input"]) for call in now.calls])
    assert after_recording(EAGER, export(wrong))(EAGER, now)[1].is_new


def test_rounding_a_layers_number_and_a_partial_mend_change_nothing(after_recording):
    judge = after_recording(EAGER, export(wrong))
    rounded = export(lambda sizes: wrong(sizes) * np.float32(1 + 2e-6))
    for now in (rounded, export(at_first_size)):
        result = judge(EAGER, now)[1]
        assert (result.known, result.recorded, result.loose) == ("values", True, "")
    judge = after_recording(EAGER, export(lambda _: raises("bad dense at 3")))
    assert judge(EAGER, export(lambda _: raises("bad dense_12 at 4")))[1].known == "raises"


@pytest.mark.parametrize("package", ["_cases_79414506", "_cases_abcdefab", "_cases_7abcdefa"])
def test_an_error_that_names_a_cases_class_is_the_same_in_any_folder(after_recording, package):
    judge = after_recording(EAGER, export(lambda _: raises("bad <class '_cases_a1b2.Thing'>")))
    assert judge(EAGER, export(lambda _: raises(f"bad <class '{package}.Thing'>")))[1].recorded


def test_one_huge_value_hides_no_change_in_the_rest(after_recording):
    def shifted(sizes):
        return with_one(1e20)(sizes) + np.float32(0.5)

    assert after_recording(EAGER, export(with_one(1e20)))(EAGER, export(shifted))[1].is_new


def test_more_voters_change_a_verdict_but_not_what_the_cell_does(after_recording):
    alike = [seen("torch/eager", wrong), seen("numpy/eager", wrong)]
    entries = [entry(o.runner, "wrong_value", o.runner[:5], when="batch == 2") for o in alike]
    judge = after_recording(*alike, entries=entries)
    voters = [seen(f"{backend}/eager", at_second_size) for backend in ("jax", "tensorflow")]
    assert judge(*alike, *voters)[0].known == "torch"
    worse = seen("torch/eager", lambda sizes: wrong(sizes) + (sizes == SIZES[0]))
    assert judge(worse, alike[1], *voters)[0].is_new


def test_inference_keeps_its_record_when_another_backend_brings_the_formula(after_recording):
    eager = seen("torch/eager", lambda _: raises("bad"))
    shapes = seen("torch/shapes", declared=[Spec((None, 7), "float32")])
    shapes = replace(shapes, calls=[replace(call, outputs=None) for call in shapes.calls])
    judge = after_recording(eager, shapes)
    result = judge(eager, shapes, seen("jax/eager", formula=right))[1]
    assert (result.verdict, result.known, result.recorded) == ("wrong_inference", "claims", True)


def at_second_size(sizes):
    return wrong(sizes) if sizes == SIZES[1] else right(sizes)


def test_a_record_of_other_sizes_is_not_trusted(after_recording):
    judge = after_recording(EAGER, export(wrong))
    result = judge(EAGER, export(wrong), case=info(repeat=2))[1]
    assert result.is_new and result.findings[0].change == "stale"


@pytest.mark.parametrize(("runner", "is_new"), [("torch/onnx", True), ("torch/litert", False)])
def test_another_litert_excuses_the_wording_of_its_own_errors_alone(
    after_recording, runner, is_new
):
    before = seen(runner, lambda _: raises("bad axis"))
    judge = after_recording(EAGER, before, versions={"ai-edge-litert": "2.3.0"})
    reworded = seen(runner, lambda _: raises("bad rank"))
    assert judge(EAGER, reworded, versions={"ai-edge-litert": "2.4.1"})[1].is_new == is_new


def test_a_looser_match_says_why(after_recording):
    judge = after_recording(EAGER, export(lambda _: raises("bad axis")))
    reworded = export(lambda _: raises("bad rank"))
    assert judge(EAGER, reworded, versions={"torch": "2.14.0"})[1].loose == "packages"
    assert judge(EAGER, reworded, versions={"torch": "2.13.0+cu130", "keras": "3.17.0"})[1].is_new
    assert judge(EAGER, seen("torch/pt2", wrong))[1].loose == "unrecorded"
    unsteady = [msgspec.structs.replace(WIDE[0], repeats=False)]
    judge = after_recording(EAGER, export(wrong), entries=unsteady)
    assert judge(EAGER, export(with_one(5)))[1].loose == "unsteady"


def test_a_false_declaration_is_held_to_the_real_dtype_too():
    false = Finding("wrong_inference", "", SIZES[0], check="inference")
    declaring = seen("torch/shapes", lambda _: raises("no outputs"), declared=[Spec((), "int32")])
    real = (seen("torch/eager", lambda _, t=t: np.ones(2, t)) for t in ("int64", "float32"))
    then, now = (Fingerprinter(info(), declaring, each).mark(false) for each in real)
    assert departure(now, [then], by_vote=False, lax=False) == "form"


@pytest.mark.parametrize(
    ("name", "change"), [("model_7/scale_3/y", None), ("model/shift/y", "form")]
)
def test_a_wrong_interface_is_the_same_however_keras_numbered_its_layers(name, change):
    def mark(name):
        wrong = Finding("wrong_inference", f"its inputs are called {name}", None, check="interface")
        return Fingerprinter(info(), EAGER, None).mark(wrong)

    assert departure(mark(name), [mark("model/scale/y")], by_vote=False, lax=False) == change


def test_an_unsteady_entry_still_holds_its_errors_to_the_record(after_recording):
    unsteady = [msgspec.structs.replace(WIDE[2], repeats=False)]
    judge = after_recording(EAGER, export(lambda _: raises("bad axis")), entries=unsteady)
    assert judge(EAGER, export(lambda _: raises("bad rank")))[1].is_new


@pytest.mark.parametrize(("dtype", "noticed"), [("int32", True), ("float32", False)])
def test_an_op_with_several_right_answers_is_held_to_its_indices(dtype, noticed):
    case, false = (
        info(random=True, kind=Kind.OP),
        Finding("wrong_value", "", SIZES[0], check="property"),
    )
    observed = (seen("torch/eager", lambda _, n=n: np.full((2, 5), n, dtype)) for n in (0, 1))
    then, now = (Fingerprinter(case, each, None).mark(false) for each in observed)
    assert bool(departure(now, [then], by_vote=False, lax=False)) is noticed


def test_at_another_seed_the_records_seed_decides(after_recording):
    judge = after_recording(EAGER, export(at_first_size))

    def result(at_record_seed):
        later = [(Attempt.RECORD_SEED, each) for each in (EAGER, export(at_record_seed))]
        return judge(EAGER, export(with_one(5)), seed=1, later=later)[1]

    assert (result(at_first_size).known, result(at_first_size).loose) == ("values", "seed")
    assert result(with_one(5)).is_new


def test_only_what_is_recorded_may_go_unjudged(after_recording):
    zeros = seen("torch/eager", lambda s: 0 * right(s), formula=lambda s: 0 * right(s))
    absent = seen("torch/eager", failure=raises("requires TensorFlow", "build", "not_installed"))
    judge = after_recording(EAGER)
    assert judge(zeros)[0].unproven and judge(absent)[0].unproven
    assert not after_recording(absent)(absent)[0].unproven
    judge = after_recording(zeros)
    assert not (judge(zeros)[0].unproven or judge(absent)[0].unproven)
    gone = seen("torch/eager", failure=raises("no attribute", "build", "missing_api"))
    assert judge(gone, versions={"keras": "3.15.1"})[0].unproven


def test_an_export_may_lack_only_what_its_case_is_recorded_to_lack(after_recording):
    def lacking(runner, package):
        return seen(runner, failure=raises(f"requires {package}", "build", "not_installed"))

    eager = lacking("torch/eager", "TensorFlow")
    judge = after_recording(eager)
    assert not judge(eager, lacking("torch/pt2", "TensorFlow"))[1].unproven
    assert judge(EAGER, lacking("torch/pt2", "ONNX"))[1].unproven


def test_a_broken_runner_lacks_what_its_reference_is_recorded_to_lack(after_recording):
    absent = seen("torch/eager", failure=raises("requires TensorFlow", "build", "not_installed"))
    broken = seen("torch/onnx", failure=raises("bad", "export"), inherited=True)
    assert all(result.unproven for result in after_recording(EAGER)(absent, broken))
    assert not any(result.unproven for result in after_recording(absent)(absent, broken))


@pytest.mark.parametrize(("scale", "needed"), [(0, True), (1, False)])
def test_a_case_that_one_backend_cannot_judge_is_recorded_on_the_others(tmp_path, scale, needed):
    eager = seen("torch/eager", lambda s: scale * right(s), formula=lambda s: scale * right(s))
    ledger = Ledger([], [], (Record(tmp_path / "mine.record"),))
    record_update.update(ledger.records[0], [stored(tmp_path / "run", eager)], ledger)
    assert belongs(ledger, info(), "jax/eager") is needed


def test_a_failure_with_no_entry_is_never_recorded(after_recording):
    assert after_recording(EAGER, export(wrong), entries=[])(EAGER, export(wrong))[1].is_new


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<<<<<<< HEAD",
        '{"format":1}\n{"case":',
        '{"format":2}\n["","fit"]',
        '{"format":3}',
        '{"format":4}\n["a/b","fit","passes",["onnx"],[],0]\n{"end":true}',
    ],
)
def test_a_damaged_or_newer_record_is_refused(tmp_path, text):
    (tmp_path / "torch.jsonl").write_text(text)
    with pytest.raises(UsageError, match=r"torch\.jsonl"):
        Record(tmp_path).of("torch")


def test_a_record_that_git_checked_out_on_windows_reads_the_same(after_recording, tmp_path):
    after_recording(EAGER, export(wrong))
    file, clean = tmp_path / "mine.record/torch.jsonl", Record(tmp_path / "mine.record").of("torch")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert Record(file.parent).of("torch") == clean


def test_a_record_of_format_1_is_read_and_written_again_whole(tmp_path):
    raised, other = '[[[0,1],"error","runs","30aa19"]]', '[[[-1],"error","runs","6b940a"]]'
    (tmp_path / "torch.jsonl").write_text(
        '{"format":1,"seed":4}\n'
        '{"case":"a/b","fit":"1","passes":["shapes"]}\n'
        f'{{"case":"a/b2@nan","fit":"2","absent":{{"eager":{other}}}}}\n'
        f'{{"case":"a/b[c=(1,2)]","fit":"3","marks":'
        f'{{"eager":{raised},"h5":{other},"onnx[opset=17]":{raised}}}}}\n'
    )
    first = Record(tmp_path).of("torch")
    assert first.cases["a/b[c=(1,2)]"].marks["h5"][0].digest == "6b940a"
    Record(tmp_path).write("torch", first)
    again = Record(tmp_path).of("torch")
    assert (again.origin.format, again.origin.seed, again.cases) == (4, 4, first.cases)


@pytest.mark.parametrize("add", [False, True])
@pytest.mark.parametrize("there", [right, with_one(5), lambda _: raises("bad rank")])
def test_a_second_machine_adds_to_the_record_only_when_asked(after_recording, add, there):
    after_recording(EAGER, export(wrong))
    judged = after_recording(EAGER, export(there), add=add)

    def is_red(gives):
        return any(result.is_new for result in judged(EAGER, export(gives)))

    assert not is_red(there)
    assert is_red(wrong) is not add
    assert is_red(with_one(np.nan)) and is_red(lambda _: raises("bad axis"))


def test_a_record_that_is_cut_short_at_a_lines_end_is_refused(after_recording, tmp_path):
    after_recording(EAGER, export(wrong))
    file = tmp_path / "mine.record/torch.jsonl"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:2]))
    with pytest.raises(UsageError, match="cut short"):
        Record(file.parent).of("torch")


def test_the_record_of_a_linked_ledger_lies_beside_the_file(tmp_path):
    (tmp_path / "link.toml").symlink_to(tmp_path / "real/mine.toml")
    assert Record.beside(tmp_path / "link.toml").folder == tmp_path / "real/mine.record"


def test_each_cell_keeps_the_versions_that_it_was_recorded_under(after_recording):
    def both(words):
        return [seen(f"torch/{path}", failure=raises(words, "export")) for path in ("onnx", "pt2")]

    after_recording(EAGER, *both("bad news"))
    judge = after_recording(EAGER, both("bad news")[1], versions={"torch": "2.16.0"})
    # Other words are excused only under another torch than the cell was recorded with.
    assert [result.is_new for result in judge(EAGER, *both("bad luck"))] == [False, True, False]


def test_a_record_of_format_3_is_read_and_written_again_whole(tmp_path):
    (tmp_path / "torch.jsonl").write_text(
        '{"format":3,"seed":0,"versions":{"torch":"2.13.0"}}\n"a/b"\n'
        '["@nan","1",["h5","onnx"],[[["pt2"],[[[0],"error","runs","30aa19",[]]]]],[],'
        '{"onnx":{"torch":"2.16.0"}}]\n{"end":true}\n'
    )
    first = Record(tmp_path).of("torch")
    Record(tmp_path).write("torch", first)
    line = Record(tmp_path).of("torch").cases["a/b@nan"]
    assert (line.passes, line.versions) == (["h5", "onnx"], {"onnx": {"torch": "2.16.0"}})
    assert line.marks["pt2"][0].digest == "30aa19"


def test_a_diff_of_a_record_has_one_line_for_what_changed(after_recording, tmp_path):
    def lines(litert, onnx):
        after_recording(EAGER, export(onnx), seen("torch/pt2", wrong))
        apart = seen("torch/litert", wrong)
        after_recording(EAGER, apart, versions={"ai-edge-litert": litert})
        after_recording(EAGER)
        return set((tmp_path / "mine.record/torch.jsonl").read_text().splitlines()[1:])

    after_recording(EAGER, export(wrong), versions={"ai-edge-litert": "2.2.0"})
    before = lines("2.3.0", with_one(5))
    assert lines("2.4.0", with_one(5)) == before
    (changed,) = lines("2.4.0", with_one(7)) - before
    assert changed.startswith(f'["{info().id}"') and '["onnx"]' in changed
