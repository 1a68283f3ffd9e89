from hypothesis import given
from hypothesis import strategies as st

from conformance import Dim, Tensor
from conformance.cases.sizes import choose_sizes


@given(st.lists(st.integers(1, 9), min_size=1, max_size=3), st.integers(3, 6))
def test_every_axis_meets_its_minimum_both_parities_and_several_remainders(minimums, channels):
    dims = [Dim(f"d{index}", min=least) for index, least in enumerate(minimums)]
    rows = choose_sizes([Tensor("batch", *dims, channels)])
    for dim in dims:
        column = [row[dim.name] for row in rows]
        assert min(column) == dim.min
        assert len(set(column)) == 4
        assert {size % 2 for size in column} == {0, 1}
        assert len({size % 3 for size in column}) >= 2
    assert min(rows[0].values()) > 1
    assert {1} < {row["batch"] for row in rows}
    for row in (rows[0], *rows[2:]):
        assert len({*row.values(), channels}) == len(row) + 1


@given(st.integers(1, 9), st.integers(1, 8), st.integers(8, 30))
def test_sizes_keep_to_a_dimensions_limits(least, multiple, room):
    dim = Dim("side", min=least, max=least + room, multiple=multiple)
    for row in choose_sizes([Tensor("batch", dim)]):
        assert least <= row["side"] <= least + room
        assert row["side"] % multiple == 0


def test_one_name_takes_the_limits_of_all_its_uses():
    rows = choose_sizes([Tensor(Dim("n", min=5)), Tensor(Dim("n", multiple=3))])
    assert min(row["n"] for row in rows) == 6
    assert all(row["n"] % 3 == 0 for row in rows)
