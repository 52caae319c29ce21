"""Putting a finding's attributes into the slots of a signed sentence.

A slot is numbered by its finding. `before` takes adjectives and `adverb` a grade, and both may stay empty; `place`,
`side` and `size` must be filled.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evidraft.drafting.phrasebook.book import Meaning, Number, Pattern
from evidraft.findings import Finding, Laterality, Status
from evidraft.reading.language import anatomy, attributes, english, terms
from evidraft.reading.parsing.tagging import Kind, Piece

MOST_ADJECTIVES = 5
SLOT = re.compile(r"\{(before|adverb|place|side|size)(\d+)\}")
_NEXT_TO_THE_NOUN = (
    "segmental",
    "subsegmental",
    "lobar",
    "interstitial",
    "alveolar",
    "airspace",
    "bronchovascular",
    "ground glass",
    "compression",
    "tension",
)
_GRADABLE = ("low ", "increased ", "decreased ", "reduced ")  # "mildly low lung volumes"
_TISSUES = ("pleura", "node", "vessel", "tissue")


def fill(pattern: Pattern, findings: Sequence[Finding], places: Mapping[str, str]) -> tuple[str, str] | None:
    """The sentence for these findings, and which kinds of attribute its slots hold. None where they do not fit."""
    slots = {(kind, int(number)) for kind, number in SLOT.findall(pattern.text)}
    values, kinds = dict[tuple[str, int], str](), list[str]()
    for number, (meaning, finding) in enumerate(zip(pattern.meanings, findings, strict=True)):
        own = {kind for kind, at in slots if at == number}
        left = _without(finding, meaning.finding)
        filled = _values(left, own, pattern.grades, places) if _agrees_in_number(meaning, finding) else None
        if filled is None:
            return None
        if meaning.wording.startswith(_GRADABLE) and (grade := filled["before"].strip()) in attributes.ADVERBS:
            filled["before"] = f"{attributes.ADVERBS[grade]} "
        if meaning.wording in terms.OF_THE_SPINE:
            filled["before"] = re.sub(r"(?<=cal|cic|bar) spine $", " ", filled["before"])
        values |= {(kind, number): value for kind, value in filled.items()}
        kinds += _kinds_in(left, number)
    text = SLOT.sub(lambda slot: "\0" + values.get((slot[1], int(slot[2])), ""), pattern.text)
    return _finished(text), " ".join(sorted(set(kinds)))


def unfilled(pattern: Pattern) -> str:
    """As an example for a user to read."""
    shown = {"before": "", "adverb": "", "place": "[site]", "side": "[side]", "size": "[size]"}
    return _finished(SLOT.sub(lambda slot: "\0" + shown[slot[1]], pattern.text))


def _finished(text: str) -> str:
    """A null character marks where a slot was filled."""
    text = re.sub(r"\b([Aa])n? \0+(\S+)", lambda found: found[1] + english.with_article(found[2])[1:], text)
    text = re.sub(r"\b([a-z]+) \1\b", r"\1", text.replace("\0", ""))  # "lumbar spine" before "spine fusion"
    return english.capitalised(text)


def kind_of(piece: Piece, number: int) -> str:
    if piece.kind == Kind.SIZE:
        return f"size{piece.value.count('x') + 1}:{number}"
    return f"{'count' if piece.value in attributes.COUNTS else piece.kind.name.lower()}:{number}"


def _kinds_in(finding: Finding, number: int) -> list[str]:
    pieces = [Piece(Kind.DESCRIPTOR, name, 0, 0) for name in finding.descriptors]
    given = {Kind.SIDE: finding.side, Kind.SITE: finding.site, Kind.SIZE: finding.size, Kind.GRADE: finding.grade}
    return [kind_of(piece, number) for piece in pieces + [Piece(k, v, 0, 0) for k, v in given.items() if v]]


def _without(finding: Finding, fixed: Finding) -> Finding:
    """The attributes that the sentence does not hold already."""
    is_there = anatomy.site_key(finding.site) <= anatomy.site_key(fixed.site)
    return replace(
        finding,
        side=None if fixed.side == finding.side else finding.side,
        site=None if is_there else finding.site,
        grade=None if fixed.grade == finding.grade else finding.grade,
        descriptors=tuple(name for name in finding.descriptors if name not in fixed.descriptors),
    )


def _agrees_in_number(meaning: Meaning, finding: Finding) -> bool:
    counts = attributes.COUNTS.intersection(finding.descriptors)
    is_several = bool(counts) or finding.side == Laterality.BILATERAL
    if meaning.number == Number.MASS:
        return counts <= {"scattered"}
    if meaning.number == Number.ALWAYS_PLURAL:
        return {"single", "solitary"}.isdisjoint(finding.descriptors) and not finding.size
    return is_several == (meaning.number == Number.MANY)


def _values(
    finding: Finding, slots: set[str], grades: Mapping[str, str], places: Mapping[str, str]
) -> dict[str, str] | None:
    values, left = dict[str, str](), finding
    if "place" in slots:
        values["place"], left = _place(finding, places), replace(left, side=None, site=None)
    if "side" in slots:
        is_one = left.side in (Laterality.LEFT, Laterality.RIGHT) and not left.site
        values["side"], left = str(left.side) if is_one else "", replace(left, side=None)
    if "size" in slots:
        values["size"], left = left.size or "", replace(left, size=None)
    if not all(values.values()):
        return None
    if "adverb" in slots and left.grade in attributes.ADVERBS:
        values["adverb"] = f"{grades.get(f'{left.grade} adverb', attributes.ADVERBS[left.grade])} "
        left = replace(left, grade=None)
    adjectives = adjectives_of(left)
    if adjectives is None or len(adjectives) > MOST_ADJECTIVES * ("before" in slots):
        return None
    return values | {"before": "".join(f"{word} " for word in adjectives)}


def _place(finding: Finding, places: Mapping[str, str]) -> str:
    """ "the left lung base", "both upper lobes", or nothing where the site is no noun."""
    site = finding.site or ""
    site = places.get(site, site)
    last = site.rpartition(" ")[2]
    if "," in site or last in anatomy.ADJECTIVES or english.singular(last) not in anatomy.ORGAN_OF_WORD:
        return ""
    if finding.side != Laterality.BILATERAL:
        is_unsided = " of " in site or last == "spine"  # a left scoliosis is not one "of the left spine"
        return "" if finding.side and is_unsided else " ".join(filter(None, ["the", finding.side, site]))
    is_pair = english.singular(last) in anatomy.PAIRED | {"lobe", "angle", "clavicle", "humerus"} and " of " not in site
    return f"both {site.removesuffix(last)}{english.plural(last)}" if is_pair else ""


def adjectives_of(finding: Finding) -> list[str] | None:
    """In their English order. None if an attribute cannot stand before a noun."""
    known = [name for name in attributes.ADJECTIVES if name in finding.descriptors]
    positions = [name for name in finding.descriptors if name in anatomy.POSITIONS]
    if len(known) + len(positions) < len(finding.descriptors) or finding.remark or " of " in (finding.site or ""):
        return None
    if finding.change and finding.change not in attributes.CHANGE_ADJECTIVES:
        return None
    sites = [site.rpartition(" ") for site in (finding.site or "").split(", ") if site]
    if any(last in ("thorax", "carina", "fundus", "tail", "body", "head") for _, _, last in sites):
        return None
    sites.sort(key=lambda site: english.singular(site[2]) in _TISSUES)
    words = [f"{first} {_as_adjective(english.singular(last), bool(first))}".strip() for first, _, last in sites]
    if len(words) > 1 and (len(words) > 2 or english.singular(sites[1][2]) not in _TISSUES):
        return None
    place = [*filter(None, [finding.side]), *positions, *words]
    if place[:2] in (["bilateral", "basilar"], ["bilateral", "apical"]):
        place[:2] = [f"bi{place[1]}"]
    ordered = [
        "possible" if finding.status == Status.POSSIBLE else None,
        finding.change,
        *(name for name in known if name in attributes.COUNTS),
        finding.grade,
        finding.size,
        *(name for name in known if name not in attributes.COUNTS and name not in _NEXT_TO_THE_NOUN),
        " ".join(place),
        *(name for name in known if name in _NEXT_TO_THE_NOUN),
    ]
    return [hyphenated(word) for word in ordered if word]


def hyphenated(attribute: str) -> str:
    return re.sub(r"^(non|well|ill|ground|part|age) ", r"\1-", attribute)


def _as_adjective(noun: str, is_modified: bool) -> str:
    """ "Basilar", but "thoracic spine" and "lung"."""
    stays = noun in ("lung", "node", "spine", "bone") or (
        is_modified and noun not in ("aorta", "base", "apex", "vertebra", "pleura", "hilum")
    )
    return noun if stays else anatomy.ADJECTIVE_OF.get(noun, noun)
