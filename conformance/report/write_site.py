"""Writes a report's three files."""

from pathlib import Path

from ..errors import storage_errors
from ..records.output_folder import OutputFolder
from ..records.output_kinds import SITE
from .junit import junit
from .markdown_summary import summary
from .run_overview import RunOverview
from .webpage import page

FILES = SITE.writes


def publish(overview: RunOverview, folder: Path, heading: str = "Keras conformance") -> None:
    output = OutputFolder(folder, SITE)
    contents = (
        page(overview, heading).encode(),
        summary(overview, heading).encode(),
        junit(overview),
    )
    with output.replacing() as aside, storage_errors(folder):
        for name, content in zip(FILES, contents, strict=True):
            (aside / name).write_bytes(content)
