"""Cutting a finding's attributes out of a signed sentence, and putting another finding's in.

A slot is numbered by its finding. `before` takes adjectives and `adverb` a grade, and both may stay empty; `place`,
`side` and `size` must be filled.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from evidraft.drafting.phrasebook.book import Meaning, Number, Pattern
from evidraft.findings import Finding, Laterality, Status
from evidraft.reading.language import anatomy, attributes, english, terms
from evidraft.reading.parsing.sentence import Mention, Sentence, described
from evidraft.reading.parsing.tagging import ATTRIBUTES, Kind, Piece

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
_TISSUES = ("pleura", "node", "vessel", "tissue")
_FINDING_NOUNS = ("change", "disease", "structure")


@dataclass
class Cut:
    """One sentence without its attributes."""

    skeleton: str  # with the slots that must be filled
    optional: set[tuple[int, str]] = field(default_factory=set)  # the others, each with its place in the skeleton
    fixed: list[Finding] = field(default_factory=list)
    nouns: list[str] = field(default_factory=list)  # each finding's, as written; empty where it is an adjective
    grades: dict[str, str] = field(default_factory=dict)
    filling: str = ""


def cut_out(sentence: Sentence, mentions: Sequence[Mention], implied: Sequence[Collection[str]]) -> Cut:
    """`implied` holds, for each mention, the words that go without saying."""
    edits, cut, kinds = list[tuple[int, int, str]](), Cut(""), list[str]()
    for number, (mention, known) in enumerate(zip(mentions, implied, strict=True)):
        noun, left = _noun(sentence, mention), list(mention.attributes)
        run = _adjectives_before(sentence, mention) if noun else []
        first = (run[0] if run else mention.piece).start
        # Adjectives go before all of a noun phrase, and not after its "diffusely" or "vascular".
        if any(p.end == first and p.kind in (*ATTRIBUTES, Kind.UNREAD, Kind.KEYWORD) for p in sentence.pieces):
            run = []
        elif noun:
            start = sentence.span(run[0] if run else mention.piece)[0]
            edits.append((start, sentence.span(mention.piece)[0], f"{{before{number}}}"))
            kinds += [_kind_of(piece, number) for piece in run]
        left = [piece for piece in left if piece not in run]
        for pieces, slot in _other_slots(sentence, left, known):
            start, end = sentence.span(pieces[0], pieces[-1])
            if slot == "place" and sentence.tokens[pieces[0].start - 1].word == "the":
                start = sentence.tokens[pieces[0].start - 1].start
            edits.append((start, end + (slot == "adverb"), f"{{{slot}{number}}}"))
            kinds += [_kind_of(piece, number) for piece in pieces]
            left = [piece for piece in left if piece not in pieces]
        grades = (piece for piece in mention.attributes if piece.kind == Kind.GRADE and piece not in left)
        cut.grades |= {f"{p.value} {'before' if p in run else 'adverb'}": sentence.written(p).lower() for p in grades}
        cut.fixed.append(described(Finding(mention.finding.keyword), left))
        cut.nouns.append(noun)
    at = 0
    for start, end, slot in sorted(edits):
        cut.skeleton += sentence.text[at:start]
        if slot.startswith(("{before", "{adverb")):
            cut.skeleton = re.sub(r"\b([Aa])n $", r"\1 ", cut.skeleton)
            cut.optional.add((len(cut.skeleton), slot))
        else:
            cut.skeleton += slot
        at = max(at, end)
    cut.skeleton += sentence.text[at:]
    cut.filling = " ".join(sorted(set(kinds)))
    return cut


def clips(sentence: Sentence, mention: Mention) -> list[str]:
    """A finding's noun phrase as a sentence of its own: bare, with its place, and after the "there is" that it had."""
    noun, words = _noun(sentence, mention), [token.word for token in sentence.tokens]
    if not noun or mention.wording.learned or mention.wording.narrower:
        return []
    own = words[mention.piece.start : mention.piece.end]
    run = _adjectives_before(sentence, mention)
    phrase = " ".join(own if noun in own else [*own, noun])
    opening = re.fullmatch(r"there (is|are)( an?)?", " ".join(words[: (run[0] if run else mention.piece).start]))
    places = [
        f" {words[at - 1]} {sentence.text[sentence.tokens[at].start : sentence.span(pieces[-1])[1]]}"
        for pieces, slot in _other_slots(sentence, [p for p in mention.attributes if p.start > mention.piece.start], ())
        if slot == "place" and words[at := pieces[0].start - 1] == "the" and words[at - 1] in ("in", "of")
    ]
    openings = ["", *([f"{opening[0]} "] if opening else [])]
    return [english.capitalised(f"{first}{phrase}{place}.") for first in openings for place in ("", *places)]


def with_slots(skeleton: str, optional: Collection[tuple[int, str]]) -> str:
    """Each optional slot once, where it comes first."""
    places = {slot: at for at, slot in sorted(optional, reverse=True)}
    if 0 in places.values() and not skeleton[1:2].isupper():
        skeleton = skeleton[0].lower() + skeleton[1:]
    for slot, at in sorted(places.items(), key=lambda item: -item[1]):
        skeleton = skeleton[:at] + slot + skeleton[at:]
    return skeleton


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
        if meaning.wording in terms.OF_THE_SPINE:
            filled["before"] = re.sub(r"(?<=cal|cic|bar) spine $", " ", filled["before"])
        values |= {(kind, number): value for kind, value in filled.items()}
        kinds += _kinds_in(left, number)
    text = SLOT.sub(lambda slot: "\0" + values.get((slot[1], int(slot[2])), ""), pattern.text)
    text = re.sub(r"\b([Aa])n? \0+(\S+)", lambda found: found[1] + english.with_article(found[2])[1:], text)
    return english.capitalised(text.replace("\0", "")), " ".join(sorted(set(kinds)))


def unfilled(pattern: Pattern) -> str:
    """As an example for a user to read."""
    shown = {"before": "", "adverb": "", "place": "[site]", "side": "[side]", "size": "[size]"}
    return english.capitalised(SLOT.sub(lambda slot: shown[slot[1]], pattern.text))


def _noun(sentence: Sentence, mention: Mention) -> str:
    """The noun that adjectives before this wording would describe: none in "tortuous aorta" or "heart is enlarged"."""
    words = [token.word for token in sentence.tokens[mention.piece.start : mention.piece.end + 1]]
    own, following = words[: mention.piece.end - mention.piece.start], words[-1]
    inside = any(mention.piece.start < piece.start < mention.piece.end for piece in mention.attributes)
    if inside or english.COPULAS.intersection(own) or "in" in own:
        return ""
    if english.singular(following) in _FINDING_NOUNS and len(words) > len(own):
        return following
    noun = own[own.index("of") - 1] if "of" in own else own[-1]
    is_part = english.singular(noun) in anatomy.ORGAN_OF_WORD or noun in ("silhouette", "contour", "size")
    modifies = len(words) > len(own) and any(
        piece.start == mention.piece.end and piece.kind in (Kind.SITE, Kind.UNREAD, Kind.KEYWORD, Kind.SIDE)
        for piece in sentence.pieces
    )
    return "" if is_part or modifies or english.is_adjective(noun) else noun


def _adjectives_before(sentence: Sentence, mention: Mention) -> list[Piece]:
    run, start = list[Piece](), mention.piece.start
    for piece in sorted(mention.attributes, key=lambda piece: (-piece.start, piece.kind == Kind.SIDE)):
        is_next = piece.end == start or (run and piece.start == run[0].start)
        if is_next and not sentence.tokens[piece.end - 1].word.endswith("ly"):
            run, start = [piece, *run], piece.start
    return run


def _other_slots(
    sentence: Sentence, pieces: Sequence[Piece], implied: Collection[str]
) -> list[tuple[list[Piece], str]]:
    def word(at: int) -> str:
        return sentence.tokens[at].word if 0 <= at < len(sentence.tokens) else ""

    slots: dict[str, list[Piece]] = {}
    for piece in pieces:
        if piece.kind == Kind.SIZE:
            slots.setdefault("size", [piece])
        elif piece.kind == Kind.GRADE and (word(piece.end - 1).endswith("ly") or piece.value == "borderline"):
            slots.setdefault("adverb", [piece]) if word(piece.end).isalpha() and word(piece.end) != "and" else None
        elif piece.kind == Kind.SITE:
            own = [p for p in pieces if p.kind == Kind.SIDE and piece.start in (p.start, p.end)] + [piece]
            follows = word(own[0].start - 1 - (word(own[0].start - 1) == "the")) in english.PREPOSITIONS
            is_noun = word(piece.end - 1) not in anatomy.ADJECTIVES
            if follows and is_noun and (len(own) > 1 or not anatomy.site_key(piece.value) <= set(implied)):
                slots.setdefault("place", own)
        elif piece.kind == Kind.SIDE and (word(piece.start - 2), word(piece.start - 1)) == ("on", "the"):
            slots.setdefault("side", [piece]) if not word(piece.end).isalpha() else None
    return [(own, slot) for slot, own in slots.items()]


def _kind_of(piece: Piece, number: int) -> str:
    if piece.kind == Kind.SIZE:
        return f"size{piece.value.count('x') + 1}:{number}"
    return f"{'count' if piece.value in attributes.COUNTS else piece.kind.name.lower()}:{number}"


def _kinds_in(finding: Finding, number: int) -> list[str]:
    pieces = [Piece(Kind.DESCRIPTOR, name, 0, 0) for name in finding.descriptors]
    given = {Kind.SIDE: finding.side, Kind.SITE: finding.site, Kind.SIZE: finding.size, Kind.GRADE: finding.grade}
    return [_kind_of(piece, number) for piece in pieces + [Piece(k, v, 0, 0) for k, v in given.items() if v]]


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
        return "" if finding.side and " of " in site else " ".join(filter(None, ["the", finding.side, site]))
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
    stays = noun in ("lung", "node", "spine", "bone") or (is_modified and noun not in ("aorta", "base", "apex"))
    return noun if stays else anatomy.ADJECTIVE_OF.get(noun, noun)
