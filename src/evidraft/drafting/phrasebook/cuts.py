"""Cutting a finding's attributes out of a signed sentence, which leaves slots."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from evidraft.drafting.phrasebook.slots import kind_of
from evidraft.findings import Finding
from evidraft.reading.language import anatomy, english
from evidraft.reading.parsing.sentence import Mention, Sentence, described
from evidraft.reading.parsing.tagging import ATTRIBUTES, Kind, Piece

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
            kinds += [kind_of(piece, number) for piece in run]
        left = [piece for piece in left if piece not in run]
        for pieces, slot in _other_slots(sentence, left, known):
            start, end = sentence.span(pieces[0], pieces[-1])
            if slot == "place" and sentence.tokens[pieces[0].start - 1].word == "the":
                start = sentence.tokens[pieces[0].start - 1].start
            edits.append((start, end + (slot == "adverb"), f"{{{slot}{number}}}"))
            kinds += [kind_of(piece, number) for piece in pieces]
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
