import json
import re

import pytest
from command_line import ROOT, cli, refused
from fake_observations import entry
from msgspec.structs import replace

from conformance import environment
from conformance.changes.keras_source import KerasSource
from conformance.ledger import files as ledger_files
from conformance.ledger.priority import is_silent, ranked
from conformance.report.known_causes_page import described

ENTRIES = ledger_files.load(ledger_files.BUILT_IN).entries


def listed(*flags):
    return re.findall(r"^- `([\w.-]+)`, `", cli("known", "list", *flags).stdout, re.MULTILINE)


def test_each_part_of_the_rule_lowers_a_rank():
    top = replace(entry("*/eager", "wrong_value", "top"), example="core/dense")
    lower = [
        replace(entry("*/eager", "error", "a-loud", error="x"), example="core/dense"),
        replace(entry("torch/eager", "wrong_value", "a-narrow"), example="core/dense"),
        replace(top, id="an-argument", example="core/dense[units=1]"),
        replace(top, id="a-rare-layer", example="ops/kaiser"),
        replace(top, id="a-limit", status="limit"),
        replace(top, id="a-last-digit", slight=True),
        replace(top, id="an-empty-batch", example="core/dense@empty"),
    ]
    assert ranked([*lower, top])[0] is top
    assert ranked([*lower, top])[-1].status == "limit"
    assert ranked([top, replace(top, id="was-right", passed_in="3.15.0")])[0].id == "was-right"


def test_filters_narrow_the_list_together():
    found = listed("--layer=Conv2D", "--backend=torch", "--path=onnx", "--status=bug")
    assert "traced-same-padding" in found
    assert "quantile-drops-method" not in found
    assert "traced-same-padding" not in listed("--layer=Conv2D", "--backend=numpy")
    assert "quantile-drops-method" in listed("--layer=ops.quantile")
    assert "choose from" in refused("known", "list", "--status=bugs")


def test_a_title_stays_text_and_a_search_is_told_from_none():
    plain = replace(entry("*/eager", "wrong_value"), title="`a<b` <img> [x](y)")
    assert "`a<b` \\<img\\> \\[x\\](y)" in described(plain, 1)
    assert "not searched" in described(plain, 1)
    assert "no report found" in described(replace(plain, searched=True), 1)


def test_every_released_id_still_names_one_entry():
    for name in json.loads((ROOT / "tests/ledger/released_causes.json").read_text()):
        assert sum(each.is_called(name) for each in ENTRIES) == 1, name


def test_every_silent_entry_was_searched_for():
    assert [each.id for each in ENTRIES if is_silent(each) and not each.searched] == []


def test_every_fault_of_a_third_party_names_its_version():
    assert [e.id for e in ENTRIES if e.project != "keras" and not e.project_version] == []


def test_every_place_is_in_the_source_of_the_pinned_keras():
    source = KerasSource(environment.find_keras(None))
    for each in (each for each in ENTRIES if each.place):
        file, _, name = each.place.partition(":")
        names = {name for unit in source.units(file) for name in (unit.function, unit.scope)}
        assert name in names, each.id


@pytest.mark.slow
def test_an_entry_is_shown_with_a_script():
    shown = cli("known", "show", "quantile-drops-method").stdout
    assert "keras/src/ops/numpy.py:" in shown
    assert "ops.quantile(" in shown.partition("```python")[2]
