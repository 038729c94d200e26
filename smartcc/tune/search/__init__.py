"""Searching for a better plan than the first, on a run that can be repeated and timed."""
