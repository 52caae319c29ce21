"""MIMIC-CXR-JPG, with the reports of MIMIC-CXR where they have been unpacked into it."""

import re
from collections import defaultdict
from pathlib import Path

from evidraft.cases import Case
from evidraft.formats.datasets.layout import main_file, read_table
from evidraft.formats.intake import Intake
from evidraft.formats.rows import Row, read_text
from evidraft.formats.tables import split_named
from evidraft.reading.sections import joined

LABELS = (
    *("Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Enlarged Cardiomediastinum", "Fracture", "Lung Lesion"),
    *(
        "Lung Opacity",
        "No Finding",
        "Pleural Effusion",
        "Pleural Other",
        "Pneumonia",
        "Pneumothorax",
        "Support Devices",
    ),
)
_HEADING = re.compile(r"^[ \t]*([A-Z][A-Z ()/,-]+):", re.MULTILINE)


def read(path: Path) -> Intake | None:
    listing = main_file(path, "mimic-cxr-*-split.csv", "mimic-cxr-*-split.csv.gz")
    if listing is None:
        return None
    home, studies = listing.parent.resolve(), defaultdict(list)
    for row in read_table(listing, "dicom_id", "study_id", "subject_id", "split"):
        studies[row.cells["subject_id"], row.cells["study_id"]].append(row)
    chexpert = main_file(home, "mimic-cxr-*-chexpert.csv", "mimic-cxr-*-chexpert.csv.gz")
    labelled = read_table(chexpert, "study_id", *LABELS) if chexpert else ()
    labels, found = {row.cells["study_id"]: _keywords(row) for row in labelled}, Intake()
    for (subject, study), rows in studies.items():
        folder, where = (
            Path("files", f"p{subject[:2]}", f"p{subject}", f"s{study}"),
            f"{listing}, line {rows[0].number}",
        )
        views = tuple(home / folder / f"{row.cells['dicom_id']}.jpg" for row in rows)
        reports = (root / folder.with_suffix(".txt") for root in (home, home / "mimic-cxr-reports"))
        caption = next((_caption(read_text(report)) for report in reports if report.exists()), None)
        split = split_named(rows[0].cells["split"], where)
        found.cases.append(
            Case(f"s{study}", f"p{subject}", views, labels.get(study), caption, split=split, origin=where)
        )
    return found


def _keywords(row: Row) -> tuple[str, ...]:
    """An uncertain label, -1, counts: the report raises that finding, as "possible" does."""
    return tuple(label.lower() for label in LABELS if float(row.cells[label] or 0))


def _caption(report: str) -> str | None:
    """The findings and the impression. The rest is history, which no image shows."""
    _, *parts = _HEADING.split(report)
    sections = list(zip(parts[::2], parts[1::2], strict=True))
    findings = (text for heading, text in sections if "FINDING" in heading)
    impression = (text for heading, text in sections if re.search("^(?!.*FINDING).*(IMPRESSION|CONCLUSION)", heading))
    return (
        joined({"findings": " ".join(" ".join(findings).split()), "impression": " ".join(" ".join(impression).split())})
        or None
    )
