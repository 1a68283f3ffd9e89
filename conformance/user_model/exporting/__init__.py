"""`export`: from a model to a file that has passed `check`."""
