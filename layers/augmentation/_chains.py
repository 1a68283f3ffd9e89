"""The grid of the layers that chain other augmentations."""

from ..image._images import stays_in_range
from ..image._training import augmentation

# These layers are slow, so one switch, `tuned`, changes all their arguments together.
chain = augmentation(
    {"tuned": [False, True], "value_range": [(0, 255), (0, 1)]},
    illegal=lambda tuned, value_range: not tuned and value_range != (0, 255),
    forms=["single"],
    variants=["channels_first"],
    properties=[stays_in_range],
    shape=lambda form, height, width, batch=1: (batch, height, width, 3)[form == "single" :],
)
