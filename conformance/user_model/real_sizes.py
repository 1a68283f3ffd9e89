"""The sizes at which people use a model, which are far above those that show most faults."""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..cases.sizes import distinct
from ..cases.tensors import BATCH, Dim
from .profile import Input

_USUAL_BATCH, _VALUES_IN_A_BATCH = 32, 2**20
# By the rank of the input: a usual size of its free axes, and the largest that is tried.
_SEQUENCE, _IMAGE, _VOLUME = (256, 2048), (224, 640), (48, 96)
_AUDIO = [16000, 48000]  # A second of speech, and one of music.
_MOST_LANDMARKS = 2
_SMALL = 8  # The suite's own sizes already lie on both sides of a number below this.


def _wanted(inputs: Sequence[Input], dim: Dim, landmarks: Sequence[int]) -> list[int]:
    """A usual size, and both sides of the first few numbers that the model's layers hold."""
    rank = max(len(each.axes) for each in inputs if dim.name in each.axes)
    usual, largest = _SEQUENCE if rank < 4 else _IMAGE if rank == 4 else _VOLUME
    near = [number for number in landmarks if _SMALL <= number <= min(largest, dim.max or largest)]
    first = _AUDIO if any(each.is_audio and dim.name in each.axes for each in inputs) else [usual]
    return list(
        dict.fromkeys([*first, *(n + side for n in near[:_MOST_LANDMARKS] for side in (0, 1))])
    )


def with_maximum(
    inputs: Sequence[Input],
    dim: Dim,
    landmarks: Sequence[int],
    first: dict[str, int],
    takes: Callable[[dict[str, int]], bool],
) -> Dim:
    """The dimension with its maximum, if that lies below a size that is to be tried."""
    if dim.max is not None or dim.name == BATCH:
        return dim
    far = nearest_legal(dim, max(_wanted(inputs, dim, landmarks)))
    sizes = range(first[dim.name], far + 1, dim.multiple)
    if not sizes or takes(first | {dim.name: sizes[-1]}):
        return dim
    taken = bisect.bisect_left(sizes, True, key=lambda size: not takes(first | {dim.name: size}))
    return replace(dim, max=sizes[taken - 1])


def real_rows(
    inputs: Sequence[Input],
    dims: Sequence[Dim],
    landmarks: Sequence[int],
    first: dict[str, int],
    takes: Callable[[dict[str, int]], bool],
) -> list[dict[str, int]]:
    """Rows like `first`, in which the `dims` are large. The batch is large in a row of its own."""
    sizes = {}
    for dim in (dim for dim in dims if dim.name != BATCH):
        found = [*_wanted(inputs, dim, landmarks), *filter(None, [dim.max])]
        sizes[dim.name] = list(dict.fromkeys(nearest_legal(dim, size) for size in found))
    batch = next((dim for dim in dims if dim.name == BATCH), None)
    base = first | ({BATCH: batch.smallest} if batch else {})
    rows: list[dict[str, int]] = []
    for index in range(max(map(len, sizes.values()), default=0)):
        large = {name: each[index % len(each)] for name, each in sizes.items()}
        # A limit on two axes together, such as on their sum, may allow only one to be large.
        apart = (base | {name: size} for name, size in large.items())
        rows += [base | large] if takes(base | large) else filter(takes, apart)
    if batch:
        sample = sum(math.prod(each.shape(first | {BATCH: 1})) for each in inputs)
        usual = min(_USUAL_BATCH, _VALUES_IN_A_BATCH // sample)
        rows += filter(takes, [first | {BATCH: nearest_legal(batch, usual)}])
    return distinct(rows)


def nearest_legal(dim: Dim, size: int) -> int:
    """The nearest size from this one up that the dimension takes, or else its largest."""
    above = max(dim.smallest, -(-size // dim.multiple) * dim.multiple)
    return min(above, dim.max or above)
