"""The loops of `keras.ops` as loops. On torch they run in Python, and a trace unrolls them."""

from typing import Any

from conformance import Remedy

from . import _nesting
from ._control_flow import repeat, repeat_while, truth
from ._frameworks import keras, torch
from ._images import arguments
from ._trace import SYMBOLIC, at, is_free, number, tensor


def _flat(tree: Any) -> list[Any]:
    return [tensor(leaf) for leaf in keras.tree.flatten(tree) if leaf is not None]


def _packed(like: Any, leaves: Any) -> Any:
    supply = iter(leaves)
    return keras.tree.map_structure(lambda leaf: None if leaf is None else next(supply), like)


def _scan(
    original: Any,
    f: Any,
    init: Any,
    xs: Any = None,
    length: Any = None,
    reverse: bool = False,
    unroll: Any = 1,
) -> Any:
    steps, each = [x.flip(0) if reverse else x for x in _flat(xs)], None
    if not is_free(count := steps[0].shape[0] if length is None else length):
        return NotImplemented

    def body(time: Any, carried: Any) -> Any:
        nonlocal each
        new, each = f(_packed(init, carried[1:]), _packed(xs, [at(x, time) for x in steps]))
        each = keras.tree.map_structure(torch.zeros_like, new) if each is None else each
        return [carried[0], *_flat(new)], _flat(each)

    # torch's own loop must carry something.
    (_, *last), stacked = repeat(count, [number(0), *_flat(init)], body)
    return _packed(init, last), _packed(each, [y.flip(0) if reverse else y for y in stacked])


def _vectorized_map(original: Any, function: Any, elements: Any) -> Any:
    found = _scan(None, lambda carried, x: ((), function(x)), (), elements)
    return found if found is NotImplemented else found[1]


def _associative_scan(
    original: Any, f: Any, elems: Any, reverse: bool = False, axis: int = 0
) -> Any:
    """Step by step, with the axis kept at a length of 1."""
    steps = [x.flip(axis) if reverse else x for x in _flat(elems)]
    if not is_free(count := steps[0].shape[axis]):
        return NotImplemented
    axes = [axis % x.ndim for x in steps]

    def body(time: Any, carried: Any) -> Any:
        now = [at(x, time, a).unsqueeze(a) for x, a in zip(steps, axes, strict=True)]
        joined = _flat(f(_packed(elems, carried), _packed(elems, now)))
        new = [torch.where(time == 0, x, y) for x, y in zip(now, joined, strict=True)]
        return new, [y.select(a, 0) for y, a in zip(new, axes, strict=True)]

    _, stacked = repeat(count, [x.narrow(axis, 0, 1) for x in steps], body)
    results = [y.movedim(0, a) for y, a in zip(stacked, axes, strict=True)]
    return _packed(elems, [y.flip(axis) if reverse else y for y in results])


def _while_loop(
    original: Any, cond: Any, body: Any, loop_vars: Any, maximum_iterations: Any = None
) -> Any:
    is_tuple = isinstance(loop_vars, tuple | list)
    like = tuple(loop_vars) if is_tuple else (loop_vars,)

    def goes_on(carried: Any) -> Any:
        answer = truth(cond(*_packed(like, carried[1:])))
        return answer if maximum_iterations is None else answer & (carried[0] < maximum_iterations)

    def step(carried: Any) -> Any:
        return [carried[0] + 1, *_flat(body(*_packed(like, carried[1:])))]

    last = _packed(like, repeat_while(goes_on, [number(0), *_flat(like)], step)[1:])
    return last if is_tuple else last[0]


def _fori_loop(original: Any, lower: Any, upper: Any, body_fun: Any, init_val: Any) -> Any:
    if not is_free(lower, upper):
        return NotImplemented
    start = (tensor(lower, "int32"), init_val)
    return _while_loop(None, lambda i, _: i < upper, lambda i, x: (i + 1, body_fun(i, x)), start)[1]


def _image_by_image(original: Any, *args: Any, **options: Any) -> Any:
    """Keras warps each image of a batch in Python. Its other tensors may have a row for each."""
    given = arguments(original, *args, **options)
    images = tensor(given["images"])
    if images.ndim < 4 or not is_free(images.shape[0]):
        return NotImplemented
    ranks = {"images": 3, "transform": 1, "start_points": 2, "end_points": 2}
    rows = {
        name: each.expand(images.shape[0], *each.shape[each.ndim - rank :])
        for name, rank in ranks.items()
        if name in given and (each := tensor(given[name])) is not None
    }
    return _vectorized_map(None, lambda row: original(**given | row), rows)


REMEDY = Remedy(
    "loops",
    "its loop written as a loop, for any number of steps",
    cures=["traced-op-sizes", "traced-associative-scan", "traced-branch", "traced-batch-loop"],
    runners=SYMBOLIC,
    cases=["ops/scan"],
    during=_nesting.during,
    edit=_nesting.edit,
    replaces={
        "backend.core.scan": _scan,
        "backend.core.vectorized_map": _vectorized_map,
        "backend.core.associative_scan": _associative_scan,
        "backend.core.while_loop": _while_loop,
        "backend.core.fori_loop": _fori_loop,
        "backend.image.affine_transform": _image_by_image,
        "backend.image.perspective_transform": _image_by_image,
    },
)
