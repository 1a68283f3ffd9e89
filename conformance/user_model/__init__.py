"""`check`: a user's own model, put through the engine as a case."""
