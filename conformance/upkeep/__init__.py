"""All that writes or proves the baseline: the ledger, the record and the map."""
