"""How far one text has come towards its tags, token by token."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from evidraft.drafting.dmmcs import ENDING_NEGATION, NEGATING, dmmcs_penalty
from evidraft.keywords import english

FIRST_TOKEN_SHARE = 0.5  # of a phrase's worth: starting a rare word costs a model more than finishing it


@dataclass(frozen=True)
class Goal:
    """One prompt's tags, and the phrases that can stand for them."""

    phrases: list[str]
    similarity: Tensor  # [phrases, tags]
    mmcs: Tensor  # [tags]


@dataclass(eq=False)
class _Node:
    """A run of tokens that begins at least one phrase."""

    following: dict[int, "_Node"] = field(default_factory=dict)
    shares: dict[int, float] = field(default_factory=dict)  # how much of each such phrase it is
    completes: frozenset[int] = frozenset()


class State(NamedTuple):
    said: frozenset[int] = frozenset()  # phrases
    node: _Node | None = None  # the phrase under way
    negated: bool = False
    word: str = ""  # the last word so far
    fresh: bool = True  # nothing is written yet, so the first word has no space before it


class Progress:
    """A word of several tokens earns its worth token by token, and gives it all back if it is left unfinished."""

    def __init__(self, goal: Goal, encode: Callable[[str], Sequence[int]]) -> None:
        self._goal, self._spaced, self._unspaced = goal, _Node(), _Node()
        for number, phrase in enumerate(goal.phrases):
            for form in {phrase, english.capitalised(phrase), phrase.lower()}:
                for root, text in ((self._spaced, f" {form}"), (self._unspaced, f" {form}"), (self._unspaced, form)):
                    _add(root, encode(text), number)
        self.penalty = cache(self._penalty)
        self.steps = cache(self._steps)

    def advance(self, state: State, token: int, text: str) -> State:
        """`text` is the token as it reads after a word."""
        joins = text[:1].isalnum() and not state.fresh
        said, negated = state.said, state.negated
        if not joins:  # the last word is complete: "mass" has not become "massive"
            said |= state.node.completes if state.node else frozenset()
            negated = is_negated(state)
        node = state.node.following.get(token) if state.node else None
        if node is None and not joins and not negated:
            node = (self._unspaced if state.fresh else self._spaced).following.get(token)
        word = (state.word if joins else "") + text.strip().lower()
        return State(said, node, negated, word, fresh=not text.strip() and (state.fresh or "\n" in text))

    def _steps(self, said: frozenset[int], node: _Node | None, negated: bool, fresh: bool) -> "Steps":
        ended = said | node.completes if node else said
        starts = {} if negated else (self._unspaced if fresh else self._spaced).following
        penalties = {token: self.penalty(ended, start) for token, start in starts.items()}
        penalties |= {token: self.penalty(said, onward) for token, onward in (node.following if node else {}).items()}
        now, after_a_break = self.penalty(said, node), self.penalty(ended, None)
        return Steps(
            now - after_a_break,
            now - self.penalty(said, None),
            torch.tensor(list(penalties), dtype=torch.long),
            now - torch.tensor(list(penalties.values())),
        )

    def _penalty(self, said: frozenset[int], node: _Node | None) -> float:
        """Of the phrases said, less the best share of what a phrase under way would gain."""
        goal = self._goal
        mcs = torch.cat([torch.zeros(1, len(goal.mmcs)), goal.similarity[sorted(said)]]).amax(0)
        penalty = dmmcs_penalty(mcs, goal.mmcs)
        if node is None:
            return float(penalty)
        finished = dmmcs_penalty(torch.maximum(mcs, goal.similarity[list(node.shares)]), goal.mmcs)
        return float(torch.lerp(penalty, finished, torch.tensor(list(node.shares.values()))).min())


class Steps(NamedTuple):
    """How much each possible next token would lower the penalty."""

    after_a_break: float  # any token that starts with a space or punctuation
    within_a_word: float  # any other
    tokens: Tensor  # but for these, which begin or continue a phrase
    gains: Tensor


def is_negated(state: State) -> bool:
    """Whether a word that starts now would be denied."""
    return state.word in NEGATING or (state.negated and state.word not in ENDING_NEGATION)


def _add(root: _Node, tokens: Sequence[int], phrase: int) -> None:
    node = root
    for done, token in enumerate(tokens):
        node = node.following.setdefault(token, _Node())
        share = 1 - (1 - FIRST_TOKEN_SHARE) * (len(tokens) - 1 - done) / max(len(tokens) - 1, 1)
        node.shares[phrase] = max(share, node.shares.get(phrase, 0))
    node.completes |= {phrase}
