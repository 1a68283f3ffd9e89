"""What a change to Keras touches, and which cases can reach that."""
