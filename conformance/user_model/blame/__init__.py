"""Finds which layers of a user's model are behind a failure."""
