"""From a strategy's name to a search that is set up from the KD."""
