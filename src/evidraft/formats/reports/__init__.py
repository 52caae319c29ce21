"""Reports in the forms that other tools read."""

from enum import StrEnum


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    DICOM_SR = "dicom-sr"
    FHIR = "fhir"


class Submission(StrEnum):
    """ImageCLEFmedical's two tasks, in the current form and in that of 2023."""

    CAPTIONS = "captions"
    CONCEPTS = "concepts"
    CAPTIONS_2023 = "captions-2023"
    CONCEPTS_2023 = "concepts-2023"
