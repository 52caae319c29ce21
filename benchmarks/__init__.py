"""Times evidraft as users call it, beside the usual way to do the same work. Run `python -m benchmarks`."""
