"""Tuning a whole project with no workload, from its tests, benchmarks and recordings."""
