"""Text to tokens, and those to indices or counts."""

import string
from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case, values

from ._encoding import encode, has_policy, tensor
from ._lookup import learn, weigh

TEXTS = ["The cat, the hat!", "a cat  sat", "the cat sat on a Hat.", "café cat", "hat"]
CORPUS = [TEXTS[0], TEXTS[1], TEXTS[3], TEXTS[4]]
VOCABULARY = ["cat", "the", "hat", "The", "hat!", "the cat", "a", "t", "a t", "é", TEXTS[1]]
IDF = [0.25 + 0.125 * index for index in range(len(VOCABULARY))]
LIMIT = 14


def _tokens(text: str, standardize: Any, split: Any, ngrams: Any, **_: Any) -> list[str]:
    if "lower" in (standardize or ""):
        text = text.lower()
    if "strip" in (standardize or ""):
        text = "".join(letter for letter in text if letter not in string.punctuation)
    parts = {"whitespace": text.split(), "character": list(text), None: [text]}[split]
    widths = range(1, ngrams + 1) if isinstance(ngrams, int) else ngrams or (1,)
    return [" ".join(parts[i : i + n]) for n in widths for i in range(len(parts) - n + 1)]


def _formula(x: np.ndarray, output_mode: str, adapted: bool, **args: Any) -> np.ndarray:
    first, limit = 2 if output_mode == "int" else 1, args["max_tokens"]
    known, idf = VOCABULARY, IDF
    if adapted:
        known, idf = learn([_tokens(text, **args) for text in CORPUS], limit and limit - first)
    table = {token: index for index, token in enumerate(known, first)}
    rows = [[table.get(token, first - 1) for token in _tokens(text, **args)] for text in x.flat]
    length = args["output_sequence_length"] or max(map(len, rows))
    indices = np.array([(row + [first - 2] * length)[:length] for row in rows], dtype=int)
    depth = limit if args["pad_to_max_tokens"] else first + len(known)
    result = encode(indices, output_mode, depth)
    return weigh(result, idf, first) if output_mode == "tf_idf" else result


def _illegal(variant: frozenset[str], output_mode: str, split: Any, form: str, **args: Any) -> bool:
    return any(
        [
            has_policy(variant),
            output_mode != "int" and args["output_sequence_length"],
            args["pad_to_max_tokens"] and (output_mode == "int" or not args["max_tokens"]),
            # Unsplit, a text is one token: it has no n-grams, and a sample is a row of texts.
            split is None and (args["ngrams"] or form == "flat"),
        ]
    )


@case(
    x=lambda form: tensor(form, "string", values.one_of(TEXTS)),
    vary={
        "output_mode": ["int", "multi_hot", "count", "tf_idf"],
        "form": ["column", "flat"],
        "standardize": ["lower_and_strip_punctuation", "lower", "strip_punctuation", None],
        "split": ["whitespace", "character", None],
        "ngrams": [None, 2, (1, 3)],
        "output_sequence_length": [None, 4],
        "adapted": [False, True],
        "max_tokens": [None, LIMIT],
        "pad_to_max_tokens": [False, True],
    },
    formula=_formula,
    illegal=_illegal,
    # Each row is padded to the longest.
    mixes_rows=lambda output_mode: output_mode == "int",
)
def text_vectorization(x: KerasTensor, form: str, adapted: bool, **args: Any) -> KerasTensor:
    if adapted:
        layer = layers.TextVectorization(**args)
        layer.adapt(CORPUS)
        return layer(x)
    idf = IDF if args["output_mode"] == "tf_idf" else None
    return layers.TextVectorization(vocabulary=VOCABULARY, idf_weights=idf, **args)(x)
