import os

import pytest
from command_line import cli, results

pytestmark = pytest.mark.slow

PLUGIN = """
import os
from conformance import Cost, Loaded, Path, Script, trees

def script(scene):
    return Script([], "model(x)")

def refuse(subject):
    subject.model.export("nowhere", format="no such format")

def load(subject):
    return Loaded(subject.model)

def load_badly_once(subject):
    first = not os.path.exists(os.environ["MARK"])
    open(os.environ["MARK"], "w").close()
    return Loaded(lambda x: trees.map_leaves(lambda y: y + first, subject.model(x)))

COSTS = {"numpy": Cost.CHEAP}
BROKEN = Path("broken", COSTS, load, script, refuse)
FLAKY = Path("flaky", COSTS, load_badly_once, script)
ABSENT = Path("absent", COSTS, load, script, requires={"*": ["no_such_module"]})
DAMAGED = Path("damaged", COSTS, load, script, requires={"*": ["damaged_module"]})
"""


def test_a_third_partys_paths_are_found_and_their_troubles_are_told_apart(tmp_path):
    (tmp_path / "my_paths.py").write_text(PLUGIN)
    (tmp_path / "damaged_module.py").write_text("import no_such_module")
    metadata = tmp_path / "my_paths-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: my-paths\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[conformance.runners]\nmine = my_paths\n")
    env = os.environ | {"PYTHONPATH": str(tmp_path), "MARK": str(tmp_path / "mark")}
    paths = [f"--path={name}" for name in ("broken", "flaky", "absent", "damaged")]
    done = cli(
        "run",
        "core/identity*",
        "--backend=numpy",
        *paths,
        "--jobs=1",
        "--out",
        tmp_path / "r",
        env=env,
    )
    cells = list(results(tmp_path / "r").values())

    def verdicts(path):
        return [cell["verdict"] for cell in cells if cell["path"] == path]

    assert set(verdicts("broken")) == set(verdicts("damaged")) == {"error"}
    assert all(cell["inherited"] for cell in cells if cell["path"] == "broken")
    assert done.stdout.count("raises on trivial models") == 1
    assert set(verdicts("absent")) == {"unavailable"}
    assert verdicts("flaky").count("inconclusive") == 1
    assert "flaky: wrong_value" in done.stdout
