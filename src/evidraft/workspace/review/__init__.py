"""The review desk and the worklist."""
