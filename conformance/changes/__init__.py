"""`run --changed`: from a change to Keras to the cells that can tell, and to a verdict."""
