"""A sentence's words as pieces: wordings of keywords, cues, attributes, and what joins them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from evidraft.findings import Laterality, Status
from evidraft.reading.language import anatomy, attributes, cues, english
from evidraft.reading.language.spelling import is_size
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.vocabulary import Role


class Kind(Enum):
    KEYWORD = auto()  # its value is a Wording
    CUE = auto()  # a Cue
    SIDE = auto()
    SITE = auto()
    SIZE = auto()
    GRADE = auto()
    CHANGE = auto()
    DESCRIPTOR = auto()
    NORMAL = auto()
    JOINT = auto()  # a comma, "and", "or", "with", a colon
    STOP = auto()
    LINK = auto()
    RELATION = auto()
    PREPOSITION = auto()
    VERB = auto()
    COMPARISON = auto()
    FILLER = auto()
    UNREAD = auto()


PLACES = (Kind.SIDE, Kind.SITE)
ATTRIBUTES = (*PLACES, Kind.SIZE, Kind.GRADE, Kind.CHANGE, Kind.DESCRIPTOR)


@dataclass(eq=False, slots=True)
class Piece:
    kind: Kind
    value: Any
    start: int  # words of its sentence
    end: int
    status: Status = Status.PRESENT
    change: str | None = None  # that a cue gave it


Tag = tuple[Kind, Any]

_JOINTS = {word: word for word in (",", "and", "or", "with", ":", "(", ")")}
_JOINTS |= {"versus": "or", "/": "or", "plus": "and", "+": "and", "-": ":", "=": ":", "\t": ":"}
_TABLE: dict[tuple[str, ...], Tag] = {
    **{phrase: (Kind.FILLER, phrase[0]) for phrase in attributes.FILLERS},
    **{(word,): (Kind.FILLER, word) for word in cues.EXCEPTING},
    **{(word,): (Kind.PREPOSITION, word) for word in english.PREPOSITIONS | {"into", "across"}},
    **{(word,): (Kind.VERB, word) for word in attributes.VERBS},
    **{(word,): (Kind.COMPARISON, word) for word in cues.COMPARISONS},
    **{(word,): (Kind.JOINT, joint) for word, joint in _JOINTS.items()},
    **{("and", "/", "or"): (Kind.JOINT, "or"), ("as", "well", "as"): (Kind.JOINT, "and")},
    **dict.fromkeys(cues.RELATIONS, (Kind.RELATION, None)),
    **dict.fromkeys(cues.LINKS, (Kind.LINK, None)),
    **{phrase: (Kind.STOP, phrase[0]) for phrase in cues.STOPS},
    **{phrase: (Kind.NORMAL, phrase[-1]) for phrase in cues.NORMAL},
    **{phrase: (Kind.DESCRIPTOR, name) for phrase, name in attributes.DESCRIPTORS.items()},
    **{phrase: (Kind.GRADE, grade) for phrase, grade in attributes.GRADES.items()},
    **{phrase: (Kind.SIDE, side) for phrase, side in attributes.SIDES.items()},
    **{phrase: (Kind.CHANGE, " ".join(phrase)) for phrase in attributes.CHANGES},
    **{phrase: (Kind.CUE, cue) for phrase, cue in cues.CUES.items()},
    **{phrase: (Kind.UNREAD, " ".join(phrase)) for phrase in cues.LOOKALIKES if phrase != ("normal",)},
}
_BEGINNINGS = {phrase[:length] for phrase in _TABLE for length in range(1, len(phrase) + 1)}
_TAKEN = ""  # stands for a word of a finding's wording, so that "clear cell carcinoma" holds no cue
_FORMER = {"previously", "formerly", "was", "from", "prior"}


def is_content(word: str) -> bool:
    """A word that could name a thing or a finding."""
    kind = _TABLE.get((word,), (Kind.UNREAD,))[0]
    return word[:1].isalpha() and kind in (Kind.UNREAD, Kind.DESCRIPTOR) and not english.is_placeholder(word)


def tag(words: Sequence[str], lexicon: Lexicon) -> list[Piece]:
    """In the order of their last words. A site or a side may be a keyword too, and is then both pieces."""
    free, keywords = list(words), []
    for wording, places in lexicon.find(words):
        keywords.append(Piece(Kind.KEYWORD, wording, places[0], places[-1] + 1))
        if places[0] and words[places[0] - 1] == "non":  # "non-enhancing" denies it, and may be a descriptor too
            keywords[-1].status = Status.ABSENT
        elif lexicon.vocabulary.roles[wording.keyword] not in (Role.SIDE, Role.ANATOMY, Role.REGION):
            for at in places:
                free[at] = _TAKEN
    pieces = _refined(list(_pieces(free)), words)
    return sorted([*pieces, *keywords], key=lambda piece: piece.end) if keywords else pieces


def _pieces(words: Sequence[str]) -> Iterator[Piece]:
    at = 0
    while at < len(words):
        word = words[at]
        if word == _TAKEN:
            at += 1
            continue
        piece = _phrase(words, at) if (word,) in _BEGINNINGS else None
        if piece is None and word in anatomy.BOTH:
            yield Piece(Kind.SIDE, Laterality.BILATERAL, at, at + 1)
            piece = Piece(Kind.SITE, anatomy.BOTH[word], at, at + 1)
        elif piece is None and is_size(word):
            piece = Piece(Kind.SIZE, word, at, at + 1)
        elif piece is None and _is_site_word(word):
            end = at + 1
            while step := _site_goes_on(words, end):
                end += step
            piece = Piece(Kind.SITE, " ".join(words[at:end]), at, end)
        piece = piece or Piece(Kind.UNREAD if word[0].isalnum() or word[0] == "_" else Kind.FILLER, word, at, at + 1)
        yield piece
        at = piece.end


def _site_goes_on(words: Sequence[str], at: int) -> int:
    """By how many words: "upper *lobe*", "tail *of the pancreas*"."""
    step = 2 if list(words[at : at + 2]) == ["of", "the"] and not anatomy.is_position(words[at - 1]) else 0
    return (
        step + 1 if at + step < len(words) and _is_site_word(words[at + step]) and not _phrase(words, at + step) else 0
    )


def _phrase(words: Sequence[str], start: int) -> Piece | None:
    """The table's longest phrase that starts here."""
    best, phrase = None, tuple[str, ...]()
    for at in range(start, min(len(words), start + 8)):
        if (*phrase, words[at]) in _BEGINNINGS:
            phrase = (*phrase, words[at])
            best = Piece(*_TABLE[phrase], start, at + 1) if phrase in _TABLE else best
        elif not (phrase and words[at] in cues.INSIDE_CUES):
            break
    return best


@lru_cache(maxsize=50_000)
def _is_site_word(word: str) -> bool:
    return bool(word) and (english.singular(word) in anatomy.ORGAN_OF_WORD or anatomy.is_position(word))


def _refined(pieces: list[Piece], words: Sequence[str]) -> list[Piece]:
    """What a piece is by its neighbours."""
    refined: list[Piece] = []
    for at, piece in enumerate(pieces):
        following = pieces[at + 1 : at + 4]
        touches = bool(following) and following[0].start == piece.end
        if piece.kind == Kind.SITE:
            refined += _site(piece, following, refined, words)
            continue
        if piece.value == "both" and words[piece.end : piece.end + 1] and _names_a_pair(words[piece.end]):
            piece.kind, piece.value = Kind.SIDE, Laterality.BILATERAL
        elif (
            piece.kind == Kind.SIZE and touches and (following[0].kind == Kind.RELATION or following[0].value == "from")
        ):
            is_compared = len(following) > 1 and following[1].kind in (Kind.SIZE, Kind.COMPARISON)
            piece.kind = Kind.SIZE if is_compared else Kind.UNREAD  # a distance
        elif piece.kind == Kind.SIZE and (back := _former(refined)):
            start = refined[-back].start
            piece = Piece(Kind.CHANGE, f"previously {piece.value}", start, piece.end)
            del refined[-back:]
        elif piece.kind == Kind.GRADE and touches and following[0].kind in (Kind.DESCRIPTOR, Kind.CHANGE):
            if words[piece.end - 1].endswith("ly"):  # "mildly displaced" grades the displacement
                following[0].value, following[0].start = f"{words[piece.start]} {following[0].value}", piece.start
                continue
        elif piece.start and touches and words[piece.start] == "?" and words[piece.end] in ("no", "none", "yes"):
            piece.kind, piece.value = Kind.JOINT, ":"
        refined.append(piece)
    return refined


def _names_a_pair(word: str) -> bool:
    return _is_site_word(word) or english.is_plural(word)


def _former(before: Sequence[Piece]) -> int:
    """How many of the last pieces say that a size is an earlier one: "previously measuring about"."""
    for back, piece in enumerate(reversed(before[-4:]), 1):
        if piece.value in _FORMER and (piece.value != "was" or any(p.kind == Kind.SIZE for p in before[-12:])):
            return back
        if piece.kind not in (Kind.FILLER, Kind.PREPOSITION, Kind.VERB):
            break
    return 0


def _site(piece: Piece, following: Sequence[Piece], before: Sequence[Piece], words: Sequence[str]) -> list[Piece]:
    *leading, last = piece.value.split()
    if anatomy.is_position(last) and not last[-1].isdigit():
        later = next((other for other in following if other.kind not in (Kind.JOINT, Kind.SIDE)), None)
        is_joined = following and following[0].kind == Kind.JOINT and following[0].start == piece.end
        others = later.value.split() if later and later.kind == Kind.SITE else [""]
        if later and is_joined and anatomy.is_position(others[0]) and not anatomy.is_position(others[-1]):
            noun = english.singular(others[-1])  # "middle and lower lobes"
            piece.value, later.value = f"{piece.value} {noun}", " ".join([*others[:-1], noun])
            return [piece]
        is_view = words[piece.end : piece.end + 1] and words[piece.end] in english.PICTURES
        piece.kind = Kind.FILLER if is_view else Kind.DESCRIPTOR
        return [piece]
    if last == "vertebrae" and leading[-1:] in (["cervical"], ["thoracic"], ["lumbar"]):
        last = "spine"
    one = english.singular(last)
    is_pair = one != last and (one in anatomy.PAIRED or (one == "lobe" and leading))
    piece.value = " ".join([*leading, one if is_pair else anatomy.NOUN_OF.get(last, last)])
    has_side = any(other.kind == Kind.SIDE or other.value == "one" for other in (*before[-3:], *following[:1]))
    return (
        [Piece(Kind.SIDE, Laterality.BILATERAL, piece.start, piece.end), piece] if is_pair and not has_side else [piece]
    )
