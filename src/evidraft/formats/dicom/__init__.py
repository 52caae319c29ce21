"""DICOM studies in, from folders and servers, and structured reports out."""
