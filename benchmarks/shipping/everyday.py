"""Twenty-four small models of the kinds on keras.io, with their natural axes free.

`measure.py` describes the form of this file. Nothing here imports this project.
"""

from everyday_sequences import MODELS as SEQUENCES  # type: ignore[import-not-found]
from everyday_text import MODELS as TEXT  # type: ignore[import-not-found]
from everyday_vision import MODELS as VISION  # type: ignore[import-not-found]

MODELS = VISION | TEXT | SEQUENCES
