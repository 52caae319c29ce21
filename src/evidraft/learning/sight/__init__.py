"""Teaching a model to see: tuning an image network, each keyword's attention, and which lenses pay."""
