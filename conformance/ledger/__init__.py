"""Reads the ledger's entries and the record, and matches a result to them."""
