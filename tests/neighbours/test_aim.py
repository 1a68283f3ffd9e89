"""The order in which a search tries a script's edits."""

import numpy as np

from conformance.changes.watch import Watch
from conformance.neighbours.aim import Aim, may_hang
from conformance.neighbours.script import Array, Code, Script, Step


def script(tensor):
    given = {"a": Code(tensor), "axis": 1}
    step = Step("result", "function", "keras.ops.sum", "sum", given, ("a",), {"keepdims": False})
    return Script(f"ops/{tensor}", (step,), {tensor: Array(np.ones((2, 3), "float32"))})


def test_a_second_script_begins_with_the_edits_that_the_first_has_not_had():
    aim, first, second = Aim(Watch([]), "numpy"), script("x"), script("images")
    edits = aim.edits(first)
    assert [edits[0].target, edits[20].target] == ["with", "x"] and not any(map(may_hang, edits))
    for edit in (edit for edit in edits if edit.label != "x:int8"):
        aim.note(first, edit, has_arrived=True, has_answer=True)
    assert next(aim.in_turn(second, aim.edits(second))).label == "images:int8"


def test_a_target_whose_edits_never_get_to_the_change_is_put_back():
    aim, own = Aim(Watch([]), "numpy"), script("x")
    targets = []
    for edit in aim.in_turn(own, [each for each in aim.edits(own) if each.target in ("x", "axis")]):
        targets.append(edit.target)
        aim.note(own, edit, has_arrived=edit.target != "x", has_answer=True)
    assert targets[0] == "x" and targets[:12].count("x") < 6
