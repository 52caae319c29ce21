"""Case tables and keyword tables."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from evidraft.cases import Case, Split
from evidraft.errors import TableError
from evidraft.files import save
from evidraft.findings import Finding
from evidraft.formats.columns import Columns
from evidraft.formats.folders import with_headers
from evidraft.formats.intake import resolved
from evidraft.formats.rows import Row, csv_lines, read_rows, term
from evidraft.reading.proposal import Proposed
from evidraft.reading.sections import joined
from evidraft.reading.vocabulary import Keyword, key_of

CASE_COLUMNS = {
    "id": ("case", "case id", "study id", "uid", "image id"),
    "patient": ("patient id", "subject", "subject id", "mrn"),
    "image": (
        "images",
        "filename",
        "filenames",
        "file",
        "files",
        "path",
        "paths",
        "file path",
        "image path",
        "image file",
        "image name",
    ),
    "keywords": ("keyword", "tags", "tag", "labels", "label"),
    "caption": ("captions", "report", "report text", "text"),
    "yes": (),
    "no": (),
    "unsure": ("can't tell",),
    "say": (),
    "rest_normal": (),
    "answered_by": (),
    "indication": ("indications",),
    "comparison": (),
    "findings": (),
    "impression": ("impressions",),
    "split": (),
    "header": (),
    "reviewer": ("signed by",),
    "signed_at": (),
}
KEYWORD_COLUMNS = {
    "keyword": ("keywords", "name", "term", "tag", "label"),
    "group": ("category",),
    "exclusive": (),
    "synonyms": ("synonym",),
    "implied_by": (),
    "code": (),
}
_CONTENT = ("image", "keywords", "caption", "yes", "no", "unsure", "say", "rest_normal")
_SECTIONS = ("findings", "impression")
_TRUTHS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0", ""), False)
_SPLITS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


def read_cases(path: Path, columns: Mapping[str, str] | None = None) -> list[Case]:
    cases, repeats, has_content = [], Counter[str](), False
    for row in read_rows(path, Columns(CASE_COLUMNS, columns or {})):
        has_content = has_content or not row.cells.keys().isdisjoint(_CONTENT + _SECTIONS)
        cases.append(_case(row, path, repeats))
    if cases and not has_content:
        raise TableError(f"{path}: it needs one of the columns {', '.join(_CONTENT)}; map yours with --column")
    return cases


def read_keywords(path: Path) -> list[Keyword]:
    keywords: dict[str, Keyword] = {}
    for row in read_rows(path, Columns(KEYWORD_COLUMNS)):
        name, exclusive = term(row.cells.get("keyword", "")), row.cells.get("exclusive", "")
        group = key_of(unicodedata.normalize("NFKC", row.cells.get("group", ""))).strip(" .")
        where = f"{path}, line {row.number}"
        if not any(map(str.isalnum, name)):
            raise TableError(f"{where}: the column 'keyword' is missing or empty")
        if exclusive.casefold() not in _TRUTHS:
            raise TableError(f"{where}: 'exclusive' must be yes or no, not '{exclusive}'")
        keyword = Keyword(
            name,
            group,
            _TRUTHS[exclusive.casefold()],
            row.items("synonyms"),
            row.items("implied_by"),
            row.cells.get("code", ""),
        )
        if keyword.exclusive and not group:
            raise TableError(f"{where}: '{name}' is exclusive, so it needs a group")
        if keywords.setdefault(key_of(name), keyword) != keyword:
            raise TableError(f"{where}: '{name}' is listed twice")
    return list(keywords.values())


def write_keywords(path: Path, keywords: Iterable[Keyword]) -> None:
    save(path, csv_lines([tuple(KEYWORD_COLUMNS), *map(_keyword_row, keywords)]))


def write_proposal(path: Path, proposed: Iterable[Proposed]) -> None:
    rows = ((*_keyword_row(own.keyword), str(own.patients or ""), own.example) for own in proposed)
    save(path, csv_lines([(*KEYWORD_COLUMNS, "patients", "example"), *rows]))


def _keyword_row(k: Keyword) -> tuple[str, ...]:
    return k.name, k.group, "yes" if k.exclusive else "no", ";".join(k.synonyms), ";".join(k.implied_by), k.code


def split_named(name: str, where: str) -> Split | None:
    if name and name.casefold() not in _SPLITS:
        raise TableError(f"{where}: 'split' must be train, validation or test, not '{name}'")
    return _SPLITS.get(name.casefold())


def _case(row: Row, path: Path, repeats: Counter[str]) -> Case:
    where, patient = f"{path}, line {row.number}", row.cells.get("patient", "")
    images = tuple(_image(name, path.parent) for name in row.entries("image"))
    findings, rest_normal = _findings(row, where), row.cells.get("rest_normal", "").casefold()
    sections = {
        name: row.cells.get(name, "") for name in _SECTIONS if not (name == "findings" and row.is_objects(name))
    }
    caption = row.cells.get("caption", joined(sections)) or None
    if rest_normal not in _TRUTHS:
        raise TableError(f"{where}: 'rest_normal' must be yes or no, not '{rest_normal[:40]}'")
    keywords = row.items("keywords")
    # An export leaves the cell empty where the keywords are read from the text, and lists what it read.
    is_read = (
        row.is_objects("findings")
        and re.search('"status": "(present|possible)"', row.cells["findings"])
        and not findings
    )
    known = keywords or "keywords" in row.lists or (caption and "keywords" in row.cells and not is_read)
    case = Case(
        row.cells.get("id")
        or (
            images[0].name
            if images
            else _text_id(row, row.cells.get("caption", " ".join(filter(None, sections.values()))) or None, repeats)
        ),
        patient,
        images,
        keywords if known else None,
        caption,
        row.items("yes"),
        row.items("no"),
        split_named(row.cells.get("split", ""), where),
        _pairs(row.items("header")),
        reviewer=row.cells.get("reviewer", "") if caption else "",
        signed=_time(row.cells.get("signed_at", ""), where),
        origin=where,
        say=row.cells.get("say", ""),
        rest_normal=_TRUTHS[rest_normal],
        unsure=row.items("unsure"),
        indication=row.cells.get("indication", ""),
        comparison=row.cells.get("comparison", ""),
        findings=findings,
        answered_by=_pairs(row.entries("answered_by")),
    )
    return with_headers(case, patient)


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


def _image(name: str, folder: Path) -> Path:
    path = Path(name.replace("\\", "/"))  # a table made on Windows
    return resolved(folder / (path.expanduser() if name.startswith("~/") else path))


def _time(text: str, where: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text) if text else None
        return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise TableError(f"{where}: 'signed_at' must be a time such as 2024-03-31T14:05:00Z, not '{text}'") from None


def _text_id(row: Row, caption: str | None, repeats: Counter[str]) -> str:
    """From the row's content and not its number, so that a second table does not overwrite the first."""
    content = repr([caption, *(row.cells.get(column) or None for column in ("patient", "yes", "no"))])
    repeats[content] += 1
    return "text-" + hashlib.sha256(f"{content}{repeats[content]}".encode()).hexdigest()[:12]
