"""The evidential caption decoder, its searches, and DMMCS."""
