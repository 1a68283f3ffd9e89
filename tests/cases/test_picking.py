import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance import Lazy, Tensor, case
from conformance.cases import ids, variants
from conformance.cases.ranks import Rank, pick
from conformance.errors import UsageError


def grid_of(vary, **options):
    return case(x=Tensor("batch", "steps", 4), vary=vary, name="g", **options)(lambda x, **_: x)


def illegal(a0, a1):
    return a0 == a1 == 1


@given(st.lists(st.integers(2, 4), min_size=3, max_size=6))
def test_picked_cases_hold_every_legal_pair_and_every_named_triple(widths):
    vary = {f"a{index}": list(range(width)) for index, width in enumerate(widths)}
    grid = grid_of(vary, illegal=illegal, together=[("a0", "a1", "a2")])
    rows = [found.choice for found in pick(grid, Rank.PAIRS) if not found.variant]
    legal = [row for row in itertools.product(*map(range, widths)) if not illegal(*row[:2])]
    for group in [*itertools.combinations(range(len(widths)), 2), (0, 1, 2)]:
        assert {tuple(r[c] for c in group) for r in rows} == {
            tuple(r[c] for c in group) for r in legal
        }


def test_the_full_tier_crosses_every_variant_with_every_value():
    grid = grid_of({"a": [0, 1, 2], "b": [0, 1]}, spatial=1, masking=True, training=True)
    met = {
        (name, *setting)
        for found in pick(grid, Rank.ALL)
        for name in found.variant
        for setting in found.args.items()
    }
    offered = set(variants.NAMES) - {*variants.CORNERS, *variants.HARD}
    assert met == {(n, a, v) for n in offered for a in grid.vary for v in grid.vary[a]}


def test_a_lower_tier_is_part_of_a_higher_one():
    grid = grid_of({"a": [0, 1, 2], "b": [0, 1], "c": [0, 1]})
    full = pick(grid, Rank.ALL)
    for rank in list(Rank)[1:]:
        assert pick(grid, rank) == {found: r for found, r in full.items() if r <= rank}


def test_arguments_that_mean_something_only_in_training_are_picked_there():
    grid = grid_of(
        {"rate": [0, 1, 2]}, training=True, illegal=lambda rate, training: rate and not training
    )
    assert {"g[rate=1]@training", "g[rate=2]@training"} <= {c.id for c in pick(grid, Rank.VALUES)}


AWKWARD = {
    "size": [3, (1, 4), (2,), [[0, 1], [2, 3]], -1.5],
    "equation": ["ab,bc->ac", "a...,b->a", ""],
    "thing": [None, Lazy("object", object)],
}


def test_every_id_leads_back_to_its_case():
    grid = grid_of(AWKWARD, spatial=1)
    for found in pick(grid, Rank.ALL):
        assert ids.parse(found.id, {"g": grid}) == found


def test_an_id_names_only_what_differs_from_the_first_values():
    found = ids.parse(
        "g[thing=None, equation='', size=(1, 4)]@float16+static", {"g": grid_of(AWKWARD)}
    )
    assert found.id == "g[size=(1,4),equation='']@static+float16"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("g[sise=3]", "Did you mean 'size'"),
        ("g[size=7]", "Choose from: 3, "),
        ("g@statik", "Did you mean 'static'"),
        ("g@masked", "not a legal case"),
        ("g[size=3", "not a case id"),
    ],
)
def test_a_bad_id_says_what_would_be_right(text, hint):
    with pytest.raises(UsageError, match=hint):
        ids.parse(text, {"g": grid_of(AWKWARD)})


def test_only_the_star_is_special_in_a_pattern():
    assert ids.matches("a/b[size=(1,4)*", "a/b[size=(1,4)]@static")
    assert not ids.matches("a/[bc]", "a/b")
    assert not ids.matches("a.b?", "a/bc")


def test_a_misspelt_option_is_not_taken_for_an_input():
    with pytest.raises(ValueError, match="Did you mean 'formula'"):
        case(x=Tensor(1), name="g", formual=abs)(lambda x: x)


def test_arguments_that_go_together_are_also_picked_with_the_others_left_alone():
    vary = {"a": [1, 2, 3], "b": [1, 2, 3], "c": [1, 2, 3], "d": [1, 2]}
    grid = case(name="g", x=Tensor("batch", 2), vary=vary, together=[("a", "b")])(
        lambda x, **args: x
    )
    rows = {found.choice for found in pick(grid, Rank.CROSSED)}
    assert {(a, b, 0, 0) for a in range(3) for b in range(3)} <= rows


def test_every_three_switches_are_set_in_every_way():
    vary = {name: [False, True] for name in "abcdef"}
    rows = [
        c.choice
        for c in pick(case(name="g", x=Tensor(2), vary=vary)(lambda x, **a: x), Rank.CROSSED)
    ]
    for columns in itertools.combinations(range(6), 3):
        assert len({tuple(row[column] for column in columns) for row in rows}) == 8


def test_every_value_is_also_picked_where_the_layer_draws_from_a_seed():
    vary = {"a": [1, 2, 3], "b": [1, 2, 3], "rate": [0, 0.5], "seed": [None, 7]}
    grid = case(
        name="g",
        x=Tensor("batch", 2),
        vary=vary,
        training=True,
        random=lambda training, rate: training and rate > 0,
    )(lambda x, **args: x)
    picked = [found.args for found in pick(grid, Rank.CROSSED) if found.training]
    drawing = [args for args in picked if args["rate"] and args["seed"]]
    assert {args["a"] for args in drawing} == {args["b"] for args in drawing} == {1, 2, 3}
