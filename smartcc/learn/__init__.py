"""Learning from measurements: prediction, the models behind it, and the search algorithms."""
