"""Text as DICOM's value representations allow it (PS3.5 6.2)."""

import re
from contextlib import suppress

from pydicom import config
from pydicom.datadict import dictionary_VR
from pydicom.multival import MultiValue
from pydicom.valuerep import DA, TM, validate_value

from evidraft.errors import ReportError

MANUFACTURER = "evidraft"
UTF8 = "ISO_IR 192"
UNKNOWN = "Not recorded"  # a verified report must name a person and an organization
LONGEST_NAME = 64


def text_value(text: str) -> str:
    """No control character is allowed but the line break, which is CR LF."""
    return "\r\n".join(re.sub(r"[\x00-\x1f\x7f]", " ", line) for line in text.splitlines())


def one_value(text: str) -> str:
    """A backslash would make it two."""
    return re.sub(r"[\\\x00-\x1f\x7f]", " ", text)


def cut(text: str) -> str:
    """Validators count a value's bytes."""
    return one_value(text).encode()[:LONGEST_NAME].decode(errors="ignore")


def short(name: str, what: str) -> str:
    if len(name) > LONGEST_NAME:
        raise ReportError(f"{what} is longer than the {LONGEST_NAME} characters that DICOM allows")
    return one_value(name)


def valid(keyword: str, given: object) -> str:
    """Real headers break the standard's rules, and a report may not: a value that is missing or invalid is empty."""
    kind, value = dictionary_VR(keyword), "" if isinstance(given, MultiValue) else str(given or "")
    if kind in ("DA", "TM"):
        value = re.sub("[.:]" if kind == "DA" else ":", "", value)  # the old forms
    with suppress(ValueError):
        validate_value(kind, value, config.RAISE)
        {"DA": DA, "TM": TM}.get(kind, str)(value)
        return value
    return ""
