"""The gradients of ops at their kinks and jumps, and within constraints on their inputs."""

FAMILY = "gradients"
