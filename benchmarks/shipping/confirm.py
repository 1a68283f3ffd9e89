"""Says whether an exported file is right, with Keras, the stock runtime and its record alone.

`python confirm.py MODELS NAME WEIGHTS FORMAT [FILE]` prints, as JSON, the fault of the file and of
a plain `model.export`, or null where there is none. Nothing here imports this project.
"""

import contextlib
import importlib
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import keras
import numpy as np
from runtimes import RUNTIMES, SUFFIXES  # type: ignore[import-not-found]

_TOLERANCE = 2e-4  # Of an output's largest value. Real mistakes start above it.


def entry(models: str, name: str) -> Any:
    sys.path.append(str(Path(models).parent))
    return importlib.import_module(Path(models).stem).MODELS[name]


def built(models: str, name: str, weights: str) -> Any:
    """Each backend draws other weights, so all get those of the first call."""
    keras.utils.set_random_seed(0)
    model = entry(models, name)[0]()
    if not Path(weights).exists():
        np.savez(weights, *model.get_weights())
    model.set_weights(list(np.load(weights).values()))
    return model


def input_names(model: Any, x: Any) -> list[str]:
    if hasattr(model, "inputs"):
        return [each.name for each in model.inputs]
    flat = keras.tree.flatten(x)
    return sorted(x) if isinstance(x, dict) else [f"input_{n}" for n in range(len(flat))]


def _ids(texts: np.ndarray, lookup: dict[str, Any]) -> np.ndarray:
    rows = []
    for text in map(str, texts.flat):
        text = "".join(c.lower() if lookup["lower"] and c.isascii() else c for c in text)
        text = "".join(c for c in text if c not in lookup["strip"])
        words = {"whitespace": text.split(), "character": list(text), None: [text]}[lookup["split"]]
        grams = [words[at : at + n] for n in lookup["ngrams"] for at in range(len(words) - n + 1)]
        rows.append([lookup["vocabulary"].get(" ".join(g), lookup["unknown"]) for g in grams])
    length = lookup["length"] or max(map(len, rows))
    ids = np.array([(row + [lookup["padding"]] * length)[:length] for row in rows], "int32")
    return ids if lookup["split"] else ids.reshape(texts.shape)


@contextlib.contextmanager
def _noting_noise(kinds: dict[str, str]) -> Iterator[list[np.ndarray]]:
    """Keras draws as ever. Each draw is noted, without its mean and its scale."""
    drawn: list[np.ndarray] = []
    random = keras.src.backend.random
    originals = {name: getattr(random, name) for name in ("normal", "uniform")}

    def draw(kind: str, shape: Any) -> Any:
        drawn.append(keras.ops.convert_to_numpy(values := originals[kind](tuple(shape))))
        return values

    patches: dict[str, Any] = {
        "normal": lambda shape, mean, stddev, **_: mean + stddev * draw("normal", shape),
        "uniform": lambda shape, minval, maxval, **_: (
            minval + (maxval - minval) * draw("uniform", shape)
        ),
    }
    if "uniform" in kinds.values():
        patches["dropout"] = lambda x, rate, **_: (
            x / (1 - rate) * keras.ops.cast(draw("uniform", x.shape) >= rate, x.dtype)
        )
    with mock.patch.multiple(random, **patches) if kinds else contextlib.nullcontext():
        yield drawn


def _fault(model: Any, samples: list[Any], format: str, file: str, record: Any) -> str | None:
    run, noise = RUNTIMES[format](file), record.get("noise", {})
    states = {
        each["input"]: np.zeros(record["inputs"][each["input"]], "float32")
        + np.float32(each["start"])
        for each in record.get("states", ())
    }
    for x in samples:
        is_tensorflow = keras.backend.backend() == "tensorflow"  # It takes text only as a tensor.
        given = keras.tree.map_structure(keras.ops.convert_to_tensor, x) if is_tensorflow else x
        with _noting_noise(noise) as drawn:
            expected = keras.tree.flatten(model(given, training=False))
        feeds = dict(zip(input_names(model, x), keras.tree.flatten(x), strict=True))
        feeds |= {n: _ids(feeds[n], lookup) for n, lookup in record.get("lookups", {}).items()}
        feeds |= states | dict(zip(noise, drawn, strict=True))
        outputs = run(feeds, feeds if "outputs" in record else x)
        states = {each["input"]: outputs[each["output"]] for each in record.get("states", ())}
        actual = [outputs[name] for name in record.get("outputs", outputs)]
        for got, want in zip(actual, map(keras.ops.convert_to_numpy, expected), strict=True):
            if got.shape != want.shape:
                return f"the shape is {got.shape} for {want.shape}"
            error = np.abs(got - want.astype(float)).max() / (np.abs(want).max() or 1)
            if not error < _TOLERANCE:
                return f"off by {error:.2g} of the scale"
    return None


def _or_error(action: Callable[[], str | None]) -> str | None:
    try:
        return action()
    except Exception as error:  # noqa: BLE001
        return f"{type(error).__name__}: {' '.join(str(error).split())[:150]}"


def faults(models: str, name: str, weights: str, format: str, *files: str) -> dict[str, Any]:
    samples = entry(models, name)[1](np.random.default_rng(1))

    def plain() -> str | None:
        with tempfile.TemporaryDirectory() as folder:
            model, file = built(models, name, weights), f"{folder}/plain{SUFFIXES[format]}"
            _or_error(lambda: model(samples[0]) and None)  # Keras exports only what was called.
            model.export(file, format=format.replace("pt2", "torch"), verbose=False)
            return _fault(built(models, name, weights), samples, format, file, {})

    def ours() -> str | None:
        (file,) = files
        beside = Path(f"{file}.json")  # `check` writes none.
        record = json.loads(beside.read_text()) if beside.exists() else {}
        return _fault(built(models, name, weights), samples, format, file, record)

    return {"fault": _or_error(ours) if files else None, "plain fault": _or_error(plain)}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        found = faults(*sys.argv[1:])
    print(f"\n{json.dumps(found)}")
