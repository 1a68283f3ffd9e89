"""Turns observations into verdicts, and matches them with the ledger. No framework is imported."""
