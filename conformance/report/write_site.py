"""Writes a report's three files."""

from pathlib import Path

from ..errors import UsageError
from .junit import junit
from .markdown_summary import summary
from .run_overview import RunOverview
from .webpage import page

FILES = ("index.html", "summary.md", "junit.xml")


def publish(overview: RunOverview, folder: Path, heading: str = "Keras conformance") -> None:
    contents = (page(overview).encode(), summary(overview, heading).encode(), junit(overview))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in zip(FILES, contents, strict=True):
            (folder / name).write_bytes(content)
    except OSError as error:
        raise UsageError(f"Cannot write to {folder}: {error.strerror}. Change --out.") from None
