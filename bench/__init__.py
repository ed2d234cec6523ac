"""The benchmark: `make bench` measures, and `make bench-docs` publishes."""
