"""The parts of `explore` that need Keras."""
