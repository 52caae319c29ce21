"""Tables with one column for each label, as CheXpert has them: 1 present, 0 absent, -1 uncertain, or blank."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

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

# An uncertain label counts: the report raises that finding, as "possible" does.
_UNCERTAIN = ("-1", "-1.0", "-1,0", "-1.00")
_HOLDS = {
    **TRUTHS,
    **dict.fromkeys((*_UNCERTAIN, "uncertain", "present", "positive", "✓", "✔"), True),
    **dict.fromkeys(("", "-", "none", "absent", "negative"), False),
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
    found, marks = [], set[str]()
    for at, heading in enumerate(table.others):
        is_finding = _names_a_finding(heading)
        if not is_finding and _BOOKKEEPING.search(key_of(heading)):
            continue
        cells = Counter(cell.casefold() for row in table.rows if (cell := row.other(at)))
        stray = sum(count for cell, count in cells.items() if cell not in _HOLDS)
        if cells and (not stray or (is_finding and 2 * stray < cells.total())):
            found.append(at)
            marks |= cells.keys() | ({""} if cells.total() < len(table.rows) else set())
    if table.taken.keys() & TEXTS and not any(_names_a_finding(table.others[at]) for at in found):
        return []
    if len(found) > 1 and len(table.rows) > 1 and marks & {*_UNCERTAIN} and all(_HOLDS.get(mark) for mark in marks):
        raise TableError(
            f"{table.name}: the label columns {quoted(table.others[at] for at in found)} hold -1 and never 0 or a "
            "blank, so -1 may mean absent or uncertain; write 0 for absent"
        )
    return found


def are_labels(cells: Iterable[str]) -> bool:
    return all(cell.casefold() in _HOLDS for cell in cells)


def row_labels(table: Table, row: Row, places: Iterable[int]) -> tuple[str, ...] | None:
    """None where the row has nothing in any of them."""
    cells = {table.others[at]: row.other(at) for at in places}
    return holding(cells, table.where(row)) if any(cells.values()) else None


def holding(cells: Mapping[str, str], where: str) -> tuple[str, ...]:
    """Of the labels with their cells, those that hold."""
    for label, cell in cells.items():
        if cell.casefold() not in _HOLDS:
            raise TableError(
                f"{where}: the label '{label}' must be 1, 0, -1 or blank, not '{cell[:40]}'; "
                "if it is no label, choose the labels with --column 'keywords=A;B'"
            )
    return tuple(term(label) for label, cell in cells.items() if _HOLDS[cell.casefold()])


def _names_a_finding(heading: str) -> bool:
    words = {form for word in key_of(heading).split() for form in (word, word.removesuffix("s"))}
    return bool(words & COMMON_FINDINGS) or Keyword(heading).role == Role.NORMAL
