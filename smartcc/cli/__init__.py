"""The verbs. Each module has a ``run`` that takes the parsed arguments."""
