"""A sentence's phrases and clauses, and how far each cue reaches in them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evidraft.findings import Status
from evidraft.reading.language import attributes, english
from evidraft.reading.language.cues import Cue, Reach
from evidraft.reading.parsing.tagging import ATTRIBUTES, Kind, Piece

_LISTING = (",", "and", "or")
_STRENGTH = {Status.PRESENT: 0, Status.POSSIBLE: 1, Status.ABSENT: 2, Status.MENTIONED: 3}


@dataclass(eq=False)
class Phrase:
    """The pieces between two joints."""

    opener: str  # a joint, "link" or "stop"; empty for the first
    pieces: list[Piece] = field(default_factory=list)
    findings: list[Piece] = field(default_factory=list)  # the keywords among them that can be denied
    normal: bool = False  # it calls something normal
    opens_clause: bool = False

    def has(self, *kinds: Kind) -> bool:
        for piece in self.pieces:  # noqa: SIM110 (the parser's commonest call, and a generator slows it)
            if piece.kind in kinds:
                return True
        return False

    @property
    def has_head(self) -> bool:
        """Whether it names a finding, known or not."""
        return bool(self.findings) or self.has(Kind.UNREAD)


def scoped(pieces: Sequence[Piece], findings: set[Piece]) -> list[Phrase]:
    """The phrases, with a status for each of their pieces."""
    phrases = _phrases(pieces, findings)
    for clause in _clauses(phrases):
        _apply_cues(clause)
        _hedge_alternatives(clause)
        _mark_normal(clause)
    for label, value in itertools.pairwise(phrases):
        if value.opener == ":" and (label.findings or (label.has_head and not value.has_head)):
            _answer_label(label, value)
    return [phrase for phrase in phrases if phrase.pieces]


def _phrases(pieces: Sequence[Piece], findings: set[Piece]) -> list[Phrase]:
    phrases = [Phrase("")]
    for piece in pieces:
        last = phrases[-1]
        if piece.kind in (Kind.JOINT, Kind.STOP, Kind.LINK):
            opener = piece.value if piece.kind == Kind.JOINT else piece.kind.name.lower()
            if last.pieces or last.opener == ":":
                phrases.append(Phrase(opener))
            elif last.opener in (",", "and", "(", ")") and opener != ",":  # ", and" is one joint
                last.opener = opener
            continue
        if piece.kind == Kind.CUE and last.has_head and _starts_phrase(piece, pieces):
            phrases.append(last := Phrase("link" if piece.value.status == Status.POSSIBLE else "with"))
        last.pieces.append(piece)
        if piece in findings:
            last.findings.append(piece)
    return phrases


def _starts_phrase(cue: Piece, pieces: Sequence[Piece]) -> bool:
    """ "A mass *without* edema", "opacity *suggesting* pneumonia": but not the "not" of "the wall is not thick"."""
    if cue.value.reach != Reach.FORWARD:
        return False
    before = next((piece for piece in pieces if piece.end == cue.start), None)
    return cue.value.status != Status.ABSENT or not (before and before.kind == Kind.VERB)


def _clauses(phrases: Sequence[Phrase]) -> Iterator[list[Phrase]]:
    clause: list[Phrase] = []
    complete = False  # the clause so far could stand alone
    last_or = max((at for at, phrase in enumerate(phrases) if phrase.opener == "or"), default=-1)
    for at, phrase in enumerate(phrases):
        is_label = at + 1 < len(phrases) and phrases[at + 1].opener == ":"
        if phrase.opener in (",", "and"):
            opens = is_label or (complete and _says_something_new(phrase, phrases[at + 1 : last_or + 1]))
        else:
            opens = phrase.opener in ("stop", "with", ":")
        if opens and clause:
            yield clause
            clause, complete = [], False
        phrase.opens_clause = not clause
        clause.append(phrase)
        complete = complete or phrase.has(Kind.VERB, Kind.CUE, Kind.NORMAL)
    yield clause


def _says_something_new(phrase: Phrase, up_to_or: Sequence[Phrase]) -> bool:
    """As in "no effusion, mild cardiomegaly", instead of going on with a list."""
    if not phrase.pieces:
        return False
    first = phrase.pieces[0]
    if phrase.has(Kind.NORMAL) or (first.kind == Kind.CUE and first.value.reach != Reach.BACK):
        return True
    is_listed = bool(up_to_or) and all(other.opener in _LISTING for other in up_to_or)
    if is_listed and not phrase.has(Kind.VERB):
        return False
    if phrase.has(Kind.VERB) and not any(piece.value in english.SEEN for piece in phrase.pieces):
        return True
    is_telling = first.kind in (Kind.SIDE, Kind.SIZE, Kind.GRADE, Kind.CHANGE)
    is_described = first.kind == Kind.DESCRIPTOR and first.value not in ("focal", "acute", "suspicious", "displaced")
    return (
        is_telling
        or is_described
        or first.value in (*english.ARTICLES, "findings", "this")
        or _back_cue(phrase) is not None
    )


def _back_cue(phrase: Phrase) -> Piece | None:
    return next((p for p in phrase.pieces if p.kind == Kind.CUE and _reach(p, phrase) == Reach.BACK), None)


def _reach(cue: Piece, phrase: Phrase) -> Reach:
    """A cue that works either way looks back if nothing follows it in its phrase."""
    if cue.value.reach != Reach.EITHER:
        return cue.value.reach
    later = [piece for piece in phrase.pieces if piece.end > cue.end]
    if any(piece in phrase.findings for piece in later):
        return Reach.NEXT
    return Reach.BACK if phrase.findings or not any(piece.kind == Kind.UNREAD for piece in later) else Reach.NEXT


def _apply_cues(clause: Sequence[Phrase]) -> None:
    lasting: Cue | None = None
    passing: Cue | None = None
    for at, phrase in enumerate(clause):
        if phrase.opener not in ("or", "link"):
            passing = None
        for piece in phrase.pieces:
            if piece.kind == Kind.CUE:
                reach = _reach(piece, phrase)
                leads_on = at + 1 < len(clause) and clause[at + 1].opener == "link" and phrase.pieces[-1] is piece
                if reach == Reach.BACK and not (leads_on and piece.value.reach == Reach.EITHER):
                    for subject in _subjects(clause, at, piece):
                        _set(subject, piece.value)
                elif reach != Reach.FORWARD:
                    passing = piece.value
                elif lasting is None or _STRENGTH[piece.value.status] > _STRENGTH[lasting.status]:
                    lasting = piece.value
                _set(piece, piece.value)
            if lasting:
                _set(piece, lasting)
            if passing:
                _set(piece, passing)


def _subjects(clause: Sequence[Phrase], at: int, cue: Piece) -> Iterator[Piece]:
    """What a cue is said of: its own phrase, and the list that the phrase ends."""
    own = [piece for piece in clause[at].pieces if piece.end < cue.end]
    yield from own
    is_headless = not any(piece.kind in (Kind.KEYWORD, Kind.UNREAD, Kind.SITE) for piece in own)
    if is_headless and clause[at].opener == "link" and clause[at].pieces[-1] is not cue:
        return
    in_list = is_headless or clause[at].opener in ("and", "or")
    is_one = clause[at].opener == "and" and any(piece.value in ("is", "has", "was") for piece in own)
    while at and in_list and not (is_one and not is_headless):
        at -= 1
        if _back_cue(clause[at]) or (clause[at].has(Kind.VERB) and not is_headless):
            break
        yield from clause[at].pieces
        if is_headless and clause[at].has_head:
            is_headless, in_list = False, clause[at].opener in ("and", "or")
        else:
            in_list = clause[at].opener in _LISTING


def _set(piece: Piece, cue: Cue) -> None:
    if _STRENGTH[cue.status] > _STRENGTH[piece.status]:
        piece.status, piece.change = cue.status, cue.change


def _hedge_alternatives(clause: Sequence[Phrase]) -> None:
    """ "Atelectasis or pneumonia" asserts neither."""
    for one, other in itertools.pairwise(clause):
        if other.opener == "or" and one.has_head and other.has_head:
            for piece in (*one.findings[-1:], *other.findings[:1]):
                _set(piece, Cue(Status.POSSIBLE, Reach.NEXT))


def _mark_normal(clause: Sequence[Phrase]) -> None:
    """ "The heart, the vessels and the hila are normal in size and contour" is normal throughout."""
    is_normal = False
    for phrase in clause:
        normal = next((p for p in phrase.pieces if p.kind == Kind.NORMAL and p.status != Status.ABSENT), None)
        is_regular = phrase.has(Kind.SITE) and not phrase.findings and not phrase.has(Kind.SIZE, Kind.GRADE)
        is_regular = is_regular and any(piece.value in attributes.REGULAR for piece in phrase.pieces)
        is_normal = is_normal or bool(normal) or is_regular
        for finding in phrase.findings if normal else ():
            assert normal
            first, last = sorted((finding.end, normal.end))
            between = [piece for piece in phrase.pieces if first < piece.end < last]
            if not any(piece.kind in (Kind.PREPOSITION, Kind.RELATION, Kind.CUE) for piece in between):
                _set(finding, Cue(Status.ABSENT, Reach.NEXT))  # "the markings are normal"
    for phrase in clause if is_normal else ():
        is_abnormal = any(piece.status != Status.ABSENT for piece in phrase.findings)
        is_detailed = phrase.has(Kind.SIZE, Kind.GRADE) and not phrase.has(Kind.NORMAL)
        phrase.normal = not (is_abnormal or is_detailed)


def _answer_label(label: Phrase, value: Phrase) -> None:
    """ "Pneumothorax: none." """
    telling = [piece for piece in value.pieces if piece.kind not in (Kind.FILLER, Kind.VERB, Kind.PREPOSITION)]
    if not any(piece.value not in tuple(".[]_*") for piece in value.pieces):
        cue = Cue(Status.MENTIONED, Reach.BACK)  # a field that nobody filled in
    elif value.normal or (telling and telling[0].value == "0"):
        cue = Cue(Status.ABSENT, Reach.BACK)
    elif cues := [piece for piece in telling if piece.kind == Kind.CUE]:
        is_answer = cues[0] is telling[0] or all(piece.kind in (Kind.CUE, *ATTRIBUTES) for piece in telling)
        if not is_answer:
            return
        cue = cues[0].value
    else:
        return
    for piece in (*label.pieces, *value.pieces):
        _set(piece, cue)
