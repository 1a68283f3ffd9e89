"""A run folder: `run.json`, the observations, `results.jsonl` and the logs."""

import contextlib
import functools
import hashlib
import io
import math
import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
import numpy as np

from ..cases.case_info import CaseInfo
from ..errors import UsageError, storage_errors
from .authorship import TOOL, is_run
from .folder_lock import Claim
from .observation import Observation
from .output_folder import OutputFolder
from .output_kinds import RUN
from .released import upgrade_case, upgrade_observation, upgrade_result
from .verdicts import Result

P = ParamSpec("P")
T = TypeVar("T")

FORMAT = 1
_BUSY_SECONDS = 60  # A reader of a run in progress may hold up its writer.
_COMMIT_SECONDS, _MOST_RECENT = 0.5, 64
_CIRCUMSTANCES = ("seconds", "previous", "shortcut")  # Of an observation.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS cases (id TEXT PRIMARY KEY, info BLOB);
CREATE TABLE IF NOT EXISTS cells (id TEXT, runner TEXT, PRIMARY KEY (id, runner));
CREATE TABLE IF NOT EXISTS observations (
    id TEXT, runner TEXT, attempt INTEGER, body BLOB, PRIMARY KEY (id, runner, attempt));
CREATE TABLE IF NOT EXISTS arrays (digest TEXT PRIMARY KEY, npy BLOB);
"""


@dataclass(frozen=True)
class Header:
    """The contents of `run.json`."""

    seed: int
    versions: dict[str, str]
    platform: str
    started: str
    tier: str = "standard"
    runners: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    layers: list[str] = field(default_factory=list)
    case_folders: list[str] = field(default_factory=list)  # The user's own.
    added_folders: list[str] = field(default_factory=list)  # The values of `--with-cases`.
    keras: str | None = None  # The value of `--keras`.
    packages: list[str] = field(default_factory=list)  # The values of `--package`.
    dependencies: dict[str, str] = field(default_factory=dict)  # Of the packages in `versions`.
    processor: str = ""  # In a merged run, each of the parts'.
    device: str = "cpu"
    model: str | None = None  # From `check`.
    paths: list[str] = field(default_factory=list)  # The values of `--path`.
    shard: tuple[int, int] | None = None
    plan: str = ""  # A digest of the cells of all shards.
    code: str = ""
    code_parts: dict[str, str] = field(default_factory=dict)  # As `provenance.code_parts`.
    missing: list[str] = field(default_factory=list)  # What a merged run lacks.
    known: list[str] = field(default_factory=list)  # The values of `--known`.
    switches: list[str] = field(default_factory=list)  # Such as `require`, for `--resume`.
    is_rerun: bool = False  # `--failed` or `--recorded` chose its cells.
    changed: str | None = None  # The base of `--changed`: a commit, a release or a folder.
    complete: bool = False
    format: int = FORMAT
    tool: str = TOOL

    @property
    def keras_name(self) -> str:
        """A checkout has the version number of some release, and is not that release."""
        is_checkout = self.keras and Path(self.keras).is_absolute()
        return self.versions["keras"] + (f" from {self.keras}" if is_checkout else "")


def _damaged(folder: Path, reason: object) -> UsageError:
    return UsageError(f"{folder} is damaged or cut short ({reason}). Run it again.")


@contextlib.contextmanager
def _database_errors(folder: Path) -> Iterator[None]:
    try:
        with storage_errors(folder):
            yield
    except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
        raise  # These are mistakes in the code.
    except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        if not name.startswith(("FULL", "IOERR", "READONLY", "CANTOPEN", "BUSY")):
            raise _damaged(folder, error) from None
        raise UsageError(
            f"Cannot write to {folder}: {error}. Free some space, or use a folder that you can"
            " write to. `run --resume` finishes a run that was cut short."
        ) from None


def _guarded(method: Callable[Concatenate["Store", P], T]) -> Callable[Concatenate["Store", P], T]:
    """A full disk or a damaged file can show in any use of a store, and is no fault of the tool."""

    @functools.wraps(method)
    def guarded(store: "Store", /, *args: P.args, **kwargs: P.kwargs) -> T:
        with _database_errors(store.folder):
            return method(store, *args, **kwargs)

    return guarded


class Store:
    """A result is written only once its observation is committed, so a killed run can be read."""

    def __init__(self, folder: Path, header: Header, *, writable: bool) -> None:
        self.folder, self.header = folder, header
        self._lock = contextlib.ExitStack()
        self._recent: dict[tuple[str, str, int], Observation] = {}  # Oldest first.
        self._lines: list[bytes] = []
        self._cases: dict[str, CaseInfo] = {}  # Once they have been read.
        self._committed, self._is_batching = time.monotonic(), False
        address = _address(folder, "rwc" if writable else "rw")
        self._database = sqlite3.connect(address, _BUSY_SECONDS, uri=True)
        self._database.execute("PRAGMA synchronous = OFF")
        self._database.execute("PRAGMA cache_size = -32000")
        if writable:
            self._database.executescript(_SCHEMA)

    @classmethod
    def create(cls, folder: Path, header: Header) -> "Store":
        """An empty run takes the place of an earlier one. It grows in place, to be resumable."""
        with contextlib.ExitStack() as lock, _database_errors(folder):
            with OutputFolder(folder, RUN).replacing(keep_lock=lock) as aside:
                write_header(aside, header)
                (aside / "results.jsonl").touch()
                cls(aside, header, writable=True).close()
            store = cls(folder, header, writable=True)
            store._lock = lock.pop_all()
        return store

    @classmethod
    def open(cls, folder: Path) -> "Store":
        if not is_run(folder):
            raise UsageError(f"{folder} is not a run folder: it has no readable run.json of ours.")
        text = (folder / "run.json").read_bytes()
        if (version := msgspec.json.decode(text).get("format")) != FORMAT:
            raise UsageError(
                f"{folder} has run format {version}, and this release reads format {FORMAT}."
                " Upgrade keras-conformance."
            )
        try:
            store = cls(folder, msgspec.json.decode(text, type=Header), writable=False)
            store._check_intact()
        except (msgspec.DecodeError, sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise _damaged(folder, error) from None
        return store

    def _check_intact(self) -> None:
        """SQLite checks only its own pages. A changed value would be judged as a wrong output."""
        if self._database.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise _damaged(self.folder, "observations.sqlite is malformed")
        self._database.execute("SELECT count(*) FROM observations, cases, cells WHERE 0").fetchall()
        for digest, npy in self._database.execute("SELECT digest, npy FROM arrays"):
            if not isinstance(npy, bytes) or _digest(npy) != digest:
                raise _damaged(self.folder, "a stored output has changed")

    @_guarded
    def restart(self) -> None:
        """Opens the run to be resumed. The observations stay, and the results are cleared."""
        self._lock.close()
        self._lock.callback(Claim(self.folder).release)
        self._database.execute("PRAGMA user_version = 0")  # A read-only run fails here, unharmed.
        self.header = replace(self.header, complete=False)
        write_header(self.folder, self.header)
        self.write_results([])

    @_guarded
    def absorb(self, other: "Store", *, only_asked: bool) -> None:
        """Copies in another run's observations. Where both have one, this run's stays."""
        database, self._cases = self._database, {}
        database.commit()
        database.execute("ATTACH ? AS other", (_address(other.folder, "rw"),))
        asked = " WHERE (id, runner) IN (SELECT id, runner FROM other.cells)" * only_asked
        with database:
            for table in ("cases", "cells", "arrays") if only_asked else ():
                database.execute(f"INSERT OR IGNORE INTO {table} SELECT * FROM other.{table}")
            copy = "INSERT OR IGNORE INTO observations SELECT * FROM other.observations"
            database.execute(copy + asked)
        database.execute("DETACH other")

    @_guarded
    def commit(self) -> None:
        self._database.commit()
        if self._lines:
            with (self.folder / "results.jsonl").open("ab") as file:
                file.writelines(self._lines)
        self._lines, self._committed = [], time.monotonic()

    def close(self) -> None:
        with self._lock, contextlib.closing(self._database):
            self.commit()

    @_guarded
    def plan(self, cases: Iterable[CaseInfo], cells: Iterable[tuple[str, str]]) -> None:
        self._cases = {}
        with self._database:
            rows = [(case.id, msgspec.json.encode(case)) for case in cases]
            self._database.executemany("INSERT OR REPLACE INTO cases VALUES (?, ?)", rows)
            self._database.executemany("INSERT OR REPLACE INTO cells VALUES (?, ?)", cells)

    @_guarded
    def unplan(self, cells: Iterable[tuple[str, str]]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM cells WHERE id = ? AND runner = ?", cells)

    @_guarded
    def replan(
        self, cases: Iterable[CaseInfo], cells: Iterable[tuple[str, str]], stale: Iterable[str]
    ) -> None:
        """Replaces the plan, and forgets all that the `stale` cases did, in one transaction."""
        self._recent.clear()
        self._database.executemany("DELETE FROM observations WHERE id = ?", zip(stale))
        self._database.execute("DELETE FROM cases")
        self._database.execute("DELETE FROM cells")
        self.plan(cases, cells)

    @_guarded
    def cases(self) -> dict[str, CaseInfo]:
        if not self._cases:
            rows = self._database.execute("SELECT id, info FROM cases ORDER BY rowid")
            stored = {name: upgrade_case(msgspec.json.decode(info)) for name, info in rows}
            self._cases = msgspec.convert(stored, dict[str, CaseInfo])
        return dict(self._cases)

    @_guarded
    def cells(self) -> list[tuple[str, str]]:
        """The cells that were asked for. References and witnesses may have run besides."""
        return self._database.execute("SELECT id, runner FROM cells ORDER BY rowid").fetchall()

    @_guarded
    def add(self, seen: Observation, attempt: int = 0) -> None:
        key = (seen.case, seen.runner, attempt)
        row = (*key, msgspec.json.encode(seen, enc_hook=self._put_array))
        self._database.execute("INSERT OR REPLACE INTO observations VALUES (?, ?, ?, ?)", row)
        self._remember(key, seen)
        if not self._is_batching:
            self.commit()

    @contextlib.contextmanager
    def batching(self) -> Iterator[Callable[[], None]]:
        """Yields a function to call often. It commits twice a second, and not for each cell."""

        def commit_if_due() -> None:
            if time.monotonic() - self._committed > _COMMIT_SECONDS:
                self.commit()

        self._is_batching = True
        try:
            yield commit_if_due
        finally:
            self._is_batching = False
            self.commit()

    def _remember(self, key: tuple[str, str, int], seen: Observation) -> None:
        """An observation is judged soon after it comes, and is then not read back."""
        self._recent.pop(key, None)
        self._recent[key] = seen
        if len(self._recent) > _MOST_RECENT:
            del self._recent[next(iter(self._recent))]

    @_guarded
    def get(self, case: str, runner: str, attempt: int = 0) -> Observation | None:
        if (key := (case, runner, attempt)) not in self._recent:
            query = "SELECT body FROM observations WHERE id = ? AND runner = ? AND attempt = ?"
            if (row := self._database.execute(query, key).fetchone()) is None:
                return None
            seen = msgspec.json.decode(row[0], type=Observation, dec_hook=self._get_array)
            self._remember(key, upgrade_observation(seen))
        return self._recent[key]

    @_guarded
    def as_stored(self, case: str, runner: str) -> dict[str, msgspec.Raw]:
        """What a cell did, to compare with another run's. An array is there by its digest."""
        query = "SELECT body FROM observations WHERE id = ? AND runner = ? AND attempt = 0"
        (body,) = self._database.execute(query, (case, runner)).fetchone() or (b"{}",)
        fields = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
        return {name: raw for name, raw in fields.items() if name not in _CIRCUMSTANCES}

    @_guarded
    def observed(self, case: str) -> list[str]:
        query = "SELECT runner FROM observations WHERE id = ? AND attempt = 0"
        return [runner for (runner,) in self._database.execute(query, (case,))]

    def _put_array(self, values: np.ndarray) -> str:
        # Many paths give the very same bytes, which are then stored once.
        npy = _npy_header(values.shape, values.dtype) + values.tobytes()
        row = (digest := _digest(npy), npy)
        self._database.execute("INSERT OR IGNORE INTO arrays VALUES (?, ?)", row)
        return digest

    def _get_array(self, _: type, digest: Any) -> np.ndarray:
        query = "SELECT npy FROM arrays WHERE digest = ?"
        if (row := self._database.execute(query, (digest,)).fetchone()) is None:
            raise msgspec.DecodeError("a stored output is missing")
        (npy,) = row
        start = 10 + int.from_bytes(npy[8:10], "little")
        shape, by_columns, dtype = _array_header(npy[8:start])
        # `np.load` would parse the same few headers again and again. Objects are refused here too.
        flat = np.frombuffer(npy, dtype, math.prod(shape), start)
        return flat.reshape(shape, order="F" if by_columns else "C").copy()

    def log(self, case: str, runner: str) -> Path:
        readable = re.sub(r"[^\w=,+@-]+", "_", case)[:100]
        unique = hashlib.blake2b(case.encode(), digest_size=4).hexdigest()
        return self.folder / "logs" / runner.replace("/", "-")[:200] / f"{readable}-{unique}.log"

    @_guarded
    def append_result(self, result: Result) -> None:
        self._lines.append(msgspec.json.encode(result) + b"\n")
        if not self._is_batching:
            self.commit()

    @_guarded
    def write_results(self, results: Iterable[Result]) -> None:
        self._lines = []
        self._database.commit()
        with _replacing(self.folder / "results.jsonl") as file:
            file.writelines(msgspec.json.encode(result) + b"\n" for result in results)

    @_guarded
    def finish(self, results: Iterable[Result]) -> None:
        self.write_results(results)
        self.header = replace(self.header, complete=True)
        write_header(self.folder, self.header)

    def read_results(self) -> list[Result]:
        try:
            lines = (self.folder / "results.jsonl").read_bytes().split(b"\n")[:-1]
            results = list(map(upgrade_result, map(msgspec.json.Decoder(Result).decode, lines)))
        except (OSError, ValueError) as error:
            raise UsageError(f"{self.folder}: results.jsonl is damaged ({error}).") from None
        cells = set(self.cells())
        for stray in (r for r in results if (r.case, r.runner) not in cells):
            raise UsageError(
                f"{self.folder}: results.jsonl is from another run, for this one has no cell"
                f" {stray.case} on {stray.runner}. Run it again."
            )
        if self.header.complete and len(results) < len(cells):
            raise UsageError(f"{self.folder}: results.jsonl is cut short. Run it again.")
        return results


@functools.lru_cache(4096)
def _npy_header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    buffer, kind = io.BytesIO(), np.lib.format.dtype_to_descr(dtype)
    np.lib.format.write_array_header_1_0(
        buffer, {"descr": kind, "fortran_order": False, "shape": shape}
    )
    return buffer.getvalue()


@functools.lru_cache(4096)
def _array_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return np.lib.format.read_array_header_1_0(io.BytesIO(header))


def _address(folder: Path, mode: str) -> str:
    return f"{(folder / 'observations.sqlite').resolve().as_uri()}?mode={mode}"


def _digest(npy: bytes) -> str:
    return hashlib.blake2b(npy, digest_size=16).hexdigest()


def write_header(folder: Path, header: Header) -> None:
    with _replacing(folder / "run.json") as file:
        file.write(msgspec.json.format(msgspec.json.encode(header)) + b"\n")


@contextlib.contextmanager
def _replacing(target: Path) -> Iterator[io.BufferedWriter]:
    partial = target.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
