"""`fit`, `evaluate`, `predict` and their kin."""

FAMILY = "training"
