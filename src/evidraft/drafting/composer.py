"""The checked writer: it gathers sentences that pass the check, and lets the decoder's consensus choose among them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from evidraft.drafting.brief import Brief
from evidraft.drafting.check import Check
from evidraft.drafting.consensus import Consensus
from evidraft.drafting.frames import Frames
from evidraft.drafting.phrases import Phrase, Phraser
from evidraft.drafting.terms import Form, Term
from evidraft.errors import AnswerError
from evidraft.keywords import english
from evidraft.keywords.tokens import words_of
from evidraft.keywords.vocabulary import STUDY_ROLES, Role
from evidraft.settings import DRAFTS

SHORTLIST = 60  # of the denials and normal statements
MOST_ALIKE = 0.8  # drafts that share more of their words than this are not worth offering twice
PLAIN_LEADS = ("{study} image of the {region}", "{study} image")
PLAIN_STATEMENT = "there {be} {findings}."
PLAIN_NORMAL = "No abnormality is seen."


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
        self._vocabulary = check.lexicon.vocabulary

    def write(self, brief: Brief, samples: Sequence[Sequence[str]]) -> list[str]:
        """Up to three drafts: the best, one in other words, and the shortest. With nothing to say, there is none."""
        consensus = Consensus(samples)
        pool = self._candidates(brief)
        optional = sorted((c for c in pool if not c.states), key=lambda c: -consensus.gain(c.text))
        pool = [c for c in pool if c.states] + optional[:SHORTLIST]
        best = _assemble(pool, consensus, brief, avoid=())
        other = _assemble(pool, consensus, brief, avoid=best)
        shortest = _assemble(pool, consensus, brief, avoid=(), bare=True)

        drafts: list[str] = []
        for chosen in (best, other, shortest):
            text = " ".join(c.text for c in sorted(chosen, key=lambda c: c.position))
            if text and not self.check.faults(text, brief) and not any(_is_alike(text, draft) for draft in drafts):
                drafts.append(text)
        if not drafts and (faults := self.check.faults(" ".join(c.text for c in best), brief)):
            raise AnswerError(f"no true draft can be worded from these answers: the best {faults[0]}")
        return drafts[:DRAFTS]

    def _candidates(self, brief: Brief) -> list[Candidate]:
        mined = self._frames.sentences.items()
        pool = list(self._passing(brief, [*mined, *self._composed(brief)]))
        stated = {keyword for candidate in pool for keyword in candidate.states}
        pool += self._passing(brief, [(self._listed(k, brief), 0.5) for k in sorted(brief.owed - stated)])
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

    def _composed(self, brief: Brief) -> Iterator[tuple[str, float]]:
        """The frames, filled from the brief."""
        phraser = Phraser(self._terms, brief)
        findings, sites = self._present(brief, Role.FINDING), self._present(brief, Role.ANATOMY)
        for keyword in findings:
            for frame in dict.fromkeys([PLAIN_STATEMENT, *self._frames.statements]):
                yield _statement(frame, phraser.findings([keyword], [])), self._terms[keyword].position

        # In a caption, one sentence says what the picture is, what it shows and where.
        main = [k for k in findings if k not in brief.qualifiers] or findings[:1]
        shown = phraser.findings(main, sites)
        leads = list(self._leads(brief, phraser))
        for lead in leads:
            yield f"{lead}.", -1.0
            for verb in (self._frames.verbs or ("shows",)) if shown.text else ():
                yield f"{lead} {verb} {shown.text}.", -1.0
        if main and (sites or leads):
            yield _statement(PLAIN_STATEMENT, shown), -0.5
        if sites:
            yield f"The image shows {phraser.findings([], sites).text}.", -0.5
        if brief.normal is not None:
            yield PLAIN_NORMAL, 1.0

    def _leads(self, brief: Brief, phraser: Phraser) -> Iterator[str]:
        study = self._present(brief, *STUDY_ROLES)
        regions = [self._terms[k] for k in self._present(brief, Role.REGION)]
        region = english.series([term.text for term in regions if term.form != Form.ADJECTIVE])
        if not study:
            yield from [f"Image of the {region}"] if region else []
            return
        names_picture = any(
            self._terms[k].form != Form.ADJECTIVE for k in study
        )  # "CT" can stand alone, "axial" cannot
        for frame in dict.fromkeys([*self._frames.leads, *PLAIN_LEADS]):
            before_noun = not english.PICTURES.isdisjoint(frame.split()[1:2])
            if ("{region}" in frame) == bool(region) and (before_noun or names_picture):
                yield english.capitalised(frame.format(study=phraser.study(study, before_noun), region=region))

    def _listed(self, keyword: int, brief: Brief) -> str:
        """The last resort, for an answer whose words would read as something else in a sentence."""
        owner = next((k for k, side in brief.sides.items() if side == keyword), keyword)
        side = [self._vocabulary.names[brief.sides[owner]]] if owner in brief.sides else []
        given = ", ".join([*brief.qualifiers.get(owner, ()), *side])
        return english.capitalised(self._vocabulary.names[owner]) + (f" ({given})." if given else ".")

    def _present(self, brief: Brief, *roles: Role) -> list[int]:
        return [keyword for keyword in brief.present if self._vocabulary.roles[keyword] in roles]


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


def _statement(frame: str, phrase: Phrase) -> str:
    text = re.sub(r"^an? ", "", phrase.text) if frame == "{findings}." else phrase.text  # a fragment has no article
    return english.capitalised(frame.format(findings=text, be="are" if phrase.plural else "is"))


def _is_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, words_of(one), words_of(other), autojunk=False).ratio() > MOST_ALIKE
