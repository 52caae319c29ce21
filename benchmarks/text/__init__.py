"""The sections that need reports and no images."""
