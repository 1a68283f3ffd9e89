"""Calls of ops that a table's row cannot vary, such as an argument that is a tensor."""

FAMILY = "operands"
