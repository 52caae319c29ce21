"""What one sentence says."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from evidraft.findings import Finding, Laterality, Status
from evidraft.reading.language import anatomy, attributes, cues
from evidraft.reading.language.spelling import spelled_out
from evidraft.reading.language.tokens import Token
from evidraft.reading.lexicon import Lexicon, Wording
from evidraft.reading.parsing.attaching import attach
from evidraft.reading.parsing.scopes import Phrase, scoped
from evidraft.reading.parsing.tagging import ATTRIBUTES, Kind, Piece, tag
from evidraft.reading.vocabulary import Role

MOST_WORDS = 400  # that are parsed together; a longer run without a full stop is no sentence
_TURNED = {"levo": Laterality.LEFT, "dextro": Laterality.RIGHT}


@dataclass(frozen=True)
class Mention:
    finding: Finding
    piece: Piece  # its wording
    attributes: tuple[Piece, ...] = ()

    @property
    def wording(self) -> Wording:
        return self.piece.value

    @property
    def keyword(self) -> int:
        return self.wording.keyword


@dataclass(frozen=True, eq=False)
class Sentence:
    text: str
    tokens: tuple[Token, ...]
    phrases: tuple[Phrase, ...]
    mentions: tuple[Mention, ...]
    sequel: tuple[Piece, ...]  # attributes of the finding in the sentence before: "It measures 8 mm."
    organs: frozenset[str]  # that it names

    @property
    def pieces(self) -> Iterator[Piece]:
        return (piece for phrase in self.phrases for piece in phrase.pieces)

    def span(self, first: Piece, last: Piece | None = None) -> tuple[int, int]:
        """Characters of its text."""
        return self.tokens[first.start].start, self.tokens[(last or first).end - 1].end

    def written(self, first: Piece, last: Piece | None = None) -> str:
        return self.text[slice(*self.span(first, last))]

    def routine(self) -> list[Piece]:
        """The pieces that call something normal, or deny it."""
        return [p for phrase in self.phrases for p in phrase.pieces if phrase.normal or p.status == Status.ABSENT]

    def unplaced(self) -> list[Piece]:
        """What it asserts beyond its findings and their attributes."""
        placed = {*self.routine(), *self.sequel, *(piece for m in self.mentions for piece in (m.piece, *m.attributes))}
        named = {at for m in self.mentions for at in range(m.piece.start, m.piece.end)}
        return [
            piece
            for piece in self.pieces
            if piece.kind in (*ATTRIBUTES, Kind.UNREAD, Kind.RELATION) and piece not in placed
            if not named.issuperset(range(piece.start, piece.end))
        ]

    def excepts(self) -> bool:
        """ "The lungs are otherwise clear." """
        return any(token.word in cues.EXCEPTING for token in self.tokens)


def parse(text: str, lexicon: Lexicon) -> Sentence:
    tokens = spelled_out(text)
    words, roles = [token.word for token in tokens], lexicon.vocabulary.roles
    phrases, mentions, loose = list[Phrase](), list[Mention](), list[Piece]()
    for start in range(0, len(words), MOST_WORDS):
        pieces = tag(words[start : start + MOST_WORDS], lexicon)
        for piece in pieces if start else ():
            piece.start, piece.end = piece.start + start, piece.end + start
        keywords = [piece for piece in pieces if piece.kind == Kind.KEYWORD]
        own = scoped(pieces, {piece for piece in keywords if roles[piece.value.keyword] == Role.FINDING})
        heads, loose = attach(own, lexicon)
        found = [_mention(head.piece, group, lexicon) for head in heads for group in head.groups]
        found += [_plain(p, pieces, lexicon) for p in keywords if roles[p.value.keyword] != Role.FINDING]
        phrases, mentions = phrases + own, mentions + sorted(found, key=lambda mention: mention.piece.start)
    sites = [piece.value for phrase in phrases for piece in phrase.pieces if piece.kind == Kind.SITE]
    organs = frozenset().union(*map(anatomy.organs_of, [*sites, *(m.wording.phrase for m in mentions)]))
    is_sequel = not any(phrase.findings or phrase.normal for phrase in phrases) and _follows_on(phrases)
    return Sentence(text, tuple(tokens), tuple(phrases), tuple(mentions), tuple(loose) if is_sequel else (), organs)


def described(finding: Finding, pieces: Iterable[Piece]) -> Finding:
    """The finding with these attributes, where it has none of their kind."""
    values: dict[Kind, list[str]] = {}
    for piece in sorted(pieces, key=lambda piece: piece.start):
        values.setdefault(piece.kind, []).append(piece.value)
    if not values:
        return finding
    descriptors = tuple(dict.fromkeys([*finding.descriptors, *values.get(Kind.DESCRIPTOR, ())]))
    side = finding.side or next(map(Laterality, values.get(Kind.SIDE, ())), None)
    sites = list(dict.fromkeys(values.get(Kind.SITE, ())))
    return replace(
        finding,
        side=side or (Laterality.BILATERAL if attributes.BOTH_SIDES.intersection(descriptors) else None),
        site=finding.site or ", ".join(sites) or None,
        size=finding.size or next(iter(values.get(Kind.SIZE, ())), None),
        grade=finding.grade or next(iter(values.get(Kind.GRADE, ())), None),
        change=", ".join(dict.fromkeys(filter(None, [finding.change, *values.get(Kind.CHANGE, ())]))) or None,
        descriptors=descriptors,
    )


def _mention(piece: Piece, group: Sequence[Piece], lexicon: Lexicon) -> Mention:
    wording: Wording = piece.value
    name = lexicon.vocabulary.names[wording.keyword]
    for level in (p for p in group if p.value in ("cervical", "thoracic", "lumbar", "thoracolumbar")):
        if level.kind == Kind.DESCRIPTOR and lexicon.organs[wording.keyword] == {"bone"}:  # "thoracic spondylosis"
            level.kind, level.value = Kind.SITE, f"{level.value} spine"
    idle = [p for p in group if p.kind == Kind.SITE and lexicon.goes_without_saying(wording.keyword, p.value)]
    idle += [p for p in group if p.kind == Kind.DESCRIPTOR and p.end == piece.end]  # "non-enhancing", of enhancement
    kept = tuple(p for p in group if not any(p.start == site.start for site in idle))  # nor the side of a plural
    turned = next((side for prefix, side in _TURNED.items() if wording.phrase.startswith(prefix)), None)
    finding = Finding(name, piece.status, turned, change=piece.change, descriptors=(wording.phrase,) * wording.narrower)
    return Mention(described(finding, kept), piece, kept)


def _plain(piece: Piece, pieces: Sequence[Piece], lexicon: Lexicon) -> Mention:
    """A keyword that is no finding. "No mass in the left kidney" still pictures that kidney."""
    keyword = piece.value.keyword
    role = lexicon.vocabulary.roles[keyword]
    is_denied = role == Role.TECHNIQUE and piece.status == Status.ABSENT
    sides = [p for p in pieces if role == Role.ANATOMY and p.kind == Kind.SIDE and 0 <= piece.start - p.end <= 1]
    finding = Finding(lexicon.vocabulary.names[keyword], Status.ABSENT if is_denied else Status.PRESENT)
    return Mention(described(finding, sides), piece, tuple(sides))


def _follows_on(phrases: Sequence[Phrase]) -> bool:
    """Not "Left upper lobe." or "Stable chest.", which may start something new."""
    pieces = [piece for phrase in phrases for piece in phrase.pieces]
    is_anaphoric = any(piece.value in ("it", "they", "this", "these", "largest") for piece in pieces[:2])
    return is_anaphoric or not any(piece.kind in (Kind.SITE, Kind.UNREAD) for piece in pieces)
