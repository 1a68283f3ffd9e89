"""Where the built-in ledger, record and maps lie, and the versions that they are true of."""

import json
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds the data inside the package, and a checkout beside it.
IS_CHECKOUT = not (_PACKAGE / "known").is_dir()
FOLDER = (_PACKAGE.parent if IS_CHECKOUT else _PACKAGE) / "known"
CAUSES, RECORD, MAPS = FOLDER / "causes", FOLDER / "record", FOLDER / "maps"
VERSIONS = FOLDER / "versions.json"
PINNED: dict[str, str] = json.loads(VERSIONS.read_bytes())
PINNED_KERAS = PINNED["keras"]
