"""The parts of writing and running a repro that need Keras."""
