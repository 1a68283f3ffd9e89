"""A run as JUnit XML: a suite for each runner, and a test for each cell."""

import re
from collections import defaultdict
from xml.etree import ElementTree

from ..cases.ids import grid_name
from ..records.verdicts import Result
from .run_overview import RunOverview
from .terminal import sizes_text

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(overview: RunOverview) -> bytes:
    root, by_runner = ElementTree.Element("testsuites", name="keras-conformance"), defaultdict(list)
    for result in overview.results:
        by_runner[result.runner].append(result)
    required = {(result.case, result.runner) for result in overview.unproven}
    regressed = {(result.case, result.runner): result for result in overview.regressed}
    for runner, results in by_runner.items():
        suite = _add(root, "testsuite", name=runner)
        for result in results:
            cell = (result.case, runner)
            is_red = cell in required or cell in regressed
            _add_cell(suite, regressed.get(cell, result), is_red=is_red)
    if overview.missing:
        test = _add(
            _add(root, "testsuite", name="run"), "testcase", classname="run", name="is complete"
        )
        _add(test, "error", message="; ".join(overview.missing))
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *root):
        for attribute, tag in counted.items():
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    del root.attrib["skipped"]  # Jenkins's schemas allow it only on a suite.
    written: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return written


def _add_cell(suite: ElementTree.Element, result: Result, *, is_red: bool) -> None:
    place = f"{result.runner}.{grid_name(result.case)}"
    test = _add(suite, "testcase", classname=place, name=result.case, time=f"{result.seconds:.3f}")
    if result.verdict == "pass":
        return
    message = f"{result.verdict}: {result.findings[0].detail}"
    if not (result.is_new or result.flaky or is_red):  # As pytest writes an expected failure.
        known = f"known cause {result.known}; " if result.known else ""
        _add(test, "skipped", type="known" if known else result.verdict, message=known + message)
        return
    lines = (f"{sizes_text(f.sizes)}: {f.error or f.detail}" for f in result.findings)
    failure = _add(test, "failure", type=result.verdict, message=message)
    failure.text = _FORBIDDEN.sub(" ", "\n".join(lines))


def _add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    allowed = {name: _FORBIDDEN.sub(" ", value) for name, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, allowed)
