"""`explore`: looks for faults in random models, which it makes by joining cases."""
