"""No command may lose a user's file, or an earlier output that it does not replace whole."""

import os
import resource
import shutil
import sqlite3
import subprocess

import pytest
from command_line import COMMAND, ROOT, cli, refused

import conformance
from conformance.errors import UsageError
from conformance.records import output_kinds
from conformance.records.authorship import MANIFEST
from conformance.records.output_folder import OutputFolder
from conformance.records.output_kinds import CHECK, NIGHT, REPRO, RUN, SITE
from conformance.records.run_folder import Header, Store


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(ROOT / "tests/data/released-21e8089", tmp_path / "released")


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def put(folder, *names, text="mine"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return dict.fromkeys(names, text.encode())


def write(folder, kind, *names):
    with OutputFolder(folder, kind).replacing() as aside:
        return put(aside, *names, text="written")


@pytest.mark.parametrize(
    ("name", "kind", "users"),
    [
        ("run", RUN, ["logs/notes.log", "logs/torch-onnx/mine.log", "model/model.keras"]),
        ("check", CHECK, ["model/weights.txt", "artifacts/final.onnx", "model/parts/mine.npz"]),
        ("check", RUN, ["model/example.npz", "artifacts/torch-keras_file/model.small.keras"]),
        ("night", NIGHT, ["site/CNAME", "run/notes.md", "shards/README", "repros/a/repro.py"]),
        ("night/site", SITE, ["CNAME"]),
        ("repro", REPRO, ["notes.md"]),
    ],
)
def test_all_that_the_release_wrote_is_replaced_and_nothing_else(released, name, kind, users):
    mine = put(released / name, *users)
    write(released / name, kind)
    assert contents(released / name) == mine


@pytest.mark.parametrize(
    ("folder", "kind", "name"),
    [
        *(("new", SITE, name) for name in SITE.writes),
        *(("new", REPRO, name) for name in REPRO.writes),
        ("new", output_kinds.scripts(["an-entry"]), "an-entry.log"),
        ("new", SITE, MANIFEST),
        ("repro", REPRO, "repro.py"),
        ("run", CHECK, "model/model.keras"),
        ("run", CHECK, "model"),
        ("check", CHECK, "model/example.npz"),
        ("run", output_kinds.check_that_keeps(["artifacts/a[b=1]"]), "artifacts/a[b=1]/model.onnx"),
        ("night", NIGHT, "site/index.html"),
    ],
)
def test_a_users_file_with_a_clashing_name_is_refused_before_any_work(released, folder, kind, name):
    put(released / folder, name)
    with pytest.raises(UsageError, match="did not write it") as raised:
        OutputFolder(released / folder, kind)
    assert name in str(raised.value)


def test_an_output_is_replaced_until_the_user_edits_it(tmp_path):
    write(tmp_path, REPRO, *REPRO.writes)
    write(tmp_path, SITE, *SITE.writes)
    write(tmp_path, REPRO, "repro.py")
    write(tmp_path, SITE, "index.html")
    assert set(contents(tmp_path)) == {"repro.py", "index.html", MANIFEST}
    put(tmp_path, "repro.py")
    with pytest.raises(UsageError, match="edited since"):
        OutputFolder(tmp_path, REPRO)


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with (
        pytest.raises(UsageError, match="did not write it"),
        OutputFolder(tmp_path, SITE).replacing() as aside,
    ):
        put(aside, "index.html", text="written")
        mine = put(tmp_path, "index.html")
    assert contents(tmp_path) == mine


@pytest.mark.parametrize("name", ["night", "new/deep"])
def test_work_that_fails_changes_nothing(released, name):
    before = sorted(released.rglob("*")), contents(released)
    with pytest.raises(KeyboardInterrupt), OutputFolder(released / name, NIGHT).replacing() as new:
        put(new, "night.json")
        raise KeyboardInterrupt
    assert (sorted(released.rglob("*")), contents(released)) == before


def test_nothing_is_removed_or_written_through_a_link(released):
    (released / "night/site").rename(released / "published")
    (released / "night/site").symlink_to(released / "published")
    with pytest.raises(UsageError, match="site would be replaced"):
        OutputFolder(released / "night", NIGHT)
    (released / "run/model").symlink_to(released / "check/model")
    before = contents(released / "check")
    write(released / "run", RUN)
    assert contents(released / "check") == before


def test_the_python_api_refuses_to_replace_the_model_that_it_is_given(released):
    model = released / "check/artifacts/torch-keras_file/model.keras"
    with pytest.raises(ValueError, match="which would be replaced"):
        conformance.check(model, out=released / "check")
    assert model.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report run --out=web", "web/index.html would be replaced"),
        ("repro a/b --runner=numpy/eager --out=web", "web/issue.md would be replaced"),
        ("known verify sobel-edge-padding --out=web", "padding.py would be replaced"),
        ("explore --out=web", "not empty"),
        ("merge run --out=run", "lies in run"),
        ("run --cases=check/model --out=check", "lies in check"),
        ("night --collect=nowhere --out=night", "is as it was"),
        ("run --out=loop", "symbolic links"),
        ("report run --out=loop/site", "symbolic links"),
        ("run --cases=loop", "symbolic links"),
        pytest.param(
            "night nonesuch/* --backend=numpy --out=night", "nonesuch", marks=pytest.mark.slow
        ),
    ],
)
def test_a_command_that_refuses_leaves_every_file_as_it_was(released, arguments, message):
    put(released / "web", "index.html", "issue.md", "sobel-edge-padding.py")
    (released / "loop").symlink_to("loop")
    before = contents(released)
    assert message in refused(*arguments.split(), cwd=released)
    assert contents(released) == before


def test_a_night_replaces_an_earlier_one_around_the_users_files(released):
    shutil.copytree(released / "night/shards", released / "shards")
    put(released / "night", "site/CNAME")
    for _ in range(2):
        done = cli("night", "--backend=numpy", "--collect=shards", "--out=night", cwd=released)
        assert done.returncode == 0, done.stderr
    assert (released / "night/site/CNAME").read_text() == "mine"
    assert not (released / "night/shards").exists()
    assert Store.open(released / "night/run").header.complete


@pytest.mark.parametrize("arguments", ["merge run --out=night/run", "report run --out=night/site"])
def test_a_full_disk_gets_one_message_and_spares_the_earlier_output(released, arguments):
    before = contents(released)
    done = subprocess.run(
        [*COMMAND, *arguments.split()],
        cwd=released,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "Free some space" in done.stderr
    assert contents(released) == before


def test_an_accented_path_in_an_ascii_locale_works_or_gets_one_message(released):
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    (released / "run").rename(released / "rün")
    assert cli("merge", "rün", "--out=öut", cwd=released, env=env).returncode == 0
    with pytest.raises(UsageError, match="PYTHONUTF8=1"):
        Store.create(released / "new", Header(0, {}, "", "", model="mod\udce8le.keras"))
    assert not (released / "new").exists()


def test_a_read_only_folder_is_refused(released, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    with pytest.raises(UsageError, match="read-only"):
        OutputFolder(released / "run", RUN)


def test_a_store_with_any_page_lost_is_refused(released):
    file = released / "run/observations.sqlite"
    whole = file.read_bytes()
    for start in range(0, len(whole), 4096):
        file.write_bytes(whole[:start] + b"\xa5" * 4096 + whole[start + 4096 :])
        with pytest.raises(UsageError, match="damaged"):
            Store.open(released / "run")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE arrays SET npy = zeroblob(length(npy))",
        "DELETE FROM arrays",
        "UPDATE observations SET body = x'7b'",
        "UPDATE cases SET info = x'ff'",
        "DROP TABLE cells",
    ],
)
def test_a_store_whose_contents_are_damaged_is_refused(released, change):
    with sqlite3.connect(released / "run/observations.sqlite") as database:
        database.execute(change)
    with pytest.raises(UsageError, match="damaged"):
        store = Store.open(released / "run")
        store.cases()
        for cell in store.cells():
            store.get(*cell)


def test_the_results_of_another_run_are_refused(released):
    shutil.copy(released / "run/results.jsonl", released / "night/run")
    assert "from another run" in refused("report", "night/run", "--out=site", cwd=released)
