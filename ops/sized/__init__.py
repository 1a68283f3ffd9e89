"""Ops whose size comes from `ops.shape` of a dynamic input, as it does in users' own layers."""

FAMILY = "sized"
