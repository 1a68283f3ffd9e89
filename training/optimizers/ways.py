"""Every optimizer takes the same steps however it is driven, and after it has been saved."""

from conformance.cases.grid import Table
from conformance.layers._routines import functions

from ._optimizers import optimizers, training
from ._ways import after_a_trial, as_pairs, fitted, handed_over, resumed, stateless

CASES = Table(
    [
        training(
            "ways",
            {
                "optimizer": optimizers(),
                "through": functions(
                    as_pairs, stateless, after_a_trial, handed_over, fitted, resumed
                ),
            },
        ),
    ]
)
