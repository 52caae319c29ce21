"""Training a model version, and measuring one."""
