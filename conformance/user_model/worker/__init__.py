"""The parts of `check` that need Keras."""
