"""From an edit to the cells that it can reach, on a toy Keras and a toy map."""

import textwrap

import pytest
from fake_observations import info

from conformance.cases.ranks import Rank
from conformance.changes import keras_source
from conformance.changes.choice import Choice
from conformance.changes.function_map import MapMaker
from conformance.changes.keras_source import KerasSource
from conformance.changes.watch import Watch
from conformance.environment import Keras
from conformance.errors import UsageError
from conformance.paths import Runner

FILES = {
    "layers.py": """
        LIMIT = 6

        @functools.cache
        def table():
            return [1]

        class Base:
            def __init__(self):
                self.ready = True

        class Pool(Base):
            def __init__(self, padding):
                self.padding = padding

            def call(self, x):
                \"\"\"Pools.\"\"\"
                if self.padding == "same":
                    x = pad(x, 1)
                return pool(x, table())

            def not_on_torch(self):
                return 8

        class Clip(Base):
            axis = -1

            def call(self, x):
                return min(x, LIMIT, table())

        def unused():
            return 0

        def register():
            return 5
        """,
    "export.py": "def export(model):\n    return write(model)\n",
    "backend/torch/nn.py": "def pool(x, table):\n    return x + 2\n",
    "backend/jax/nn.py": "def pool(x, table): return inner(x)\ndef inner(x): return x + 3\n",
}
POOL = ["layers.py:Pool.__init__", "layers.py:Pool.call", "backend/torch/nn.py:pool"]
CLIP = ["layers.py:Base.__init__", "layers.py:Clip.call"]
POOLS = ["a/pool", "a/pool[size=3]", "a/pool[padding=same]"]
CASES = [
    *(info(name, rank=Rank.VALUES if "[" in name else Rank.FIRST) for name in POOLS),
    info("a/clip", rank=Rank.SMOKE),
]


def source(folder, files):
    for name, text in files.items():
        (folder / "keras/src" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "keras/src" / name).write_text(textwrap.dedent(text))
    return KerasSource(Keras("3.16.0", folder))


@pytest.fixture
def choose(tmp_path):
    base, maker = source(tmp_path / "base", FILES), MapMaker()
    for name in POOLS:
        maker.add((name, "eager"), POOL)
    maker.add(("a/clip", "eager"), [*CLIP, "layers.py:table"])
    maker.add(("a/pool", "onnx"), [*POOL, "export.py:export"])
    defined = [unit.name for file in base.files for unit in base.units(file) if unit.function]
    maps = {"torch": maker.finish("3.16.0", defined, ["layers.py:register"], whole=True)}
    maker = MapMaker()  # numpy borrows JAX's function, and only for this case.
    maker.add(("a/clip", "eager"), [*CLIP, "backend/jax/nn.py:inner"])
    maker.add(("a/pool", "eager"), POOL[:2])
    maps["numpy"] = maker.finish("3.16.0", defined, [], whole=True)

    def choose(old, new, backend="torch", cases=CASES, moved=None):
        files = {(moved or {}).get(name, name): text for name, text in FILES.items()}
        base = source(tmp_path / "before", files)
        now = source(tmp_path / "now", {n: text.replace(old, new) for n, text in files.items()})
        choice = Choice(keras_source.edits(base, now), now, maps, [backend], api_changed=False)
        far = choice.grids_out_of_reach()
        near = [case for case in cases if case.grid not in far or case.rank <= Rank.FIRST]
        cells = [(case, Runner(backend, path)) for case in near for path in ("eager", "onnx")]
        return [(case.id, runner.path) for (case, runner), _ in choice.pick(cells)]

    return choose


def both(*names):
    return {(name, path) for name in names for path in ("eager", "onnx")}


@pytest.mark.parametrize(
    ("old", "new", "reached"),
    [
        ("Pools.", "Pools windows.", set()),
        ("return x + 2", "return (x  +  2)  # Two.", set()),
        ("x + 3", "x + 4", set()),
        ("x + 2", "x + 1", both(*POOLS)),
        ("LIMIT = 6", "LIMIT = 7", both("a/clip")),
        ("axis = -1", "axis = 0", both("a/clip")),
        ("class Clip(Base)", "class Clip(Pool)", both("a/clip")),
        ("axis = -1", "axis = -1\n            def build(self): pass", both("a/clip")),
        ("return [1]", "return [2]", both(*POOLS, "a/clip")),
        ("return 5", "return 4", both(*POOLS, "a/clip")),
        ("write(model)", "write(None)", {(name, "onnx") for name in (*POOLS, "a/clip")}),
    ],
    ids=[
        *("docstring", "comment", "another backend", "function", "constant", "attribute"),
        *("base class", "new method", "cached", "at import", "exporter"),
    ],
)
def test_an_edit_reaches_the_cells_that_depend_on_it(choose, old, new, reached):
    assert set(choose(old, new)) == reached


def test_hundreds_of_edits_choose_every_cell(choose):
    added = "".join(f"        def new_{number}(): pass\n" for number in range(301))
    assert set(choose("        LIMIT = 6", f"{added}        LIMIT = 6")) == both(*POOLS, "a/clip")


def test_a_backend_without_a_map_goes_by_the_same_function_of_another(choose):
    assert set(choose("return inner(x)", "return inner(-x)", "jax")) == both(*POOLS)


def test_a_backend_goes_by_its_own_map_also_into_code_of_another(choose):
    assert set(choose("x + 3", "x + 4", "numpy")) == both("a/clip")


def test_a_function_is_followed_to_its_new_file(choose):
    moved = {"backend/torch/nn.py": "backend/torch/ops/windows.py", "layers.py": "layers/all.py"}
    assert set(choose("x + 2", "x + 1", moved=moved)) == both(*POOLS)
    assert set(choose("min(x,", "max(x,", moved=moved)) == both("a/clip")


def test_code_that_no_cell_runs_gets_the_smoke_cases(choose):
    assert set(choose("return 0", "return 1")) == both("a/clip")


def test_a_case_that_the_map_lacks_is_run(choose):
    cases = [info("mine/own"), info("a/pool[size=9]"), info("a/clip[low=1]")]
    assert set(choose("x + 2", "x + 1", cases=cases)) == both("mine/own", "a/pool[size=9]")


def test_the_arguments_near_the_edit_come_first_and_exports_last(choose):
    picked = choose("pad(x, 1)", "pad(x, 2)")
    assert picked[:3] == [(POOLS[0], "eager"), (POOLS[2], "eager"), (POOLS[1], "eager")]


def test_a_syntax_error_is_named_with_its_line(choose):
    with pytest.raises(UsageError, match=r"export\.py:2: this is not valid Python"):
        choose("write(model)", "write(model")


def test_a_part_of_a_tier_replaces_its_own_cells_in_a_map_and_keeps_the_rest():
    first, second = MapMaker(), MapMaker()
    first.add(("a/old", "eager"), ["f", "g"])
    first.add(("a/changed", "eager"), ["f"])
    second.add(("a/changed", "eager"), ["g"])
    second.add(("a/new", "eager"), ["h"])
    second.keep(first.finish("3.16.0", "fgh", [], whole=True))
    found = second.finish("3.16.0", "fgh", [], whole=True)
    cases = {name: {case for case, _ in found.cells_in(found.bits(name))} for name in "fgh"}
    assert cases == {"f": {"a/old"}, "g": {"a/old", "a/changed"}, "h": {"a/new"}}


def test_the_conditions_that_lead_to_a_changed_line_steer_the_search(tmp_path):
    text = """
        def resize(x, crop, mode, order):
            if crop:
                x = cut(x)
            if mode == "wrap":
                x = roll(x)
            else:
                if order > 3:
                    x = smooth(x)
                x = flip(x)
                x = pad(x)
        """
    sides = {"a": text, "b": text.replace("pad(x)", "pad(-x)")}
    watch = Watch(
        keras_source.edits(*(source(tmp_path / n, {"ops.py": t}) for n, t in sides.items()))
    )
    assert "mode" in watch.words and watch.words.isdisjoint(["crop", "order"])
    assert watch.literals == ["wrap"]


def test_only_the_statements_that_differ_are_changed_lines(tmp_path):
    now = FILES["layers.py"].replace("x = pad(x, 1)", "x = pad(\n" + " " * 24 + "x, 2)  # More.")
    sides = source(tmp_path / "a", FILES), source(tmp_path / "b", {**FILES, "layers.py": now})
    watch = Watch(keras_source.edits(*sides))
    (spot,) = watch.tested.all_spots
    assert (spot.function, spot.line) == ("layers.py:Pool.call", 19)
    assert watch.on_tested(frozenset([("layers.py", 18, 20)])).spots == {spot}
    beside = watch.on_tested(frozenset([("layers.py", 18, 21)]))
    assert (beside.spots, beside.functions) == (set(), {spot.function})


def test_a_case_that_names_the_edited_function_comes_before_one_that_only_hints_at_it(choose):
    names = ["a/other[pool=1]", "a/tables", "a/pooling", "a/rows[op=pool]"]
    picked = choose("return x + 2", "return x + len(table)", cases=[info(name) for name in names])
    assert [case for case, path in picked if path == "eager"] == names[::-1]
