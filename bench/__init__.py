"""The benchmarks behind docs/measurements.md. `python -m bench` runs them."""
