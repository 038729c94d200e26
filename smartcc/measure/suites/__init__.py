"""A project's own tests and benchmarks: finding them, running them and reading their verdicts."""
