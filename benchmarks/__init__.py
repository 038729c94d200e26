"""The benchmarks of docs/results.md. ``python -m benchmarks --help`` lists them."""
