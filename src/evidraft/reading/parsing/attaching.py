"""Tying each side, site, size, grade, change and descriptor to its own finding."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evidraft.findings import Laterality, Status
from evidraft.reading.language import anatomy, english
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.parsing.scopes import Phrase
from evidraft.reading.parsing.tagging import ATTRIBUTES, PLACES, Kind, Piece

_CONTINUING = english.PRONOUNS | {"largest", "one"}
_MOST_GROUPS = 16  # places of one finding in one sentence


@dataclass(eq=False)
class Head:
    """A finding's wording, with one group of attributes for each finding that it stands for."""

    piece: Piece
    phrase: Phrase
    groups: list[list[Piece]] = field(default_factory=lambda: [[]])

    def placed(self) -> list[Piece]:
        return [piece for piece in self.groups[0] if piece.kind in PLACES]


def attach(phrases: Sequence[Phrase], lexicon: Lexicon) -> tuple[list[Head], list[Piece]]:
    """The findings, and the attributes that may continue the sentence before."""
    heads: list[Head] = []
    current: list[Head] | None = []  # None after a finding that is no keyword
    waiting: list[list[Piece]] = []
    loose: list[Piece] = []
    for at, phrase in enumerate(phrases):
        own = list(_attributes(phrase))
        if phrase.findings:
            current = _distribute(phrase, own)
            for group in reversed(waiting):
                for head in current:
                    _add(head, group, is_before=True)
            heads += current
            waiting = []
        elif phrase.normal or not _continues(phrase):
            current, waiting = None, []
        elif _leads(phrase, phrases[at + 1 : at + 2], bool(current), phrases[at - 1] if at else None):
            waiting.append(own)
        elif current is not None:
            for group in (*waiting, own):
                for head in _last_run(current):
                    _add(head, group, is_new_place=phrase.opener in ("and", "or"))
                loose += [] if current else [piece for piece in group if piece.status == Status.PRESENT]
            waiting = []
    _share_places(heads, phrases, lexicon)
    return heads, loose


def _attributes(phrase: Phrase) -> Iterator[Piece]:
    """Not those of a landmark: "a nodule near the left hilum" has no side. Nor what is pictured."""
    verb = next((piece for piece in phrase.pieces if piece.value in english.SHOWING_FORMS), None)
    subject = [piece for piece in phrase.pieces if verb and piece.end < verb.end]
    pictured = verb.start if verb and any(p.value in ("of", "through") for p in subject) else 0
    for piece in phrase.pieces:
        if piece.kind == Kind.RELATION and not any(other.end > piece.end for other in phrase.findings):
            return
        if piece.kind in ATTRIBUTES and not (piece.kind == Kind.SITE and piece.end <= pictured):
            yield piece


def _continues(phrase: Phrase) -> bool:
    """Whether a phrase with no finding speaks of one that stands elsewhere."""
    first = phrase.pieces[0]
    if first.value in _CONTINUING or first.kind in (Kind.VERB, Kind.RELATION) or phrase.opener == ":":
        return not (first.value in ("its", "their") and phrase.has(Kind.SITE))
    kinds = [piece.kind for piece in phrase.pieces]
    has_subject = Kind.SITE in kinds and Kind.VERB in kinds[kinds.index(Kind.SITE) :]
    is_placing = first.kind == Kind.PREPOSITION
    return not has_subject and (is_placing or Kind.UNREAD not in kinds)


def _leads(phrase: Phrase, following: Sequence[Phrase], has_head: bool, before: Phrase | None) -> bool:
    """Whether attributes stand before their noun, as in "small left and large right effusions"."""
    if following and before is None and phrase.pieces[0].kind == Kind.PREPOSITION:  # "In the left base there is"
        return True
    if not following or following[0].opener not in (",", "and", "or", ":") or not phrase.has(*ATTRIBUTES):
        return False
    if following[0].opener == ":" or before is None:
        return True
    if phrase.has(Kind.PREPOSITION, Kind.CUE) or following[0].opens_clause or phrase.opener == ":":
        return not has_head and not following[0].opens_clause
    first = following[0].pieces[0]
    if not has_head or phrase.opens_clause or phrase.pieces[0].value in ("a", "an"):
        return True
    ends_in_place = before.pieces[-1].kind in PLACES and phrase.has(*PLACES)
    return following[0].opener != "," and not ends_in_place and phrase.has(first.kind) and first.kind in ATTRIBUTES


def _distribute(phrase: Phrase, attributes: Sequence[Piece]) -> list[Head]:
    """Wordings that touch, as in "nodular opacity", share their attributes."""
    runs: list[list[Head]] = []
    for piece in phrase.findings:
        touches = bool(runs) and runs[-1][-1].piece.end >= piece.start
        if not (touches and runs[-1][-1].piece.value.keyword == piece.value.keyword):
            runs += [] if touches else [[]]
            runs[-1].append(Head(piece, phrase))
        else:
            runs[-1][-1].piece.end = piece.end
    for attribute in sorted(
        attributes, key=lambda a: min(abs(a.end - run[0].piece.end) for run in runs[:_MOST_GROUPS])
    ):
        for head in _owners(attribute, runs[:_MOST_GROUPS], phrase):
            is_taken = attribute.kind in (Kind.SIDE, Kind.SIZE, Kind.GRADE) and _of_kind(head.groups[0], attribute.kind)
            if not is_taken and _agrees(attribute, head):
                head.groups[0].append(attribute)
    return [head for run in runs for head in run]


def _owners(attribute: Piece, runs: Sequence[list[Head]], phrase: Phrase) -> list[Head]:
    earlier = [run for run in runs if run[0].piece.start <= attribute.start]
    later = runs[len(earlier) :]
    if earlier and attribute.end <= earlier[-1][-1].piece.end:
        return earlier[-1]
    if later:
        between = {p.kind for p in phrase.pieces if p.start >= attribute.end and p.end <= later[0][0].piece.start}
        is_apart = bool(between & {Kind.PREPOSITION, Kind.VERB, Kind.RELATION})
        if not (is_apart and earlier):
            is_anothers = is_apart and Kind.UNREAD in between and attribute.kind not in (*PLACES, Kind.CHANGE)
            return [] if is_anothers else later[0]
    noun = next((p for p in phrase.pieces if p.start >= attribute.end and p.kind not in ATTRIBUTES), None)
    is_anothers = noun is not None and noun.kind == Kind.UNREAD and attribute.kind in (Kind.GRADE, Kind.DESCRIPTOR)
    return [] if is_anothers else earlier[-1]


def _agrees(attribute: Piece, head: Head) -> bool:
    """ "The nodule is not calcified" does not make it a calcified one."""
    return attribute.status != Status.ABSENT or head.piece.status == Status.ABSENT


def _last_run(heads: Sequence[Head]) -> list[Head]:
    run = list(heads[-1:])
    for head in reversed(heads[:-1]):
        if head.piece.end < run[0].piece.start:
            break
        run.insert(0, head)
    return run


def _of_kind(group: Sequence[Piece], kind: Kind) -> list[Piece]:
    return [piece for piece in group if piece.kind == kind]


def _add(head: Head, pieces: Sequence[Piece], is_before: bool = False, is_new_place: bool = True) -> None:
    """Attributes from another phrase. With another side or site, they are another finding of the same keyword."""
    group = [piece for piece in pieces if _agrees(piece, head)]
    known = head.groups[0 if is_before else -1]
    sides, known_sides = ({piece.value for piece in _of_kind(own, Kind.SIDE)} for own in (group, known))
    if known_sides == {Laterality.BILATERAL} and not is_before and not is_new_place:  # "..., larger on the left"
        group, sides = [piece for piece in group if piece.kind not in (*PLACES, Kind.GRADE)], set()
    has_two_sites = is_new_place and _of_kind(group, Kind.SITE) and _of_kind(known, Kind.SITE)
    if not (has_two_sites or (sides and known_sides and sides != known_sides)):
        for own in head.groups if is_before or not any(piece.kind in PLACES for piece in group) else [known]:
            own += [p for p in group if p.kind not in (Kind.SIDE, Kind.SIZE, Kind.GRADE) or not _of_kind(own, p.kind)]
    elif len(head.groups) < _MOST_GROUPS:
        first, second = (group, known) if is_before else (known, group)
        lent = (Kind.GRADE, Kind.CHANGE, Kind.DESCRIPTOR) + (Kind.SIDE,) * _lends_side(first, second)
        second += [piece for piece in first if piece.kind in lent and not _of_kind(second, piece.kind)]
        first += [] if _of_kind(first, Kind.SITE) else _of_kind(second, Kind.SITE)
        head.groups.insert(0 if is_before else len(head.groups), group)


def _lends_side(first: Sequence[Piece], second: Sequence[Piece]) -> bool:
    """ "The right middle and lower lobes", but not "the right shoulder and the spine"."""
    organs = [anatomy.organs_of(" ".join(p.value for p in _of_kind(own, Kind.SITE))) for own in (first, second)]
    words = {word for piece in _of_kind(second, Kind.SITE) for word in piece.value.split()}
    return organs[0] == organs[1] and words.isdisjoint({"spine", "sternum", "lingula"})


def _share_places(heads: Sequence[Head], phrases: Sequence[Phrase], lexicon: Lexicon) -> None:
    """ "Left basilar opacity, atelectasis or pneumonia" and "scarring and atelectasis at the left base"."""
    number = {phrase: at for at, phrase in enumerate(phrases)}

    def lend(giver: Head, taker: Head, needs_organ: bool) -> None:
        own = lexicon.organs[taker.piece.value.keyword]
        sites = " ".join(piece.value for piece in _of_kind(giver.groups[0], Kind.SITE))
        there = anatomy.organs_of(sites) or lexicon.organs[giver.piece.value.keyword]
        is_alike = anatomy.are_near(own, there) and own != {"heart"} and bool((own and there) or not needs_organ)
        if (
            is_alike
            and not taker.placed()
            and (giver.piece.status == Status.ABSENT) == (taker.piece.status == Status.ABSENT)
        ):
            own_attributes = taker.groups[0]
            taker.groups = [own_attributes + [p for p in group if p.kind in PLACES] for group in giver.groups]

    pairs = list(itertools.pairwise(heads))
    for one, other in reversed(pairs):
        is_next = number[other.phrase] == number[one.phrase] + 1 and other.phrase.opener in ("and", "or")
        is_after = other.placed() and all(piece.start >= other.piece.end for piece in other.placed())
        if is_next and is_after and not other.phrase.opens_clause and not one.phrase.has(Kind.PREPOSITION):
            lend(other, one, needs_organ=False)
    for one, other in pairs:
        between = phrases[number[one.phrase] + 1 : number[other.phrase] + 1]
        openers = {phrase.opener for phrase in between}
        is_reading = bool(openers & {"link", "or"}) or other.piece.status == Status.POSSIBLE
        if one.placed() and between and "stop" not in openers and (is_reading or openers <= {"and", "with"}):
            lend(one, other, needs_organ=not is_reading)
