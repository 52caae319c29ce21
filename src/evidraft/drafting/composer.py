"""The checked writer: it gathers sentences that pass the check, and lets the decoder's consensus choose among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from evidraft.drafting.brief import Brief
from evidraft.drafting.check import Check
from evidraft.drafting.consensus import Consensus
from evidraft.drafting.frames import Frames
from evidraft.drafting.sentences import PLAIN_NORMAL, Sentences
from evidraft.drafting.terms import Term
from evidraft.reading import english
from evidraft.reading.tokens import words_of
from evidraft.settings import DRAFTS

MOST_ALIKE = 0.8  # drafts that share more of their words than this are not worth offering twice


@dataclass(frozen=True)
class Candidate:
    """A sentence that passes the check."""

    text: str
    position: float
    states: frozenset[int]
    topics: frozenset[int | str]
    calls_normal: bool


class Composer:
    def __init__(self, check: Check, frames: Frames, terms: Sequence[Term]) -> None:
        self.check, self._frames, self._terms = check, frames, terms

    def write(self, brief: Brief, samples: Sequence[Sequence[str]]) -> list[str]:
        """Up to three drafts: the best, one in other words, and the shortest. With nothing to say, there is none."""
        consensus = Consensus(samples)
        pool = self._candidates(brief)
        best = _assemble(pool, consensus, brief, avoid=())
        other = _assemble(pool, consensus, brief, avoid=best)
        shortest = _assemble(pool, consensus, brief, avoid=(), bare=True)

        drafts: list[str] = []
        for chosen in (best, other, shortest):
            text = " ".join(c.text for c in sorted(chosen, key=lambda c: c.position))
            if text and not self.check.faults(text, brief) and not any(_is_alike(text, draft) for draft in drafts):
                drafts.append(text)
        return drafts[:DRAFTS]

    def _candidates(self, brief: Brief) -> list[Candidate]:
        implied = self.check.stated_by_qualifiers(brief)
        unsaid = replace(brief, present={k: state for k, state in brief.present.items() if k not in implied})
        sentences = Sentences(self.check.lexicon.vocabulary, self._frames, self._terms, unsaid)
        pool = list(self._passing(brief, [*self._frames.sentences.items(), *sentences.composed()]))
        stated = {keyword for candidate in pool for keyword in candidate.states}
        pool += self._passing(brief, [sentences.listed(k) for k in sorted(brief.owed - stated - implied)])
        return pool

    def _passing(self, brief: Brief, sentences: Sequence[tuple[str, float]]) -> Iterator[Candidate]:
        check = self.check
        for text, position in dict(sentences).items():
            claims, *more = check.claims(text)
            plausible = claims.denied <= brief.absent.keys() and (
                brief.qualifiers or claims.affirmed <= brief.present.keys()
            )
            if plausible and not more and next(check.sentence_faults(claims, brief), None) is None:
                states, topics = frozenset(check.stated(claims, brief)), frozenset(check.topics(claims))
                yield Candidate(text, position, states, topics, bool(claims.subjects))


def _assemble(
    pool: Sequence[Candidate], consensus: Consensus, brief: Brief, avoid: Sequence[Candidate], bare: bool = False
) -> list[Candidate]:
    """States each keyword once, then adds denials and normal statements for as long as they fit the consensus."""
    chosen: list[Candidate] = []
    consensus.clear()
    # Other words for a sentence that joins several keywords come from taking it apart.
    joined = {c.states for c in avoid if c.position < 0 and len(c.states) > 1}

    def take(candidate: Candidate) -> list[Candidate]:
        chosen.append(candidate)
        consensus.add(candidate.text)
        return [
            c
            for c in pool
            if c is not candidate and c.states.isdisjoint(candidate.states) and c.topics.isdisjoint(candidate.topics)
        ]

    while stating := [c for c in pool if c.states]:
        fresh = [c for c in stating if c not in avoid and c.states not in joined] or stating
        pool = take(max(fresh, key=lambda c: (len(c.states), not (bare and c.topics), consensus.gain(c.text))))
    if brief.normal is not None and (normal := [c for c in pool if c.calls_normal and c not in avoid]):
        pool = take(max(normal, key=lambda c: (bare and c.text == PLAIN_NORMAL, consensus.gain(c.text))))
    pool = [] if bare else [c for c in pool if c not in avoid and c.text != PLAIN_NORMAL]
    while pool and consensus.gain((best := max(pool, key=lambda c: consensus.gain(c.text))).text) > 0:
        pool = take(best)
    return chosen


def _is_alike(one: str, other: str) -> bool:
    """By their telling words, in any order: "There is a mass" and "A mass is seen" are one draft."""
    telling = ([word for word in words_of(text) if word not in english.NEUTRAL] for text in (one, other))
    return SequenceMatcher(None, next(telling), next(telling)).quick_ratio() > MOST_ALIKE
