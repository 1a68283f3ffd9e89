"""Edits of a script's tensors, each by itself and all together."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..cases.weights_and_inputs import as_dtype
from .script import Array, Script

DTYPES = (
    *("float16", "bfloat16", "float32", "float64", "bool"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "complex64"),
)
_FLOATS = {
    **{"nan": np.nan, "inf": np.inf, "-inf": -np.inf, "subnormal": 1e-40, "tiny": 1e-12},
    **{"large": 3e4, "huge": 1e30, "-0": -0.0},
}
_MOST_SINGLED = 6  # A script with more arrays has only its first ones edited by themselves.
_Change = Callable[[Array], Array]
# The label, the change, whether it must keep the answer, and whether it is wild.
Offer = tuple[str, Callable[[Script], Script], bool, bool]


def of(script: Script, backend: str) -> Iterator[Offer]:
    names = list(script.arrays)
    floats = [name for name in names if _is_float(script.arrays[name].values)]
    for name in names[:_MOST_SINGLED]:
        for label, change, keeps, wild in _changes(script.arrays[name], backend):
            yield f"{name}:{label}", functools.partial(_edited, [name], change), keeps, wild
    if len(names) < 2:
        return
    model = script.arrays[(floats or names)[0]]
    alike = [name for name in names if _sort_of(script.arrays[name]) == _sort_of(model)]
    for label, change, keeps, wild in _changes(model, backend):
        # Indices and masks keep their values, but go along with a change of shape.
        chosen = names if "axis" in label or keeps else alike
        if len(chosen) > 1:
            yield f"all:{label}", functools.partial(_edited, chosen, change), keeps, wild


def _edited(names: Sequence[str], change: _Change, script: Script) -> Script:
    with np.errstate(all="ignore"):
        return script.with_arrays({name: change(script.arrays[name]) for name in names})


def _changes(array: Array, backend: str) -> Iterator[tuple[str, _Change, bool, bool]]:
    def of_values(change: Callable[[np.ndarray], np.ndarray]) -> _Change:
        return lambda each: replace(each, values=np.array(change(each.values)))

    values = array.values
    holders = {"tensor": True, "numpy": True, "variable": True, "strided": True, "list": False}
    holders |= {"sparse": False} if backend in ("jax", "tensorflow") else {}
    holders |= {"ragged": False} if backend == "tensorflow" and values.ndim > 1 else {}
    is_plain = holders.get(array.holder, False)  # The others drop values, or add a mask.
    for holder, keeps in holders.items():
        if holder != array.holder:
            yield holder, functools.partial(replace, holder=holder), keeps and is_plain, False
    for label, shaped in _shapes(values.ndim):
        yield label, of_values(shaped), False, "empty" in label
    if not values.size:
        return
    for holder in ("list", "numpy_scalar"):
        first = of_values(lambda v: v.flat[0] if v.size else v)
        label = "number" if holder == "list" else holder
        yield label, lambda a, h=holder, f=first: replace(f(a), holder=h), False, False  # type: ignore[misc]
    if values.dtype.kind in "US":
        yield "blank", of_values(lambda v: _sprinkled(v, "")), False, True
        yield "accented", of_values(lambda v: np.char.add(v, " Ünï!")), False, True
        return
    for dtype in (each for each in DTYPES if each != values.dtype.name):
        yield dtype, of_values(functools.partial(_cast, dtype)), False, False
    if _is_float(values) and values.ndim > 1:
        padded = of_values(_padded)
        yield "masked", lambda each: replace(padded(each), holder="masked"), False, True
    for label, filled in _fillings(values):
        yield label, of_values(filled), False, True


def _shapes(rank: int) -> Iterator[tuple[str, Callable[[np.ndarray], np.ndarray]]]:
    def along(axis: int, indices: Callable[[int], list[int]]) -> Callable[[np.ndarray], np.ndarray]:
        def change(values: np.ndarray) -> np.ndarray:
            if not (-values.ndim <= axis < values.ndim and values.shape[axis]):
                return values
            return values.take(np.array(indices(values.shape[axis]), int), axis)

        return change

    yield "new_first_axis", lambda v: np.stack([v, np.roll(v, 1)])
    yield "new_last_axis", lambda v: v[..., None]
    if not rank:
        return
    yield "no_first_axis", lambda v: v[0] if v.ndim and len(v) else v
    yield "no_last_axis", lambda v: v[..., 0] if v.ndim and v.shape[-1] else v
    yield "no_axis", lambda v: v.flat[0] if v.size else v
    yield "empty_axis", along(0, lambda size: [])
    for axis in range(rank):
        # The last is counted from the end, so that it means the same in tensors of other ranks.
        number, name = (-1, "last_axis") if axis == rank - 1 else (axis, f"axis{axis}")
        yield f"{name}_1", along(number, lambda size: [0])
        yield f"{name}_longer", along(number, lambda size: [*range(size), 0])
        yield f"{name}_shorter", along(number, lambda size: [*range(max(size - 1, 1))])


def _fillings(values: np.ndarray) -> Iterator[tuple[str, Callable[[np.ndarray], np.ndarray]]]:
    yield "zeros", np.zeros_like
    yield "ones", np.ones_like
    yield "some_zeros", lambda v: _sprinkled(v, 0)
    yield "zero_row", lambda v: np.concatenate([0 * v[:1], v[1:]]).astype(v.dtype) if v.ndim else v
    if _is_float(values):
        yield "negated", np.negative
        yield "halves", lambda v: (np.round(v * 2) / 2).astype(v.dtype)
        for label, special in _FLOATS.items():
            yield label, functools.partial(_sprinkled, special=special)
        yield "all_subnormal", lambda v: (v * 1e-40).astype(v.dtype)
        yield "all_large", lambda v: (v * 1e3).astype(v.dtype)
    elif values.dtype.kind in "iu":
        yield "-1", lambda v: _sprinkled(v, -1)
        yield "one_more", lambda v: (v + 1).astype(v.dtype)
        yield "negated", lambda v: (0 - v.astype("int64")).astype(v.dtype)
        yield (
            "largest",
            lambda v: _sprinkled(v, np.iinfo(v.dtype).max if v.dtype.kind in "iu" else 0),
        )


def _sprinkled(values: np.ndarray, special: object) -> np.ndarray:
    """Each third element, from the second on, so that tensors meet in some places only."""
    result = values.copy()
    start = int(values.size > 1)
    result.flat[start::3] = np.array(special).astype(values.dtype)
    return result


def _padded(values: np.ndarray) -> np.ndarray:
    """The last step is all zeros, for `Masking` to hide."""
    result = values.copy()
    if result.ndim > 1:
        result[..., -1:, :] = 0
    return result


def _cast(dtype: str, values: np.ndarray) -> np.ndarray:
    """A float is scaled on its way to an integer, or most would be zero."""
    if values.dtype.kind in "US":
        return values
    values = values.real if values.dtype.kind == "c" else values
    if dtype == "bool":
        return np.asarray(
            values > np.median(values.astype("float64")) if values.size else values > 0
        )
    if "int" in dtype and _is_float(values):
        wide = np.nan_to_num(values.astype("float64"), posinf=0, neginf=0)
        values = np.round(wide * (3 if np.abs(wide).max(initial=0) < 10 else 1)).astype("int64")
    return as_dtype(np.abs(values) if dtype.startswith("uint") else np.asarray(values), dtype)


def _sort_of(array: Array) -> str:
    kind = array.values.dtype.kind
    return "float" if _is_float(array.values) else "integer" if kind in "iub" else kind


def _is_float(values: np.ndarray) -> bool:
    return "float" in values.dtype.name
