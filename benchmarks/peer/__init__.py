"""OpenTuner, as a contender."""
