"""A case table's rows as cases."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from evidraft.cases import Case, Split
from evidraft.errors import TableError
from evidraft.findings import Finding
from evidraft.formats.columns import NO_COLUMN, heading_key
from evidraft.formats.folders import with_headers
from evidraft.formats.intake import DateOrder, Intake, stand_in
from evidraft.formats.rows import EMPTY, Row, Table, read_tables
from evidraft.formats.tables.dates import in_utc, read_times
from evidraft.formats.tables.headings import ANSWERS, CASE_COLUMNS, TEXTS, account, case_columns, quoted
from evidraft.formats.tables.labels import are_labels, label_columns, row_labels
from evidraft.formats.tables.pictures import locate, names_of
from evidraft.formats.tables.uniting import starts_again, united
from evidraft.images.files import DICOM_SUFFIXES, PICTURE_SUFFIXES, file_and_frame
from evidraft.reading.sections import Section, joined, prose, sentences_of, stretches
from evidraft.reading.vocabulary import key_of

_CONTENT = ("image", "keywords", *TEXTS, *ANSWERS)
_DETAILS = ("patient", "date", "description", "split", "indication", "comparison")  # that a later table may add
_SPLITS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}
# What people type for a value that they do not have. As a comparison or an indication, it says something.
_NOTHING = re.compile(r"none|nil|unknown|not (available|applicable|known|recorded)|missing|n\.a\.?|[-–—?. ]+", re.I)
_NOBODY = re.compile(r"anon(ymous|ymi[sz]ed)?|unk|redacted|x+|\*+", re.I)
_PATIENT_FOLDER = re.compile(r"(?:^|[/\\])(patient\d+)[/\\]study\d+[/\\]")  # CheXpert's


def read_cases(
    path: Path, columns: Mapping[str, str] | None = None, images: Path | None = None, dates: DateOrder | None = None
) -> Intake:
    """`columns` gives the table's own headings for ours. That for the keywords may list label columns: "A;B"."""
    chosen, found = dict(columns or {}), Intake()
    listed = [name.strip() for name in chosen.get("keywords", "").split(";") if name.strip()]
    tables = read_tables(path, case_columns(chosen | ({"keywords": NO_COLUMN} if listed[1:] else {})))
    labels = [_settle(table, chosen, listed, bool(images)) for table in tables]
    seen = {heading_key(table.others[at]) for table, own in zip(tables, labels, strict=True) for at in own}
    if listed[1:] and (absent := [name for name in listed if heading_key(name) not in seen]):
        raise TableError(f"{path}: there is no column headed '{absent[0]}'")
    used = _with_cases(list(zip(tables, labels, strict=True)), path, found.notes)
    names = (name for table, _ in used for row in table.rows for name in row.entries("image"))
    files = locate(names, path.parent, images)
    rows = _Rows(files, [row for table, _ in used for row in table.rows], found)
    for table, own in used:
        times, notes = read_times(table, ("date", "signed_at"), dates)
        found.notes += [*account(table, own, CASE_COLUMNS.keys() - chosen.keys()), *table.notes, *notes]
        rows.add(table, own, times)
    found.cases = list(rows.cases())
    if files and not images and not any(os.path.lexists(file_and_frame(view)[0]) for view in files.values()):
        found.notes.append(f"{path}: none of its images is there; say where they are with --images FOLDER")
    return found


def split_named(name: str, where: str) -> Split | None:
    if name and name.casefold() not in _SPLITS:
        raise TableError(f"{where}: 'split' must be train, validation or test, not '{name}'")
    return _SPLITS.get(name.casefold())


def is_nobody(patient: str) -> bool:
    """Whether it only stands in for a missing patient, as "NULL" and "anonymous" do."""
    return patient.casefold() in EMPTY or bool(_NOTHING.fullmatch(patient) or _NOBODY.fullmatch(patient))


def _settle(table: Table, chosen: Mapping[str, str], listed: Sequence[str], has_folder: bool) -> list[int]:
    """Revises what its headings alone suggest by what the columns hold, and gives the label columns."""
    if "no" not in chosen and re.fullmatch(r"[\d.]+", "".join(row.cells.get("no", "") for row in table.rows)):
        table.release("no")  # "No." numbers the rows
    if "image" not in table.taken and "image" not in chosen and "id" in table.taken:
        ids = [row.cells.get("id", "") for row in table.rows]
        is_image = heading_key(table.taken["id"][0]) == "imageid"
        if has_folder or (is_image and all(name.lower().endswith(PICTURE_SUFFIXES + DICOM_SUFFIXES) for name in ids)):
            table.taken["image"] = table.taken["id"]
            for row, name in zip(table.rows, ids, strict=True):
                row.lists["image"] = (name,) if name else ()
    if listed == [NO_COLUMN]:
        return []
    if listed and not listed[1:]:
        cells = [row.cells.get("keywords", "") for row in table.rows]
        if not (any(cells) and are_labels(cells)):
            return []
        table.release("keywords")
    return label_columns(table, listed)


def _with_cases(
    tables: Sequence[tuple[Table, list[int]]], path: Path, notes: list[str]
) -> list[tuple[Table, list[int]]]:
    """A sheet of notes may have a cell that reads "Report", so beside a real table one column makes none."""

    def width(table: Table, labels: list[int]) -> int:
        updates = "id" in table.taken and table.taken.keys() & _DETAILS
        return len(table.taken) + len(labels) if labels or updates or table.taken.keys() & _CONTENT else 0

    widest = max(width(*own) for own in tables)
    if not widest and any(table.rows for table, _ in tables):
        headings = quoted(heading for table, _ in tables for heading in table.others if heading)
        yours = f"; map yours ({headings}) with --column 'caption=HEADING'" if headings else ""
        raise TableError(f"{path}: it needs one of the columns {', '.join(_CONTENT)}{yours}")
    for table, labels in tables:
        if width(table, labels) < min(widest, 2):
            notes += [f"{table.name}: not read, since it holds no table of cases"] if table.taken else table.notes
    return [own for own in tables if width(*own) >= min(widest, 2)]


class _Rows:
    """Makes cases of the rows of one file, and tells `found` what a case cannot say of itself."""

    def __init__(self, files: Mapping[str, Path], rows: Sequence[Row], found: Intake) -> None:
        self._files, self._found, self._repeats = files, found, Counter[str]()
        unnamed = (row.entries("image") for row in rows if not _given(row, "id"))
        self._names = names_of(files[names[0]] for names in unnamed if names)
        self._patients = set(map(_patient, rows))
        self._cases, self._with_patient = list[Case](), set[str]()
        self._sheet, self._earlier = list[Case](), dict[str, Case]()  # the latest sheet's rows, and those before

    def add(self, table: Table, labels: Sequence[int], times: Mapping[str, datetime]) -> None:
        def cases(prefix: str = "") -> list[Case]:
            return [self._case(row, table, labels, times, prefix) for row in table.rows]

        rows = cases()
        self._earlier |= {case.id: case for case in united(self._sheet)}
        if self._earlier and "id" in table.taken and starts_again(united(rows), self._earlier):
            self._found.notes.append(f"{table.name}: its ids start again, so each begins with '{table.sheet}/'")
            rows = cases(f"{table.sheet}/")
        self._cases += rows
        self._sheet = rows
        for case, row in zip(rows, table.rows, strict=True):
            if _patient(row):
                self._with_patient.add(case.id)
            if case.images and not _given(row, "id"):
                self._found.named_by_file.add(case.id)
            if case.keywords == () and not labels and _keywords(row) is None:
                self._found.left_blank.add(case.id)

    def cases(self) -> Iterator[Case]:
        for case in united(self._cases):
            is_named = case.id in self._with_patient
            case = with_headers(case, case.patient if is_named else "")
            # A case whose patient is unknown must not join the patient whose id it happens to have.
            is_namesake = not is_named and case.patient == case.id and case.id in self._patients
            yield replace(case, patient=stand_in(case.id)) if is_namesake else case

    def _case(self, row: Row, table: Table, labels: Sequence[int], times: Mapping[str, datetime], prefix: str) -> Case:
        where, cells = table.where(row), row.cells
        images = tuple(self._files[name] for name in row.entries("image"))
        findings, caption = _findings(row, where), _caption(row)
        case_id = _given(row, "id") or (self._names[images[0]] if images else self._text_id(row))
        keywords = row_labels(table, row, labels) if labels else _keywords(row)
        if keywords is None and caption and "keywords" in cells and not _is_read(row, findings):
            keywords = ()
        date, signed = times.get(cells.get("date", "")), times.get(cells.get("signed_at", ""))
        return Case(
            prefix + case_id if _given(row, "id") else case_id,
            _patient(row),
            images,
            keywords,
            caption,
            row.items("yes"),
            row.items("no"),
            split_named(_given(row, "split"), where),
            _pairs(row.items("header")),
            reviewer=_given(row, "reviewer") if caption else "",
            signed=signed and in_utc(signed),
            origin=where,
            say=cells.get("say", ""),
            rest_normal=row.truth("rest_normal", where),
            unsure=row.items("unsure"),
            indication=cells.get("indication", ""),
            comparison=cells.get("comparison", ""),
            findings=findings,
            answered_by=_pairs(row.entries("answered_by")),
            date=date.date() if date else None,
            description=_given(row, "description"),
            issuer=_given(row, "issuer"),
        )

    def _text_id(self, row: Row) -> str:
        """From the row's content and not its number, so that a second table does not overwrite the first."""
        text = row.cells.get("caption") or " ".join(filter(None, _sections(row).values())) or None
        content = repr([text, *(row.cells.get(column) or None for column in ("patient", "yes", "no"))])
        self._repeats[content] += 1
        return "text-" + hashlib.sha256(f"{content}{self._repeats[content]}".encode()).hexdigest()[:12]


def _given(row: Row, column: str) -> str:
    cell = row.cells.get(column, "")
    return "" if not cell or _NOTHING.fullmatch(cell) else cell


def _patient(row: Row) -> str:
    if "patient" not in row.cells and (folder := _PATIENT_FOLDER.search(row.cells.get("image", ""))):
        return folder[1]
    patient = row.cells.get("patient", "")
    if patient.endswith(".0") and patient[:-2].isdigit():  # pandas, for a column of numbers that has a gap
        return patient[:-2]
    return "" if is_nobody(patient) else patient


def _keywords(row: Row) -> tuple[str, ...] | None:
    names = tuple(name for name in row.items("keywords") if not _NOTHING.fullmatch(name))
    return names if names or "keywords" in row.lists or row.cells.get("keywords") == "[]" else None


def _is_read(row: Row, findings: tuple[Finding, ...] | None) -> bool:
    """An export leaves the keywords' cell empty where they are read from the text, and lists what it read."""
    listed = row.cells["findings"] if row.is_objects("findings") else ""
    return not findings and bool(re.search('"status": "(present|possible)"', listed))


def _sections(row: Row) -> dict[str, str]:
    findings = "" if row.is_objects("findings") else _given(row, "findings")
    return {Section.FINDINGS: findings, Section.IMPRESSION: _given(row, "impression")}


def _caption(row: Row) -> str | None:
    """The report, with those sections beside it that it does not hold already."""
    caption, sections = _given(row, "caption"), _sections(row)
    if not (caption and any(sections.values())):
        return caption or joined(sections) or None
    said = _sentences(caption)
    more = {name: text for name, text in sections.items() if not _sentences(text) <= said}
    if not more:
        return caption
    if [(own.section, own.start) for own in stretches(caption)] == [(Section.FINDINGS, 0)]:  # it has no headings
        return joined(more | {Section.FINDINGS: prose([caption, more.get(Section.FINDINGS, "")])})
    return f"{caption}\n{joined(more) if Section.IMPRESSION in more else 'FINDINGS: ' + joined(more)}"


def _sentences(text: str) -> set[str]:
    return {key_of(text[start:end]).rstrip(" .!") for _, start, end in sentences_of(text)}


def _pairs(entries: Iterable[str]) -> tuple[tuple[str, str], ...]:
    return tuple((key, value) for key, _, value in (entry.partition("=") for entry in entries) if value)


def _findings(row: Row, where: str) -> tuple[Finding, ...] | None:
    """As an export lists them. Those that it only read from the text, or took from unsigned answers, come again so."""
    if not row.is_objects("findings"):
        return None
    try:
        listed = json.loads(row.cells["findings"])
        findings = tuple(Finding.from_fields(own) for own in listed if own.get("source") not in ("read", "answer"))
    except (ValueError, AttributeError, RecursionError) as error:
        raise TableError(f"{where}: 'findings' is no list of findings: {error}") from None
    return findings or None
