"""The cases of `fit`, and of the losses, metrics, optimizers and the like that it uses."""
