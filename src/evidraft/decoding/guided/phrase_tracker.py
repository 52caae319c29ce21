"""How far one text has come towards its tags, token by token."""

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from evidraft.decoding.dmmcs import ENDING_NEGATION, NEGATING
from evidraft.decoding.guided.goals import Goal, Part
from evidraft.decoding.guided.hf_tokens import Tokens
from evidraft.reading.language import attributes, english

FAR = 3  # words after a phrase, from which a preposition no longer ties the next one to it
PATIENCE = 12  # words after a phrase, from which the next one is pulled in wherever the text has got to
_LEADING = (
    english.SHOWING_FORMS | english.COPULAS | {"showed", "revealed", "demonstrated", "has", "have", "had", "with"}
)
_JOINING = frozenset({",", "and"})
_BEFORE_A_NOUN = english.ARTICLES | attributes.DETAILS | {"also", "some", "again"}


@dataclass(eq=False)
class _Prefix:
    """A run of tokens that begins at least one phrase."""

    following: dict[int, _Prefix] = field(default_factory=dict)
    begun: dict[int, Part] = field(default_factory=dict)
    completes: frozenset[int] = frozenset()


class TextState(NamedTuple):
    said: frozenset[int] = frozenset()  # phrases
    nodes: tuple[_Prefix, ...] = ()  # the phrases under way, the longest first: "left lung" holds "lung"
    negated: bool = False
    word: str = ""  # the last word so far
    fresh: bool = True  # nothing is written yet, so the first word has no space before it
    since: int = FAR  # words and marks begun after the last phrase
    invited: bool = False  # whether a phrase could have stood in place of the last word


class Distances(NamedTuple):
    """A text's distance from its goal: now, and after each possible next token."""

    now: float
    after_a_break: float  # any token that starts with a space or punctuation
    within_a_word: float  # any other
    tokens: list[int]  # but for these, which continue a phrase or, from `first_opener` on, begin one
    distances: list[float]
    first_opener: int
    first_capital: int  # these begin one as only a sentence would


class PhraseTracker:
    """A word of several tokens earns its worth token by token, and gives it all back if it is left unfinished."""

    def __init__(self, goal: Goal, tokens: Tokens) -> None:
        self._goal, self._tokens, self._spaced, self._unspaced = goal, tokens, _Prefix(), _Prefix()
        for number, phrase in enumerate(goal.phrases):
            for form in dict.fromkeys([phrase, english.capitalised(phrase), phrase.lower()]):
                spaced = tokens.encode(f" {form}")
                for root, own in (
                    (self._spaced, spaced),
                    (self._unspaced, spaced),
                    (self._unspaced, tokens.encode(form)),
                ):
                    _add(root, own, number)
        uncapitalised = (form for phrase in goal.phrases for form in (phrase, phrase.lower()))
        self._plain = {token for form in uncapitalised for token in tokens.encode(f" {form}")[:1]}
        self._distance, self._outlook = cache(self._measure), cache(self._look)

    def start(self, prompt: list[int]) -> TextState:
        """A prompt earns nothing, but its last word may negate."""
        text = self._tokens.text(prompt[-1]).strip() if prompt else ""
        # A caption may open with a tag. An answer to a question should open a sentence first.
        return TextState(word=text.lower(), fresh=not text, invited=bool(text) or len(prompt) <= 1)

    def advance(self, state: TextState, token: int) -> TextState:
        text = self._tokens.text(token)
        joins = text[:1].isalnum() and not state.fresh
        said, negated, since, invited = state.said, state.negated, state.since, state.invited
        nodes = tuple(node.following[token] for node in state.nodes if token in node.following)
        if not joins:  # the last word is complete: "mass" has not become "massive"
            said = _ended(said, state.nodes)
            negated = _is_negated(state) and not nodes  # the "free" of "free fluid" denies nothing
            since, invited = 1 if said != state.said else since + 1, invites(state)
            if not _is_negated(state) and (opened := self._root(state.fresh).following.get(token)):
                nodes += (opened,)
        word = (state.word if joins else "") + text.strip().lower()
        return TextState(said, nodes, negated, word, not text.strip() and (state.fresh or "\n" in text), since, invited)

    def outlook(self, state: TextState) -> Distances:
        return self._outlook(state.said, state.nodes, _is_negated(state), state.fresh)

    def _look(self, said: frozenset[int], nodes: tuple[_Prefix, ...], negated: bool, fresh: bool) -> Distances:
        ended, openers = _ended(said, nodes), {} if negated else self._root(fresh).following
        continuing = list(dict.fromkeys(token for node in nodes for token in node.following))
        plain = dict.fromkeys([*continuing, *filter(self._plain.__contains__, openers)])
        tokens = list(plain | dict.fromkeys(openers))
        after = [self.advance(TextState(said, nodes, negated, "", fresh), token) for token in tokens]
        return Distances(
            self._distance(said, nodes),
            self._distance(ended, ()),
            self._distance(ended if fresh else said, ()),
            tokens,
            [self._distance(state.said, state.nodes) for state in after],
            len(continuing),
            len(plain),
        )

    def _measure(self, said: frozenset[int], nodes: tuple[_Prefix, ...]) -> float:
        return self._goal.distance(said, {phrase: part for node in nodes[::-1] for phrase, part in node.begun.items()})

    def _root(self, fresh: bool) -> _Prefix:
        return self._unspaced if fresh else self._spaced


def invites(state: TextState) -> bool:
    """Whether a tag would read as part of the sentence here: "shows a", "evidence of", or "and" after another tag."""
    if state.since >= PATIENCE or (state.fresh and state.invited):
        return True
    if state.word in _BEFORE_A_NOUN:
        return state.invited
    if state.word in _JOINING:
        return state.since < FAR
    return state.word in _LEADING or (state.word in english.PREPOSITIONS and state.since >= FAR)


def _is_negated(state: TextState) -> bool:
    """Whether a word that starts now would be denied."""
    return state.word in NEGATING or (state.negated and state.word not in ENDING_NEGATION)


def _ended(said: frozenset[int], nodes: tuple[_Prefix, ...]) -> frozenset[int]:
    return said.union(*(node.completes for node in nodes)) if nodes else said


def _add(root: _Prefix, tokens: list[int], phrase: int) -> None:
    node = root
    for written, token in enumerate(tokens, 1):
        node = node.following.setdefault(token, _Prefix())
        part = Part(written, len(tokens) - written)
        node.begun[phrase] = min(part, node.begun.get(phrase, part))
    node.completes |= {phrase}
