"""The columns of a case table, and the account of them that every import gives."""

from collections.abc import Collection, Iterable, Mapping

from evidraft.formats.columns import Columns, heading_key
from evidraft.formats.rows import Table


def _numbered(*names: str) -> str:
    return ", ".join(f"{name} {n}" for name in names for n in range(1, 10))


def _ids(*owners: str) -> tuple[str, ...]:
    """A rank for each, so that a table with two of them is not ambiguous."""
    kinds = ("id", "identifier", "no", "number", "nr", "num", "#", "code", "key", "uid")
    return tuple(f"{owner} {kind}" for owner in owners for kind in kinds)


# The names of each column in ranks, best first. A study's id outranks an image's, and any id outranks "patient",
# which may hold a name.
CASE_COLUMNS = {
    "id": (
        *("id", "case, case id, study id", "uid", "study instance uid"),
        *_ids("case", "study", "accession", "exam", "examination", "report"),
        *("accession", "image id"),
    ),
    "patient": (
        *("patient id", "mrn", "subject id"),
        *_ids("patient", "pat", "pt", "subject", "participant", "person", "medical record", "hospital", "nhs"),
        *("patient mrn", "id patient", "pid", "patient", "subject"),
    ),
    "issuer": ("issuer of patient id", "issuer"),
    "image": (
        "image",
        "images, filename, filenames, file, files, path, paths, file path, image path, image file, image name",
        *("image paths", "image files", "image filename", "img path", "dicom path", "image index", "img", "picture"),
        _numbered("image", "image path", "file", "img"),
    ),
    "keywords": (
        *("keywords", "keyword, tags, tag, labels, label", "finding labels", "finding label", "class name", "classes"),
        _numbered("keyword", "label", "tag"),
    ),
    "caption": ("caption", "captions, report, report text, text", "full report", "radiology report", "final report"),
    "yes": ("yes",),
    "no": ("no",),
    "unsure": ("unsure", "can't tell"),
    "say": ("say",),
    "rest_normal": ("rest normal",),
    "answered_by": ("answered by",),
    "indication": (
        "indication, indications, clinical indication, history, clinical history, clinical information, "
        "clinical details, reason for exam, reason for study",
    ),
    "comparison": ("comparison", "comparisons"),
    "findings": ("findings", "findings text", "report findings", "section findings", "observations"),
    "impression": (
        "impression, impressions, conclusion, conclusions, opinion, impression text, conclusion text, "
        "section impression, report impression, report conclusion, final impression, diagnostic impression, "
        "radiologist impression, radiologist opinion, impression/conclusion, conclusion/impression, addendum",
        *("summary", "assessment", "interpretation"),
    ),
    "split": ("split",),
    "header": ("header",),
    "date": ("study date", "exam date", "examination date", "date of study", "date of exam", "scan date", "date"),
    "description": (
        *("study description", "exam description", "procedure description", "description"),
        *("examination", "exam", "procedure"),
    ),
    "reviewer": ("reviewer", "signed by"),
    "signed_at": ("signed at", "signed on", "signed date", "date signed"),
}
TEXTS = ("caption", "findings", "impression")
ANSWERS = ("yes", "no", "unsure", "say", "rest_normal")
MOST_NAMED = 30  # headings in one message


def case_columns(chosen: Mapping[str, str]) -> Columns:
    return Columns(CASE_COLUMNS, chosen, sections=("indication", "impression"), lists=("image", "keywords"))


def account(table: Table, labels: Collection[int], unchosen: Collection[str]) -> list[str]:
    """Which headings were taken for another name, which were ignored, and which `unchosen` columns are missed."""
    taken = [
        f"{column} from {quoted(headings)}"
        for column, headings in table.taken.items()
        if list(map(heading_key, headings)) != [heading_key(column)]
    ]
    if labels:
        taken.append(f"keywords from the label columns {quoted(table.others[at] for at in labels)}")
    notes = [f"{table.name}: took {'; '.join(taken)}"] if taken else []
    ignored = [
        heading or "(no heading)"
        for at, heading in enumerate(table.others)
        if at not in labels and (heading or any(row.other(at) for row in table.rows))
    ]
    if ignored:
        notes.append(f"{table.name}: ignored {quoted(ignored)}")
    if "patient" in unchosen and "patient" not in table.taken:
        notes.append(
            f"{table.name}: no patient column, so a case counts as a patient of its own unless its images name one; "
            "name the column with --column 'patient=HEADING'"
        )
    if "caption" in unchosen and table.taken.keys().isdisjoint(TEXTS):
        notes.append(f"{table.name}: no caption column; if it holds reports, name it with --column 'caption=HEADING'")
    return notes


def quoted(headings: Iterable[str]) -> str:
    names = [f"'{heading[:60]}'" for heading in headings]
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else "")
