"""The identifiers that link a report to its images. No DICOM library is needed to hold them."""

import uuid
from dataclasses import dataclass

_NAMESPACE = uuid.UUID("5d0c6f0e-8f5b-4f43-9a57-0b6de1a7c3d2")


@dataclass(frozen=True)
class Uids:
    study: str
    series: str
    instance: str
    sop_class: str


def derived_uuid(*parts: object) -> uuid.UUID:
    """The same for the same parts, so that exporting a report again makes no second document."""
    return uuid.uuid5(_NAMESPACE, repr([str(part) for part in parts]))


def derived_uid(*parts: object) -> str:
    """PS3.5 B.2."""
    return f"2.25.{derived_uuid(*parts).int}"
