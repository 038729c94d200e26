"""Models that are trained with scientific libraries and exported as plain tables."""
