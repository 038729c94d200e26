"""Tests, benchmarks, recordings and workloads, behind the one interface of run.py."""
