"""A case: one choice of a grid's arguments and variant, and what follows from it without Keras."""

import functools
import traceback
from dataclasses import dataclass, replace
from typing import Any

from .. import trees
from ..errors import UsageError
from . import hard_variants, variants
from .edits import Edit
from .grid import Grid, Hook, Kind, call_by_name, plain
from .grid_options import Expectations
from .sizes import choose_sizes, distinct
from .tensors import BATCH, Dim, Tensor, is_scalable, merge_dims
from .values import integers
from .variants import Variant


@dataclass(frozen=True)
class Case:
    grid: Grid
    choice: tuple[int, ...]  # For each varied argument, the index of its value.
    variant: Variant = frozenset()
    edit: Edit = Edit()
    prefix: str = ""  # Of its inputs' names, in a model that it shares with other cases.

    @functools.cached_property
    def id(self) -> str:
        changed = [
            f"{name}={labels[index]}"
            for (name, labels), index in zip(self.grid.labels.items(), self.choice, strict=True)
            if index
        ]
        brackets = f"[{','.join(changed)}]" if changed else ""
        suffix = "@" + "+".join(variants.in_order(self.variant)) if self.variant else ""
        return f"{self.grid.name}{brackets}{suffix}"

    @property
    def chosen(self) -> dict[str, Any]:
        pairs = zip(self.grid.vary.items(), self.choice, strict=True)
        return {name: values[index] for (name, values), index in pairs}

    @functools.cached_property
    def args(self) -> dict[str, Any]:
        return {name: plain(value) for name, value in self.chosen.items()}

    @property
    def training(self) -> bool:
        return "training" in self.variant

    def ask(self, option: Hook | Any, /, **offered: Any) -> Any:
        """Returns an option's value for this case. If a hook raises, its case file is at fault."""
        if not callable(option):
            return option
        offered |= {"variant": self.variant, "training": self.training}
        try:
            return call_by_name(option, self.args, offered)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            raise UsageError(
                f"{self.grid.origin}: a hook of {self.id} raised {type(error).__name__}: {error}"
                f" (at {frame.filename}:{frame.lineno})"
            ) from error

    @functools.cached_property
    def declared(self) -> dict[str, Any]:
        """The inputs as the case file states them, before the variant changes them."""
        stated = {name: self.ask(spec) for name, spec in self.grid.inputs.items()}
        for name, tree in stated.items():
            if not all(isinstance(leaf, Tensor) for leaf in trees.flatten(tree)):
                raise UsageError(f"{self.grid.origin}: input '{name}' must be a Tensor(...)")
        return stated

    @functools.cached_property
    def declared_tensors(self) -> list[Tensor]:
        return trees.flatten(list(self.declared.values()))

    @functools.cached_property
    def legal(self) -> bool:
        if not variants.is_coherent(self.variant) or self.ask(self.grid.illegal):
            return False
        return all(map(self._changes_something, self.variant))

    @property
    def pickable(self) -> bool:
        return self.legal and not self.ask(self.grid.sampling.slow)

    def _changes_something(self, name: str) -> bool:
        if self.grid.kind is Kind.ROUTINE:
            return False
        if name in variants.HARD:
            is_cut = name != "empty" or self.batched or self.grid.kind is Kind.OP
            return is_cut and hard_variants.applies(
                name, self.grid, self.declared_tensors, self.ask
            )
        # Of the rest, ops have only this variant and `in_layer`, and no model has either.
        if name == "first_int32":
            if self.grid.kind is not Kind.OP or "int32" not in self.grid.vary.get("input", ()):
                return False
            floats = [tensor.dtype == "float32" for tensor in self.declared_tensors]
            return floats[0] and any(floats[1:])
        if self.grid.kind is Kind.OP or name == "in_layer":
            return self.grid.kind is Kind.OP and name == "in_layer"
        if name == "int32":
            return bool(self.ask(self.grid.abilities.only_moves))
        if name == "first_static":
            tensors = self.declared_tensors
            first, dims = set(merge_dims(tensors[:1])), set(merge_dims(tensors))
            return bool(first - {BATCH}) and first != dims
        if name in variants.AXES["dims"]:
            dims = set(merge_dims(self.declared_tensors))
            return bool(dims) if name == "static" else BATCH in dims and len(dims) > 1
        if name in variants.AXES["layout"]:
            return bool(self.ask(self.grid.abilities.spatial))
        if name in variants.AXES["mask"]:
            return self.grid.abilities.masking and any(map(is_sequence, self.declared_tensors))
        if name in variants.SCALES:
            return any(map(is_scalable, self.declared_tensors))
        return self.grid.abilities.training if name == "training" else True

    @functools.cached_property
    def sizes(self) -> list[dict[str, int]]:
        """The sizes to run at. They also name the dimensions that the variant makes static."""
        if self.edit.sizes:
            rows = [dict(row) for row in self.edit.sizes]
            return distinct(row | {n: rows[-1][n] for n in self.edit.static} for row in rows)
        rows = self.ask(self.grid.sampling.only_sizes) or choose_sizes(self.declared_tensors)
        if (self.grid.sampling.deep or self.grid.expects.raises) and self.grid.sampling.sizes:
            rows = []
        elif variants.on_axis(self.variant, "policy"):
            # Half the sizes are enough: precision does not depend on size, and each costs a
            # compilation.
            rows = rows[::2]
        dims = merge_dims(self.declared_tensors)
        rows = [*rows, *map(dict, self.grid.sampling.sizes)]
        for row in rows:
            if row.keys() != dims.keys() or not all(dims[n].allows(s) for n, s in row.items()):
                raise UsageError(f"{self.grid.origin}: sizes {row} do not fit {[*dims.values()]}")
        rows = hard_variants.sizes(self.variant, rows, self.declared_tensors)
        return distinct({n: rows[0][n] if self._is_static(n) else r[n] for n in r} for r in rows)

    @property
    def has_no_rows(self) -> bool:
        """A model's hooks are written for batches that hold something."""
        return "empty" in self.variant and self.grid.kind is Kind.MODEL

    @property
    def is_exact(self) -> bool:
        """An op's hard values are meant as they are: the next float may lie outside its domain."""
        is_hard = self.grid.kind is Kind.OP and variants.on_axis(self.variant, "values")
        return self.grid.numerics.exact or bool(is_hard) or "empty" in self.variant

    @property
    def is_vacuous(self) -> bool:
        """Under these variants zeros, NaN, a constant or nothing at all can be the right answer."""
        is_hard = any(variants.on_axis(self.variant, axis) for axis in ("values", "size"))
        return is_hard or bool(self.ask(self.grid.behaviour.vacuous))

    def must_raise(self, sizes: dict[str, int]) -> bool:
        return bool(self.ask(self.grid.expects.raises, **sizes))

    def _is_static(self, name: str) -> bool:
        if "batch_only" in self.variant and name != BATCH:
            return True
        if "first_static" in self.variant and name != BATCH:
            return name in merge_dims(self.declared_tensors[:1]) or name in self.edit.static
        return not self.variant.isdisjoint(("static", "static_even")) or name in self.edit.static

    def edited(self, edit: Edit) -> "Case":
        grid = self.grid
        # The formula and the like describe the original function, and not the edited one.
        if edit.program:
            grid = replace(grid, expects=Expectations(raises=grid.expects.raises))
        return replace(self, grid=grid, edit=edit)

    @functools.cached_property
    def inputs(self) -> dict[str, Any]:
        """The inputs as Keras gets them, by the name of the function's parameter."""
        dims = merge_dims(self.declared_tensors)

        def adapt(tensor: Tensor) -> Tensor:
            axes: list[int | Dim] = [
                axis
                if isinstance(axis, int)
                else (self.sizes[0][axis.name] if self._is_static(axis.name) else dims[axis.name])
                for axis in tensor.axes
            ]
            if (channels := self.channel_axis(len(axes))) is not None:
                axes.insert(len(axes) + channels, axes[-1])
                axes.pop()
            if "int32" in self.variant:
                return Tensor(*axes, dtype="int32", values=integers(-99, 100))
            if hard := variants.on_axis(self.variant, "values"):
                is_free = self.grid.kind is Kind.OP or is_scalable(tensor)
                if is_free and tensor.dtype == hard_variants.dtype_changed_by(hard):
                    domain = hard_variants.DOMAINS[hard](tensor.values)
                    return Tensor(*axes, dtype=tensor.dtype, values=domain)
            return tensor.with_axes([] if "scalar" in self.variant else axes)

        adapted = {name: trees.map_leaves(adapt, tree) for name, tree in self.declared.items()}
        if "first_int32" in self.variant:
            whole = call_by_name(self.grid.inputs["x"], self.args | {"input": "int32"}, {})
            return {"x": [adapt(whole[0]), *adapted["x"][1:]]}
        return adapted

    @functools.cached_property
    def structure(self) -> Any:
        """The model's one argument: the only input, or a list of them."""
        stated = list(self.inputs.values())
        return stated[0] if len(stated) == 1 else stated

    @functools.cached_property
    def tensors(self) -> list[Tensor]:
        return trees.flatten(self.structure)

    def by_name(self, structure: Any) -> dict[str, Any]:
        """Splits the model's argument into the named inputs, which undoes `structure`."""
        branches = [structure] if len(self.inputs) == 1 else structure
        return dict(zip(self.inputs, branches, strict=True))

    def channel_axis(self, rank: int) -> int | None:
        """Where a tensor of this rank has its channels, if the variant moves them."""
        if not variants.on_axis(self.variant, "layout"):
            return None
        spatial: int = self.ask(self.grid.abilities.spatial)
        image_rank = min(spatial + 2, max(len(tensor.axes) for tensor in self.declared_tensors))
        return -spatial - 1 if rank >= image_rank else None

    def masks(self, tensor: Tensor) -> bool:
        return variants.on_axis(self.variant, "mask") is not None and is_sequence(tensor)

    @property
    def batched(self) -> bool:
        """Whether all inputs share a first axis along which `predict` may cut them."""
        firsts = {tensor.axes[:1] for tensor in self.declared_tensors}
        names = {getattr(axis, "name", axis) for first in firsts for axis in first}
        stateful = self.ask(self.grid.behaviour.repeat) > 1
        return () not in firsts and len(names) == 1 and (names == {BATCH} or stateful)


def is_sequence(tensor: Tensor) -> bool:
    return len(tensor.axes) >= 3 and "float" in tensor.dtype


def first_case(grid: Grid) -> Case:
    return Case(grid, (0,) * len(grid.vary))
