"""pytest loads this in every project, so it only adds options. The work is in `pytest_cells`."""

from typing import Any


def pytest_addoption(parser: Any) -> None:
    add = parser.getgroup("keras-conformance").addoption
    add("--conformance", action="store_true", help="collect case files, with a test for each cell")
    many = {"action": "append", "default": []}
    add("--conformance-backend", metavar="B", help="default: all installed", **many)
    add("--conformance-path", metavar="P", help="default: all", **many)
    add("--conformance-known", metavar="FILE", help="a ledger of your own", **many)
    add("--conformance-tier", choices=("smoke", "standard", "full"), default="standard")
    parser.addini("conformance_cases", "folders of case files, always collected", type="paths")


def pytest_configure(config: Any) -> None:
    if config.getoption("conformance") or config.getini("conformance_cases"):
        from .pytest_cells import Cells

        config.pluginmanager.register(Cells(config), "keras-conformance-cells")
