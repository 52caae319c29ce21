"""Tables with one row for each image or label of a case."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evidraft.cases import Case
from evidraft.formats.tables.headings import ANSWERS

# Rows are of one case where each of these is equal or empty, and their answers are equal.
_SINGLE = ("patient", "issuer", "caption", "split", "date", "reviewer", "indication", "comparison", "findings")


def united(rows: Iterable[Case]) -> Iterator[Case]:
    """One case for the rows that share an id. A row that contradicts the earlier ones stays a case of its own."""
    by_id = defaultdict[str, list[Case]](list)
    for row in rows:
        by_id[row.id].append(row)
    for own in by_id.values():
        yield from own if all(row == own[0] for row in own[1:]) else _united(own)


def starts_again(sheet: Iterable[Case], earlier: Mapping[str, Case]) -> bool:
    """Whether a sheet gives other cases the ids of the earlier sheets, as against saying more of the same ones."""
    pairs = [(earlier[case.id], case) for case in sheet if case.id in earlier]
    others = sum(len(_united(pair)) > 1 or _have_other_images(*pair) for pair in pairs)
    return 2 * others >= len(pairs) > 0


def _have_other_images(first: Case, second: Case) -> bool:
    return bool(first.images and second.images) and set(first.images).isdisjoint(second.images)


def _united(rows: Sequence[Case]) -> list[Case]:
    first, known = rows[0], dict[str, Any]()
    fitting, apart = list[Case](), list[Case]()
    for row in rows:
        given = {name: value for name in _SINGLE if (value := getattr(row, name))}
        if row.patient == row.id:
            del given["patient"]
        fits = all(known.get(name, value) == value for name, value in given.items())
        if fits and all(getattr(row, name) == getattr(first, name) for name in ANSWERS):
            known |= given
            fitting.append(row)
        else:
            apart.append(row)
    labelled = [row.keywords for row in fitting if row.keywords is not None]
    case = replace(
        first,
        images=tuple(dict.fromkeys(view for row in fitting for view in row.images)),
        keywords=tuple(dict.fromkeys(name for names in labelled for name in names)) if labelled else None,
        header=_agreed([row.header for row in fitting if row.header]),
        signed=next((row.signed for row in fitting if row.signed), None),
        description=next((row.description for row in fitting if row.description), ""),
        **known,
    )
    return [case, *apart]


def _agreed(headers: Sequence[tuple[tuple[str, str], ...]]) -> tuple[tuple[str, str], ...]:
    return tuple(fact for fact in headers[0] if all(fact in own for own in headers)) if headers else ()
