"""What the vocabulary layers share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conformance import case, values

from ._encoding import MODES, encode, has_policy, pools_batch, tensor
from ._hashes import bucket


def learn(documents: Sequence[Sequence[Any]], room: int | None) -> tuple[list[Any], list[float]]:
    """The commonest tokens, ties from high to low, and their inverse document frequencies."""
    counts = Counter(token for document in documents for token in document)
    tokens = sorted(counts, key=lambda token: (counts[token], token), reverse=True)[:room]
    found = [sum(token in document for document in documents) for token in tokens]
    return tokens, [np.log(1 + len(documents) / (1 + count)) for count in found]


def weigh(counts: np.ndarray, idf: Sequence[float], unknown: int) -> np.ndarray:
    """Unknown tokens get the mean weight."""
    weights = [*[float(np.mean(idf))] * unknown, *idf]
    return counts * np.pad(weights, (0, counts.shape[-1] - len(weights)))


@dataclass(frozen=True)
class Language:
    dtype: str
    vocabulary: list[Any]
    unknown: list[Any]
    mask_token: Any
    oov_tokens: list[Any]

    @property
    def documents(self) -> list[list[Any]]:
        a, b, c, d = self.vocabulary
        return [[c, c, a], [c, b, d], [a, d, c]]

    def build(self, layer_class: Any, adapted: bool, form: str, **args: Any) -> Any:
        if adapted:
            layer = layer_class(**args)
            layer.adapt(np.array(self.documents))
            return layer
        idf = IDF if args["output_mode"] == "tf_idf" else None
        return layer_class(vocabulary=self.vocabulary, idf_weights=idf, **args)


IDF = [0.25, 0.75, 0.6, 1.4]
CAP, ROOMY = 5, 9


def lookup(language: Language, more: dict[str, list[Any]]) -> Any:
    def x(form: str, invert: bool) -> Any:
        if invert:
            return tensor(form, "int64", values.integers(0, 8))
        tokens = [*language.vocabulary, *language.unknown, language.mask_token]
        return tensor(form, language.dtype, values.one_of(tokens))

    def formula(x: np.ndarray, output_mode: str, num_oov_indices: int, **args: Any) -> np.ndarray:
        mask, limit = args["mask_token"], args["max_tokens"]
        masks = int(mask is not None and output_mode == "int")
        first = masks + num_oov_indices
        tokens, idf = language.vocabulary, IDF
        if args["adapted"]:
            tokens, idf = learn(language.documents, limit and limit - first)
        if args["invert"]:
            table = dict(enumerate([mask] * masks)) | dict(enumerate(tokens, first))
            return np.array([table.get(i, args["oov_token"]) for i in x.flat]).reshape(x.shape)

        def index(token: Any) -> int:
            if token == mask:
                return masks - 1
            if token in tokens:
                return first + tokens.index(token)
            if args.get("oov_method") == "floormod":
                return int(masks + token % num_oov_indices)
            return masks + bucket(token, num_oov_indices, args["salt"])

        depth = limit if args["pad_to_max_tokens"] else first + len(tokens)
        result = encode(np.vectorize(index)(x), output_mode, depth)
        return weigh(result, idf, first) if output_mode == "tf_idf" else result

    def illegal(variant: frozenset[str], output_mode: str, form: str, **args: Any) -> bool:
        pooled, limit = output_mode not in ("int", "one_hot"), args["max_tokens"]
        unhashed = args["num_oov_indices"] == 1 or args.get("oov_method") == "floormod"
        return any(
            [
                has_policy(variant),
                args["invert"] and output_mode != "int",
                args["oov_token"] != language.oov_tokens[0] and not args["invert"],
                args["pad_to_max_tokens"] and not (pooled and limit),
                limit == CAP and not args["adapted"],
                args["salt"] is not None and unhashed,
                pools_batch(form, output_mode),
            ]
        )

    vary: dict[str, list[Any]] = {
        "output_mode": [*MODES, "tf_idf"],
        "form": ["rows", "column"],
        "adapted": [False, True],
        "max_tokens": [None, CAP, ROOMY],
        "pad_to_max_tokens": [False, True],
        "num_oov_indices": [1, 3],
        "mask_token": [None, language.mask_token],
        "invert": [False, True],
        "oov_token": language.oov_tokens,
        "salt": [None, (133, 137)],
    }
    return case(x=x, vary=vary | more, formula=formula, illegal=illegal, differentiable=False)
