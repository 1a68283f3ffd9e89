"""`run --changed`: a verdict on a change to Keras, from cells and from neighbours."""
