"""MIMIC-CXR-JPG, with the reports of MIMIC-CXR where they have been unpacked into it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from evidraft.cases import Case
from evidraft.formats.datasets.layout import main_file, read_table
from evidraft.formats.intake import Intake
from evidraft.formats.rows import Row, read_text
from evidraft.formats.tables import split_named
from evidraft.formats.tables.labels import holding
from evidraft.reading.sections import ASSERTING, Section, joined, prose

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
_HEADING = re.compile(
    r"^[ \t]*([A-Z](?:[A-Z\d ()/,.&_-]|:(?=\d))+"
    r"|Findings?|Impression|Conclusion|History|Indication|Comparisons?):(?!\d)",
    re.MULTILINE,
)
_STUDY = r"\b(CHEST|VIEWS?|RADIOGRAPHS?|PORTABLE)\b(?! WALL| TUBE)"
# By the words of a heading. The indication stands for all that precedes the findings, and the recommendation for all
# that follows the impression.
_SECTIONS = {
    Section.RECOMMENDATION: "RECOMMEND|NOTIFICATION|WET READ|PROVISIONAL|PFI",
    Section.FINDINGS: "FINDING",
    Section.IMPRESSION: "IMPRESSION|CONCLUSION|OPINION|SUMMARY",
    Section.INDICATION: r"INDICATION|HISTORY|CLINICAL|REASON|CONDITION|^COMPARISON|^REFERENCE|^PRIOR|TECHNIQUE|^DATE"
    r"|^(TYPE OF )?(EXAM|EXAMINATION|STUDY|PROCEDURE)$",
}


def read(path: Path) -> Intake | None:
    listing = main_file(path, "mimic-cxr-*-split.csv", "mimic-cxr-*-split.csv.gz")
    if listing is None:
        return None
    home, studies = listing.parent.resolve(), defaultdict(list)
    for row in read_table(listing, "dicom_id", "study_id", "subject_id", "split"):
        studies[row.cells["subject_id"], row.cells["study_id"]].append(row)
    chexpert = main_file(home, "mimic-cxr-*-chexpert.csv", "mimic-cxr-*-chexpert.csv.gz")
    labelled = read_table(chexpert, "study_id", *LABELS) if chexpert else ()
    labels, found = {row.cells["study_id"]: _keywords(row, chexpert) for row in labelled}, Intake()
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


def _keywords(row: Row, table: Path | None) -> tuple[str, ...]:
    return holding({label.lower(): row.cells[label] for label in LABELS}, f"{table}, line {row.number}")


def _caption(report: str) -> str | None:
    """The findings and the impression, with any addendum. The rest is history, which no image shows."""
    before, final, after = report.partition("FINAL REPORT")
    texts = defaultdict[Section, list[str]](list)
    for section, text in _parts(after if final else before):
        texts[section].append(text)
    if final and "ADDENDUM" in before:
        texts[Section.IMPRESSION].append(re.sub(r"_{4,}|^[\s:]+", "", before.rpartition("ADDENDUM")[2]))
    return joined({name: prose(" ".join(text.split()) for text in texts[name]) for name in ASSERTING}) or None


def _parts(report: str) -> Iterator[tuple[Section, str]]:
    """Findings stand under their own heading, under the study's name, or under none after the history."""
    has_findings = any("FINDING" in heading.upper() for heading in _HEADING.findall(report))
    section, is_filled, has_begun = Section.INDICATION if has_findings else Section.FINDINGS, False, False
    for paragraph in re.split(r"\n\s*\n", report):
        start, *rest = _HEADING.split(paragraph)
        for heading, text in zip(["", *rest[::2]], [start, *rest[1::2]], strict=True):
            if named := next((name for name, words in _SECTIONS.items() if re.search(words, heading.upper())), None):
                section, is_filled = named, False
            elif section == Section.INDICATION and (heading or (is_filled and not has_findings and text.strip())):
                section = Section.FINDINGS  # a history has one paragraph
            elif heading and (is_filled or has_findings) and not re.search(_STUDY, heading.upper()):
                text = f"{heading}:{text}"  # such as "LUNGS: Clear."
            is_title = not (has_begun or heading or is_filled) and section == Section.FINDINGS and text.isupper()
            if is_title and re.search(_STUDY, text):
                continue
            is_filled = is_filled or bool(text.strip())
            if re.search("[A-Za-z]", text):
                has_begun = has_begun or section in ASSERTING
                yield section, text
