"""Ways round the faults of exports, one in each file. docs/export.md describes them."""
