"""`check --json`. docs/check.md describes the format."""

from typing import Any

import msgspec

from .report import CheckReport, RunnerResult

FORMAT = 1


def as_json(report: CheckReport) -> str:
    found = {
        "format": FORMAT,
        "model": report.name,
        "ok": report.ok,
        "safe": report.safe,
        "verdicts": report.verdicts,
        "blame": report.blame,
        "sizes": report.profile.sizes,
        "runners": {row.result.runner: _runner(row) for row in report.rows},
    }
    return msgspec.json.format(msgspec.json.encode(found)).decode()


def _runner(row: RunnerResult) -> dict[str, Any]:
    return {
        "findings": [{"sizes": f.sizes, "detail": f.detail} for f in row.result.findings],
        "export_call": row.export_call,
        "kept": row.kept,
        "rows": row.rows,
    }
