"""Turns observations into verdicts. No framework is imported."""
