"""Which of a study's objects show the patient, and which merely travel with those that do."""

import re
from enum import StrEnum

from pydicom import Dataset, uid

from evidraft.images.dicom import code, codes, text

# PS3.16 CID 7010: rejected for quality, for patient safety, for a wrong worklist entry, or as expired.
_REJECTIONS = {"113001", "113037", "113038", "113039"}
_DOSE = re.compile(
    r"\b(dose ?(report|info(rmation)?|record|summary|sheet|screen|page)|(patient|exam) ?(protocol|summary)"
    r"|dosisbericht|patientenprotokoll|rapport de dose|informe de dosis)\b"
    r"|^(radiation |ct |total )?dos(e|is)$"
)
_PAPER = re.compile(r"\b(forms?|documents?|paperwork|requisition|request|referral|consent|worksheet|report)\b")
_LOCALIZER = re.compile(
    r"(\b|aa\w*)(scouts?|locali[sz]ers?|topogramm?|surview|scano(gram)?|locator|loc|pilot)\b|^(mobi ?view )?survey\b"
)
_AFTER = re.compile(r"\b(post|after|no|without) \w+")  # "T2 post scout" is no scout
_ACQUIRED_AS_VOLUMES = ("CT", "MR", "PT")


class Purpose(StrEnum):
    """The values name them to the user."""

    VIEW = "view"
    DOSE = "dose screen"
    FORM = "scanned form"
    REJECTED = "rejected image"
    LOCALIZER = "localizer"
    MAP = "mask or dose map"
    CAPTURE = "screen capture"
    RAW = "FOR PROCESSING image"


def purpose_of(dataset: Dataset) -> Purpose:
    modality, kinds = code(dataset, "Modality"), codes(dataset, "ImageType")
    storage = uid.UID(text(dataset, "SOPClassUID")).name
    is_captured = "Secondary Capture" in storage or "SCREEN SAVE" in kinds
    description = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text(dataset, "SeriesDescription"))  # as in "3PlaneLoc"
    words = " ".join(re.findall(r"[^\W\d_]+", description.lower()))
    if modality in ("SEG", "RTDOSE"):
        return Purpose.MAP
    if _DOSE.search(words) or not {"DOSE_INFO", "DOSE_REPORT", "CT_SOM5 PROT"}.isdisjoint(kinds):
        return Purpose.DOSE
    has_position = "ImagePositionPatient" in dataset or "PerFrameFunctionalGroupsSequence" in dataset
    is_placed = has_position and "SCREEN SAVE" not in kinds  # a screen may carry the position of a slice
    if modality == "DOC" or code(dataset, "ConversionType") == "SD":
        return Purpose.FORM
    if is_captured and _PAPER.search(words):
        return Purpose.FORM
    if is_captured and not is_placed and re.search(r"(?<!low )\bdoses?\b", words):
        return Purpose.DOSE
    if "LOCALIZER" in kinds or (modality in _ACQUIRED_AS_VOLUMES and _LOCALIZER.search(_AFTER.sub("", words))):
        return Purpose.LOCALIZER
    if "For Processing" in storage or code(dataset, "PresentationIntentType") == "FOR PROCESSING":
        return Purpose.RAW
    # Ultrasound and radiography store real images as captures too, but under their own modality, or as film.
    is_foreign = modality in (*_ACQUIRED_AS_VOLUMES, "OT", "SC", "") and code(dataset, "ConversionType") != "DF"
    return Purpose.CAPTURE if is_captured and is_foreign and not is_placed else Purpose.VIEW


def rejected_by(dataset: Dataset) -> frozenset[str]:
    """The SOP Instance UIDs that a rejection note withdraws. Any other object withdraws none."""
    titles = {text(title, "CodeValue") for title in dataset.get("ConceptNameCodeSequence") or ()}
    if dataset.get("SOPClassUID") != uid.KeyObjectSelectionDocumentStorage or titles.isdisjoint(_REJECTIONS):
        return frozenset()
    lists = [*dataset.get("ContentSequence", ()), *dataset.get("CurrentRequestedProcedureEvidenceSequence", ())]
    elements = (element for entry in lists for element in entry.iterall())
    return frozenset(str(own.value) for own in elements if own.keyword == "ReferencedSOPInstanceUID" and own.value)
