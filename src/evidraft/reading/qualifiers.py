"""The qualifiers of a yes, as findings: "right, upper lobe, 8 mm"."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from evidraft.errors import AnswerError
from evidraft.findings import Finding, Laterality, Status
from evidraft.reading.language import english
from evidraft.reading.language.spelling import spelled_out
from evidraft.reading.lexicon import Lexicon, Wording
from evidraft.reading.parsing.sentence import described
from evidraft.reading.parsing.tagging import ATTRIBUTES, Kind, Piece, tag
from evidraft.reading.vocabulary import Role, Vocabulary

MAX_QUALIFIER_LENGTH = 100
_NO_KEYWORDS = Lexicon(Vocabulary([]))
_IDLE = english.ARTICLES | english.SEEN | english.word_set("in on at of and . yes measuring region side is")
_ONCE = (Kind.SIZE, Kind.GRADE)


def split_qualifiers(text: str) -> tuple[str, ...]:
    parts = re.split(r"(?<!\d),|,(?!\d)", text)  # "1,5 cm" is one size
    return tuple(" ".join(part.split()).rstrip(".") for part in parts if any(map(str.isalnum, part)))


def findings_from(wording: Wording, qualifiers: Sequence[str], lexicon: Lexicon) -> list[Finding]:
    """One finding or, with two sides, two. What is no attribute stays as a remark."""
    name = lexicon.vocabulary.names[wording.keyword]
    if qualifiers and lexicon.vocabulary.roles[wording.keyword] not in (Role.FINDING, Role.ANATOMY):
        raise AnswerError(f"'{name}' takes no qualifiers: only findings and sites do")
    bare, pieces, remarks = Finding(name, descriptors=(wording.phrase,) * wording.narrower), list[Piece](), []
    for qualifier in qualifiers:
        own = _understood(qualifier)
        if own is not None:
            pieces += own
        elif (other := lexicon.get(qualifier)) and other.keyword == wording.keyword:  # "device: pacemaker"
            bare = replace(bare, descriptors=(*bare.descriptors, *[other.phrase] * other.narrower))
        else:
            remarks.append(qualifier)
    for at, piece in enumerate(pieces):
        piece.start = at
        if piece.kind == Kind.CUE and bare.status != Status.ABSENT:
            bare = replace(bare, status=piece.value.status, change=piece.value.change)
    kept = [p for p in pieces if p.kind != Kind.SITE or not lexicon.goes_without_saying(wording.keyword, p.value)]
    findings = []
    for group in _by_side(name, [piece for piece in kept if piece.kind != Kind.CUE]):
        further = [value for kind in _ONCE for value in _values(group, kind)[1:]]
        findings.append(replace(described(bare, group), remark=", ".join(dict.fromkeys(further + remarks)) or None))
    return findings


def _understood(qualifier: str) -> list[Piece] | None:
    """Its attributes and cues, or None if it holds anything else."""
    pieces = tag([token.word for token in spelled_out(qualifier[: MAX_QUALIFIER_LENGTH + 1])], _NO_KEYWORDS)
    telling = [piece for piece in pieces if piece.kind in ATTRIBUTES or piece.value not in _IDLE]
    cues = [piece.value for piece in telling if piece.kind == Kind.CUE]
    undoes = any(cue.status != Status.POSSIBLE and not cue.change for cue in cues)
    if len(qualifier) > MAX_QUALIFIER_LENGTH or (
        all(p.kind in (Kind.CUE, Kind.NORMAL, Kind.FILLER) for p in telling)
        and (undoes or any(p.kind == Kind.NORMAL for p in telling))
    ):
        raise AnswerError(f"'{qualifier[:40]}' is not a qualifier: give a side, site, size, grade or 'possible'")
    if undoes or any(piece.kind not in (*ATTRIBUTES, Kind.CUE) for piece in telling):
        return None
    kinds = [piece.kind for piece in telling]
    is_one_place = kinds.count(Kind.SIDE) > 1 and kinds[0] == Kind.SITE  # "junction of the left and right lobes"
    return None if is_one_place else telling


def _by_side(name: str, pieces: Sequence[Piece]) -> list[list[Piece]]:
    """With several sides, each kind of attribute is given once for each side, or else once before them all."""
    sides = [piece for piece in pieces if piece.kind == Kind.SIDE]
    values = _values(sides, Kind.SIDE)
    if len(values) < 2:
        return [list(pieces)]
    is_one_run = sides[-1].start - sides[0].start == len(sides) - 1  # "small, left, right"
    groups = [[side] for side in sides]
    for kind in ATTRIBUTES[1:]:
        own = [piece for piece in pieces if piece.kind == kind]
        is_shared = is_one_run and (len(own) == 1 or kind == Kind.DESCRIPTOR)
        is_paired = len(own) == len(sides) and not is_one_run and _alternate(sides, own)
        if (own and not (is_shared or is_paired)) or Laterality.BILATERAL in values:
            raise AnswerError(f"'{name}' has {english.series(values)} in one answer: give each finding its own")
        for at, group in enumerate(groups):
            group += own[at : at + 1] if is_paired else own
    return groups


def _alternate(sides: Sequence[Piece], others: Sequence[Piece]) -> bool:
    kinds = [piece.kind for piece in sorted([*sides, *others], key=lambda piece: piece.start)]
    return all(one != other for one, other in itertools.pairwise(kinds))


def _values(pieces: Iterable[Piece], kind: Kind) -> list[str]:
    return list(dict.fromkeys(str(piece.value) for piece in pieces if piece.kind == kind))
