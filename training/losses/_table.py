"""Every public loss: its formula, its inputs and its arguments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from conformance import Lazy, Tensor

from . import _formulas as formulas
from ._inputs import AXES, CLASSES, tensor


@dataclass(frozen=True)
class Loss:
    cls: str
    function: str
    formula: Callable[..., Any]
    truths: str  # The names of domains. The first is the usual one.
    guesses: str
    vary: Mapping[str, list[Any]] = field(default_factory=dict)  # The documented default is first.
    ranks: Sequence[int] = (2, 3)
    axes: tuple[tuple[Any, ...], tuple[Any, ...]] | None = None  # Where the rank does not say.

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: values[0] for name, values in self.vary.items()}

    @property
    def changed(self) -> dict[str, Any]:
        """Another value for every argument, but the classes stay last."""
        return {n: values[-1] for n, values in self.vary.items() if (n, values[-1]) != ("axis", 1)}

    def y_true(self, rank: int, args: Mapping[str, Any]) -> Tensor:
        domain = args.get("truth", self.truths.split()[0])
        axes = self.axes[0] if self.axes else AXES[rank]
        return tensor(domain, axes, args.get("axis"), args.get("ignore_class"))

    def y_pred(self, rank: int, args: Mapping[str, Any]) -> Tensor:
        usual = "logits" if args.get("from_logits") else self.guesses.split()[0]
        axes = self.axes[1] if self.axes else AXES[rank]
        return tensor(args.get("guess", usual), axes, args.get("axis"))

    def values(self, y_true: Any, y_pred: Any, args: Mapping[str, Any]) -> Any:
        own = {name: args.get(name, default) for name, default in self.defaults.items()}
        return self.formula(y_true, y_pred, **own)


_Arguments = dict[str, list[Any]]
_ANY_RANK = (2, 3, 1)
_AXIS: _Arguments = {"axis": [-1, 1]}
_LOGITS: _Arguments = {"from_logits": [False, True], **_AXIS}
_SMOOTHING: _Arguments = {"label_smoothing": [0.0, 0.3]}
_IGNORE: _Arguments = {"ignore_class": [None, 0, -1, 255]}
_GAMMA: _Arguments = {"gamma": [2.0, 0.0, 1.5]}
_FOCAL: _Arguments = {"alpha": [0.25, 0.7, [0.2, 0.9, 0.5, 1.4]], **_GAMMA}
_BALANCING: _Arguments = {"apply_class_balancing": [False, True], "alpha": [0.25, 0.7]}
_REGIONS: _Arguments = {"axis": [None, -1, (1, 2)]}
_BINARY = "chances some_0_or_1 logits large_logits sigmoid softmax"
_CLASSES = "distribution some_certain chances logits large_logits softmax sigmoid"

# fmt: off
_ROWS = [
    Loss("MeanSquaredError", "mean_squared_error", lambda y, p: np.mean((y - p) ** 2, -1),
         "signed counts", "signed", ranks=_ANY_RANK),
    Loss("MeanAbsoluteError", "mean_absolute_error", lambda y, p: np.abs(y - p).mean(-1),
         "signed counts", "signed", ranks=_ANY_RANK),
    Loss("MeanAbsolutePercentageError", "mean_absolute_percentage_error",
         formulas.absolute_percentage_error, "far_from_zero some_zero counts", "signed",
         ranks=_ANY_RANK),
    Loss("MeanSquaredLogarithmicError", "mean_squared_logarithmic_error",
         formulas.squared_logarithmic_error, "positive counts out_of_range",
         "positive others_zero"),
    Loss("Huber", "huber", formulas.huber, "signed counts", "signed", {"delta": [1.0, 2.5, 0.4]},
         _ANY_RANK),
    Loss("LogCosh", "log_cosh", formulas.log_cosh, "far_from_zero counts", "signed wide"),
    Loss("CosineSimilarity", "cosine_similarity", formulas.cosine, "signed some_zero one_hot",
         "signed others_zero", _AXIS),
    Loss("Hinge", "hinge", lambda y, p: formulas.shortfall(y, p).mean(-1), "signs bits", "signed"),
    Loss("SquaredHinge", "squared_hinge", lambda y, p: np.mean(formulas.shortfall(y, p) ** 2, -1),
         "signs bits", "signed"),
    Loss("CategoricalHinge", "categorical_hinge", formulas.categorical_hinge,
         "one_hot one_hot_signs", "signed", ranks=(3,)),
    Loss("KLDivergence", "kl_divergence", formulas.kl_divergence,
         "distribution one_hot out_of_range", "distribution some_certain out_of_range"),
    Loss("Poisson", "poisson", formulas.poisson, "counts positive", "positive some_zero"),
    Loss("BinaryCrossentropy", "binary_crossentropy", formulas.binary, "bits chances", _BINARY,
         _LOGITS | _SMOOTHING),
    Loss("BinaryFocalCrossentropy", "binary_focal_crossentropy", formulas.binary, "bits chances",
         _BINARY, _BALANCING | _GAMMA | _LOGITS | _SMOOTHING),
    Loss("CategoricalCrossentropy", "categorical_crossentropy", formulas.categorical,
         "one_hot distribution", _CLASSES, _LOGITS | _SMOOTHING),
    Loss("CategoricalFocalCrossentropy", "categorical_focal_crossentropy", formulas.categorical,
         "one_hot distribution", _CLASSES, _FOCAL | _LOGITS | _SMOOTHING),
    Loss("SparseCategoricalCrossentropy", "sparse_categorical_crossentropy", formulas.sparse,
         "ids id_column", _CLASSES, _LOGITS | _IGNORE | _SMOOTHING),
    Loss("SparseCategoricalFocalCrossentropy", "sparse_categorical_focal_crossentropy",
         formulas.sparse, "ids id_column", _CLASSES, _FOCAL | _LOGITS | _IGNORE),
    Loss("CategoricalGeneralizedCrossEntropy", "categorical_generalized_cross_entropy",
         formulas.generalized, "ids id_column", "distribution some_certain softmax",
         {"q": [0.5, 0.8]}, (2,)),
    Loss("Dice", "dice", formulas.tversky, "some_empty chances", "chances some_blank some_0_or_1",
         _REGIONS, (3,)),
    Loss("Tversky", "tversky", formulas.tversky, "some_empty chances",
         "chances some_blank some_0_or_1", {"alpha": [0.5, 0.9], "beta": [0.5, 0.2], **_REGIONS},
         (3,)),
    # Of seven rows, three pairs share a class and one row is alone.
    Loss("Circle", "circle", formulas.circle, "ids id_column", "unit_vectors",
         {"gamma": [80.0, 3.0], "margin": [0.4, 0.25], "remove_diagonal": [True, False]}, (2,),
         ((7, CLASSES), (7, CLASSES))),
    # Five frames can spell any three labels.
    Loss("CTC", "ctc", formulas.ctc, "texts", "logits", {}, (3,), ((3, 3), (3, 5, CLASSES))),
]
# fmt: on
LOSSES = {row.cls: row for row in _ROWS}


def with_changed_arguments(*classes: str) -> list[Lazy]:
    """An argument that chooses a class. The function gets its name and its arguments."""

    def lazy(cls: str) -> Lazy:
        return Lazy(cls, lambda: (cls, LOSSES[cls].changed))

    return list(map(lazy, classes or LOSSES))
