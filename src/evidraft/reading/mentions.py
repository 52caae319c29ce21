"""Reading a report: its sentences and clauses, and whether each keyword in them is asserted, hedged or denied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

from evidraft.reading import english
from evidraft.reading.lexicon import Lexicon, Wording
from evidraft.reading.tokens import Token, Words, tokenize

_INSIDE = "<mention>"  # stands for a mention's words, so that "clear cell carcinoma" holds no cue


class Stance(Enum):
    ASSERTED = auto()
    HEDGED = auto()
    DENIED = auto()
    NORMAL = auto()  # part of "the heart is normal" or "no bony abnormality"


@dataclass(frozen=True)
class Mention:
    wording: Wording
    start: int  # tokens of its sentence
    end: int
    stance: Stance

    @property
    def keyword(self) -> int:
        return self.wording.keyword

    @property
    def affirmed(self) -> bool:
        return self.stance != Stance.DENIED


@dataclass(frozen=True)
class Sentence:
    tokens: tuple[Token, ...]
    stances: tuple[Stance, ...]  # one per token
    mentions: tuple[Mention, ...]

    @cached_property
    def words(self) -> Words:
        return tuple(token.word for token in self.tokens)

    @cached_property
    def free(self) -> tuple[int, ...]:
        """The positions of the words that belong to no mention's wording."""
        taken = {at for m in self.mentions for at in range(m.start, m.end) if self.words[at] in m.wording.words}
        return tuple(at for at in range(len(self.tokens)) if at not in taken)


def read(text: str, lexicon: Lexicon) -> list[Sentence]:
    tokens = tokenize(text)
    cues = [token.word for token in tokens]
    matches = lexicon.find(cues)
    for wording, start, end in matches:
        cues[start:end] = [_INSIDE if word in wording.words else word for word in cues[start:end]]
    predicates = {start for wording, start, _ in matches if english.COPULAS.intersection(wording.words)}
    ends = [at + 1 for at, word in enumerate(cues) if word in english.SENTENCE_ENDS]
    starting = {match.start: match for match in matches}
    sentences = []
    for first, last in pairwise([0, *ends, len(cues)]):
        own = cues[first:last]
        if all(word in english.SENTENCE_ENDS for word in own):
            continue
        verbs = [word in english.COPULAS or at in predicates for at, word in enumerate(own, first)]
        stances = [stance for a, b in _clauses(own, verbs) for stance in _stances(own[a:b])]
        found = (starting[at] for at in range(first, last) if at in starting)
        mentions = (Mention(w, start - first, end - first, stances[end - first - 1]) for w, start, end in found)
        sentences.append(Sentence(tuple(tokens[first:last]), tuple(stances), tuple(mentions)))
    return sentences


def stated_keywords(text: str, lexicon: Lexicon) -> set[int]:
    """The keywords that a text asserts, with or without a hedge."""
    return {m.keyword for sentence in read(text, lexicon) for m in sentence.mentions if m.affirmed}


def list_items(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The parts between commas and conjunctions."""
    cuts = [at for at, word in enumerate(words) if at and word in (",", "and", "or", "nor", "/")]
    return pairwise([0, *cuts, len(words)])


def _clauses(words: Sequence[str], verbs: Sequence[bool]) -> Iterator[tuple[int, int]]:
    openers = [at for at, word in enumerate(words) if at and word in english.CLAUSE_OPENERS]
    for first, last in pairwise([0, *openers, len(words)]):
        start, complete = first, False  # complete: the clause so far could stand alone
        for a, b in ((first + a, first + b) for a, b in list_items(words[first:last])):
            if (
                complete
                and words[a] in (",", "and")
                and _starts_clause(words[a + 1 : b], verbs[a + 1 : b], words[b:last])
            ):
                yield start, a
                start, complete = a, False
            complete = complete or any(verbs[a:b]) or not (english.NEGATIONS | english.NORMAL).isdisjoint(words[a:b])
        yield start, last


def _starts_clause(item: Sequence[str], verbs: Sequence[bool], rest: Sequence[str]) -> bool:
    """Whether a list item says something new ("no effusion, mild cardiomegaly") instead of continuing the list."""
    if not item:
        return False
    if item[0] in english.ARTICLES or item[0] in english.NEGATIONS or not english.NORMAL.isdisjoint(item):
        return True
    if any(verbs):
        return english.SEEN.isdisjoint(item) or "not" in item
    return item[0] in english.DETAILS and "or" not in rest


def _stances(clause: Sequence[str]) -> list[Stance]:
    negation = _negation_start(clause)
    plain = clause[:negation]
    if not english.NORMAL.isdisjoint(plain):
        stances = [Stance.NORMAL] * negation
    else:
        hedge = _hedge_start(plain)
        stances = [Stance.ASSERTED] * hedge + [Stance.HEDGED] * (negation - hedge)
    for a, b in list_items(clause[negation:]):
        item = clause[negation + a : negation + b]
        calls_normal = _INSIDE not in item and not english.ABNORMALITY.isdisjoint(item)
        stances += [Stance.NORMAL if calls_normal else Stance.DENIED] * len(item)
    for at, word in enumerate(clause[:-1]):
        if word == "non":  # "non-enhancing mass" denies the enhancement alone
            stances[at + 1] = Stance.DENIED
    return stances


def _negation_start(clause: Sequence[str]) -> int:
    """Where the denied part of a clause starts: its length if there is none."""
    if _cannot_exclude(clause):
        return len(clause)
    for at, word in enumerate(clause):
        following = clause[at + 1 : at + 4]
        if word in english.GONE:
            return 0
        if word == "not" and following and following[0] in english.SEEN:
            return 0
        if word in english.NEGATIONS or tuple(clause[at : at + 2]) in english.NEGATING_PAIRS:
            leaves_standing = {"change", "changed", "increase", "decrease"} | english.GONE  # "no change in the mass"
            return at if leaves_standing.isdisjoint(following) else len(clause)
    return len(clause)


def _hedge_start(clause: Sequence[str]) -> int:
    if "or" in clause or "versus" in clause or _cannot_exclude(clause):
        return 0
    for at, word in enumerate(clause):
        if word in english.HEDGES or word == "?":
            return at if _INSIDE in clause[at:] else 0  # "pneumonia is suspected"
    return len(clause)


def _cannot_exclude(clause: Sequence[str]) -> bool:
    return not {"not", "cannot"}.isdisjoint(clause) and not {"exclude", "excluded", "rule", "ruled"}.isdisjoint(clause)
