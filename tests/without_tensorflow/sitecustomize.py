"""Hides TensorFlow, as in `tox -e torch`. Keras imports it on any backend, which takes seconds."""

import sys

sys.modules["tensorflow"] = None
