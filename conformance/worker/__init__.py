"""What runs beside Keras: building a model, seeding it, exporting it and calling it.

This file must import nothing, since a process in which Keras is absent uses this package too.
"""
