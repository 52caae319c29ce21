"""The DMMCS poster's comparison of searches, on captioners that are trained from a case table."""
