"""Case files as pytest files, and cells as their tests. Cells still run in workers."""

import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from . import environment, packages
from .cases.case_files import CaseSource, case_files, installed_folders
from .cases.case_info import CaseInfo
from .errors import UsageError
from .execute import plan
from .execute.pool import Limits, Pool, default_jobs
from .execute.single_cells import scratch_store
from .execute.suite import Setup, Suite
from .judge.causes import group
from .ledger import files as ledger_files
from .paths import Runner
from .records.verdicts import Result
from .report.terminal import cause_text
from .tasks import Select


class Cells:
    def __init__(self, config: pytest.Config) -> None:
        self._option = lambda name: config.getoption(f"conformance_{name}")
        given = [Path(arg.partition("::")[0]).resolve() for arg in config.args]
        named = [path if path.is_dir() else path.parent for path in given]
        named = named if config.getoption("conformance") else []
        # The built-in cases keep their ids, whichever of their folders is named.
        self._roots = [
            *(root.resolve() for root in config.getini("conformance_cases")),
            *(
                root.resolve()
                for root in installed_folders()
                if any(p.is_relative_to(root.resolve()) for p in named)
            ),
            *named,
        ]
        self.is_shared = hasattr(config, "workerinput")  # With other workers of pytest-xdist.
        self._jobs = 1 if self.is_shared else default_jobs()
        self._judged: list[bool] = []
        self._stack = contextlib.ExitStack()
        self._files = functools.cache(case_files)
        self.suite = functools.cache(self._suite)

    @functools.cached_property
    def _pool(self) -> Pool:
        return self._stack.enter_context(Pool(environment.find_keras(None), Limits(self._jobs)))

    def _suite(self, root: Path) -> Suite:
        ledger = ledger_files.load([*map(Path, self._option("known")), *ledger_files.BUILT_IN])
        versions = packages.versions(self._pool.keras)
        setup = Setup(self._pool, (CaseSource(str(root)),), ledger.for_versions(versions))
        return Suite(setup, self._stack.enter_context(scratch_store(setup)))

    def cells(self, root: Path, file: Path) -> list[tuple[CaseInfo, Runner]]:
        tier, paths = self._option("tier"), self._option("path")
        runners = plan.choose_runners(self._option("backend"), paths)
        cases = self._pool.ask(
            "numpy", Select((CaseSource(str(root)),), up_to=plan.reach(tier), file=str(file))
        )
        return plan.cells(cases, runners, tier, named=bool(paths))

    def _root_of(self, file: Path) -> Path | None:
        file = file.resolve()
        roots = (root for root in self._roots if file.is_relative_to(root))
        return next((root for root in roots if file in self._files(root)), None)

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        others = yield
        if (root := self._root_of(file_path)) is None:
            return others
        # pytest's own collector imports Keras into this process, so it stays only for real tests.
        has_tests = re.search(rb"^(def test|class \w*Test)", file_path.read_bytes(), re.MULTILINE)
        own = CaseFile.from_parent(parent, path=file_path, cells=self, root=root)
        return [own, *others] if has_tests else [own]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and "conformance" in report.keywords:
            self._judged.append(not report.skipped or hasattr(report, "wasxfail"))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._proves_nothing and not self.is_shared:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._proves_nothing:
            terminalreporter.write_line("No cell was judged. -rs shows why.", red=True)

    @property
    def _proves_nothing(self) -> bool:
        return bool(self._judged) and not any(self._judged)

    def pytest_unconfigure(self) -> None:
        self._stack.close()


class CaseFile(pytest.File):
    def __init__(self, *, cells: Cells, root: Path, **rest: Any) -> None:
        super().__init__(**rest)
        self.cells, self.root = cells, root

    def collect(self) -> Iterator["Cell"]:
        try:
            found = self.cells.cells(self.root, self.path.resolve())
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        for case, runner in found:
            yield Cell.from_parent(self, name=f"{runner} {case.id}", cell=(case, runner))

    def result(self, item: "Cell") -> Result:
        """The file's selected cells run together, so that every worker has something to do.

        Under xdist they run one by one, since another process may be given the next.
        """
        suite = self.cells.suite(self.root)
        if item.key not in suite.results:
            items = [item] if self.cells.is_shared else self.session.items
            batch = {i.key: i.cell for i in items if isinstance(i, Cell) and i.parent is self}
            suite.run(list(batch.values()))
            suite.confirm(lambda result: (result.case, result.runner) in batch)
        return suite.results[item.key]


class Cell(pytest.Item):
    def __init__(self, *, cell: tuple[CaseInfo, Runner], **rest: Any) -> None:
        super().__init__(**rest)
        self.cell, self.key = cell, (cell[0].id, str(cell[1]))
        self.keywords["conformance"] = True

    def runtest(self) -> None:
        assert isinstance(self.parent, CaseFile)
        case, result = self.cell[0], self.parent.result(self)
        if result.known:
            pytest.xfail(f"{result.verdict}: {result.known}")
        if result.failed:
            cause = group([result], {case.id: case}, lambda _, finding: not finding.known)[0]
            pytest.fail(cause_text(cause, "NEW", ["--cases", str(self.parent.root)]).plain, False)
        if result.verdict != "pass":  # pytest has no other word for "nothing was proved".
            pytest.skip(f"{result.verdict}: {result.findings[0].detail}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
