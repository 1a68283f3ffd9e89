"""The cases of `keras.ops` and `keras.random`. Each op has a row in one of the tables here."""
