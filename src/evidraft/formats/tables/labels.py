"""Tables with one column for each label, as CheXpert has them: 1 present, 0 absent, -1 uncertain, or blank."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from evidraft.errors import TableError
from evidraft.formats.columns import heading_key
from evidraft.formats.rows import TRUTHS, Row, Table, term
from evidraft.formats.tables.headings import TEXTS, quoted
from evidraft.reading.language import terms
from evidraft.reading.vocabulary import Keyword, Role, key_of

# Findings that are known for such in any archive.
COMMON_FINDINGS = frozenset(
    {*terms.SEATS, *terms.URGENT, *terms.NOTABLE, *terms.SHADOWS, *(names[0] for names in terms.EQUIVALENTS)}
    | {"cyst", "fibrosis", "granuloma", "hernia", "stenosis", "thickening", "tuberculosis", "cancer", "covid"}
    | {"cataract", "glaucoma", "retinopathy", "stone", "polyp", "tear"}
) - {"markings", "airspace"}

_MARKS = {
    **{word: int(truth) for word, truth in TRUTHS.items()},
    **dict.fromkeys(("present", "positive", "✓", "✔"), 1),
    **dict.fromkeys(("", "-", "none", "absent", "negative"), 0),
    **dict.fromkeys(("uncertain", "(1)", "(1.0)"), -1),  # a spreadsheet's accounting format
}
# Columns of 0 and 1 that are no labels. "Age related macular degeneration" is one, so a long word must not follow.
_BOOKKEEPING = re.compile(
    r"""^(\d*|unnamed.*|[mf]|(is|has)?\ ?(train|training|valid|val|validation|test))$ | \#
    | \b(id|idx|index|row|no$|nr|number|count|fold|split|set|version|sex|gender|male|female|age|view|frontal|lateral
    |ap|pa|follow\ ?up|visit|reviewed|checked|verified|signed|included?|excluded?|consent|urgent|smoker)\b(?!\ \w{4})
    """,
    re.VERBOSE,
)


def label_columns(table: Table, chosen: Sequence[str] = ()) -> list[int]:
    """The places among the table's other columns of those that hold a label: the `chosen`, or those that look so.

    Beside reports, a flag or two would displace the keywords that the reports state, so one must name a finding.
    """
    if chosen:
        keys = set(map(heading_key, chosen))
        return [at for at, heading in enumerate(table.others) if heading_key(heading) in keys]
    if "keywords" in table.taken:
        return []
    counts = {
        at: Counter(_mark(cell) for row in table.rows if (cell := row.other(at)))
        for at, heading in enumerate(table.others)
        if _names_a_finding(heading) or not _BOOKKEEPING.search(key_of(heading))
    }
    # A few stray cells are to be named, and must not pass the whole column over.
    findings = {at for at, own in counts.items() if _names_a_finding(table.others[at]) and _is_mostly(own, 0.5)}
    found = [at for at, own in counts.items() if at in findings or _is_mostly(own, 0.99 if findings else 1)]
    if table.taken.keys() & TEXTS and not findings:
        return []
    is_signed = all(counts[at][1] + counts[at][-1] == len(table.rows) for at in found)
    if len(found) > 1 and len(table.rows) > 1 and is_signed and any(counts[at][-1] for at in found):
        raise TableError(
            f"{table.name}: the label columns {quoted(table.others[at] for at in found)} hold -1 and never 0 or a "
            "blank, so -1 may mean absent or uncertain; write 0 for absent"
        )
    return found


def are_labels(cells: Iterable[str]) -> bool:
    return all(_mark(cell) is not None for cell in cells)


def row_labels(table: Table, row: Row, places: Iterable[int]) -> tuple[str, ...] | None:
    """None where the row has nothing in any of them."""
    cells = {table.others[at]: row.other(at) for at in places}
    return holding(cells, table.where(row)) if any(cells.values()) else None


def holding(cells: Mapping[str, str], where: str) -> tuple[str, ...]:
    """Of the labels with their cells, those that hold. An uncertain one does: the report raises that finding."""
    for label, cell in cells.items():
        if _mark(cell) is None:
            raise TableError(
                f"{where}: the label '{label}' must be 1, 0, -1 or blank, not '{cell[:40]}'; "
                "if it is no label, choose the labels with --column 'keywords=A;B', or none with 'keywords=-'"
            )
    return tuple(term(label) for label, cell in cells.items() if _mark(cell))


@lru_cache(maxsize=256)
def _mark(cell: str) -> int | None:
    """1, 0 or -1, however it is written, and None for anything else."""
    with suppress(ValueError):
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-"))
        return int(number) if number in (1, 0, -1) else None
    return _MARKS.get(cell.casefold())


def _is_mostly(marks: Counter[int | None], share: float) -> bool:
    return marks.total() - marks[None] >= share * marks.total() > 0


def _names_a_finding(heading: str) -> bool:
    words = {form for word in key_of(heading).split() for form in (word, word.removesuffix("s"))}
    return bool(words & COMMON_FINDINGS) or Keyword(heading).role == Role.NORMAL
