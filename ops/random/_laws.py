"""The documented distribution of each random function."""

from typing import Any

import numpy as np
import scipy.stats

from conformance.layers._draws import fits, given

# Enough draws for the tests of `_draws.py`. JAX compiles for each shape, so the grids share it.
# It is slow to compile a higher rank, which the initializers' cases draw.
MANY = (320, 384)
FEW = (8, 16)
# What each function that takes a shape needs besides.
REQUIRED: dict[str, dict[str, Any]] = {
    "normal": {},
    "truncated_normal": {},
    "uniform": {},
    "randint": {"minval": -3, "maxval": 40},
    "gamma": {"alpha": 2.5},
    "beta": {"alpha": 2.5, "beta": 1.5},
    "binomial": {"counts": 12, "probabilities": 0.3},
}


def law(function: str, args: dict[str, Any]) -> Any:
    args = {"mean": 0, "stddev": 1, "minval": 0, "maxval": 1} | given(args)
    match function.removeprefix("random."):
        case "normal":
            return scipy.stats.norm(args["mean"], args["stddev"])
        case "truncated_normal":
            return scipy.stats.truncnorm(-2, 2, args["mean"], args["stddev"])
        case "uniform":
            return scipy.stats.uniform(args["minval"], args["maxval"] - args["minval"])
        case "randint":
            return scipy.stats.randint(args["minval"], args["maxval"])
        case "gamma":
            return scipy.stats.gamma(args["alpha"])
        case "beta":
            return scipy.stats.beta(args["alpha"], args["beta"])
    return scipy.stats.binom(args["counts"], args["probabilities"])


def follows_its_distribution(output: Any, function: str, dtype: Any = None, **args: Any) -> bool:
    found, is_whole = output["quantiles"], function.endswith(("randint", "binomial"))
    if is_whole and not np.array_equal(found, np.round(found)):
        return False
    return fits(output, law(function, args), dtype)
