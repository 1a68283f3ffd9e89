"""The parts that run inside a worker, and may import Keras."""
