"""`explore`: models that nobody wrote, made of the catalogue's own cases."""
