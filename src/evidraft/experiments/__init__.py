"""The study of Zheng and Yu (section 5), with a simulated reviewer, on the product's own training and updates."""
