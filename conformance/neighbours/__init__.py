"""Neighbours: the calls that a case makes to Keras, with one or two mechanical edits."""
