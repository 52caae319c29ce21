"""The check that every draft passes, whoever wrote it.

It works by permission: each word must be grammar, or be backed by the brief. A diagnosis that nobody gave fails
because nothing backs it, and not because it is on a list.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from evidraft.drafting.brief import Brief, State
from evidraft.drafting.habits import Habits, Subject, content_stems, stems_in
from evidraft.reading import english
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.mentions import Mention, Sentence, Stance, list_items, read, stated_keywords
from evidraft.reading.tokens import words_of
from evidraft.reading.vocabulary import Role

WHOLE_STUDY = ""  # the subject of "no abnormality is seen"
_PUNCTUATION = frozenset(";:()")
_IN_A_DENIAL = english.NEGATIONS | english.HEDGES | {"or", "negative", "free", "clear", "absent", "areas", "area"}
_IN_A_NORMAL_STATEMENT = english.NEGATIONS | english.NORMAL_FILLERS | {"or"}


@dataclass(frozen=True)
class Claims:
    """What one sentence says, whatever the case."""

    sentence: Sentence
    affirmed: frozenset[int]
    denied: frozenset[int]
    denied_stems: frozenset[str]
    subjects: frozenset[str]  # what it calls normal
    unbacked: frozenset[str]  # words that only a qualifier could justify


@dataclass(frozen=True)
class Span:
    """Characters `start` to `end` of a draft rest on this keyword being in this state."""

    start: int
    end: int
    keyword: str
    state: State


class Check:
    def __init__(self, lexicon: Lexicon, habits: Habits) -> None:
        self.lexicon, self.habits = lexicon, habits
        self._names, self._roles = lexicon.vocabulary.names, lexicon.vocabulary.roles
        findings = lexicon.vocabulary.with_role(Role.FINDING)
        self._subjects = habits.subjects | {WHOLE_STUDY: Subject(tuple(findings), frozenset(findings))}
        self._stems: list[set[str]] = [set() for _ in self._names]  # of each keyword's wordings
        for wording in lexicon.wordings:
            self._stems[wording.keyword] |= content_stems(wording.words)
        self.claims = lru_cache(maxsize=20_000)(self._read)

    def faults(self, text: str, brief: Brief) -> list[str]:
        """Why this text may not be offered as a draft. None means that it keeps the promise."""
        claims = self.claims(text)
        faults = [fault for sentence in claims for fault in self.sentence_faults(sentence, brief)]
        stated = {keyword for sentence in claims for keyword in self.stated(sentence, brief)}
        stated |= self.stated_by_qualifiers(brief)
        faults += [f"does not state '{self._names[keyword]}'" for keyword in sorted(brief.owed - stated)]
        if brief.normal is not None and not any(sentence.subjects for sentence in claims):
            faults.append(f"does not state '{self._names[brief.normal]}'")
        return faults

    def sentence_faults(self, claims: Claims, brief: Brief) -> Iterator[str]:
        yield from self._assertion_faults(claims, brief)
        yield from self._denial_faults(claims, brief)
        yield from self._normality_faults(claims, brief)

    def stated(self, claims: Claims, brief: Brief) -> set[int]:
        """The keywords that a sentence states in full, with their qualifiers."""
        words = set(claims.sentence.words)
        own = {mention.keyword for mention in _own_mentions(claims, brief)}
        return {k for k in own if k in brief.present and _qualifier_words(brief, k) <= words}

    def stated_by_qualifiers(self, brief: Brief) -> set[int]:
        """Keywords that need no words of their own: "mass: liver" states the liver too."""
        named = (stated_keywords(text, self.lexicon) for given in brief.qualifiers.values() for text in given)
        return set().union(*named) - brief.qualifiers.keys() - brief.sides.keys()

    def topics(self, claims: Claims) -> set[int | str]:
        """The keywords whose absence a sentence expresses, and its organs. No draft repeats a topic."""
        backings = (self._subjects[subject].backed_by[:1] for subject in claims.subjects)
        # "Cardiomediastinal" covers "mediastinum".
        organs = {part for part in self._subjects if len(part) > 6 for stem in claims.subjects if stem.endswith(part)}
        return {
            *claims.denied,
            *organs,
            *(f"no {stem}" for stem in claims.denied_stems),
            *(keyword for backing in backings for keyword in backing),
        }

    def is_ever_allowed(self, claims: Claims) -> bool:
        """Whether a sentence claims something, and passes for some case that has no qualifiers."""
        mentions = claims.sentence.mentions
        plain = not any(m.wording.narrower or m.stance == Stance.HEDGED for m in mentions)
        return (
            plain
            and bool(mentions or claims.subjects)
            and not claims.unbacked
            and claims.subjects <= self._subjects.keys()
        )

    def spans(self, text: str, brief: Brief) -> list[Span]:
        return sorted(
            (span for claims in self.claims(text) for span in self._spans(claims, brief)), key=lambda s: s.start
        )

    def _assertion_faults(self, claims: Claims, brief: Brief) -> Iterator[str]:
        mentions = _own_mentions(claims, brief)
        given = {word for mention in mentions for word in _qualifier_words(brief, mention.keyword)}
        for word in sorted(claims.unbacked - given):
            yield f"nothing backs the word '{word}'"
        tied = {brief.pictured_side, *map(brief.sides.get, claims.affirmed)}
        findings = {mention.keyword for mention in mentions if self._roles[mention.keyword] == Role.FINDING}
        if len(findings) > 1 and not findings.isdisjoint(brief.qualifiers):
            yield "a finding shares its sentence, so that another could take its qualifiers"
        for mention in mentions:
            keyword, name = mention.keyword, self._names[mention.keyword]
            if brief.absent.get(keyword) == State.REJECTED:
                yield f"asserts '{name}', which is rejected"
            elif keyword not in brief.present:
                yield f"asserts '{name}', which is neither confirmed nor sure"
            elif mention.wording.narrower and not given.issuperset(mention.wording.words):
                yield f"'{' '.join(mention.wording.words)}' says more than '{name}'"
            elif mention.stance == Stance.HEDGED and english.HEDGES.isdisjoint(given) and "or" not in given:
                yield f"doubts '{name}'"
            elif self._roles[keyword] == Role.SIDE and keyword not in tied:
                yield f"ties '{name}' to something that may not be on that side"
            elif keyword in findings and keyword not in self.stated(claims, brief):
                yield f"'{name}' is stated without its qualifiers"

    def _denial_faults(self, claims: Claims, brief: Brief) -> Iterator[str]:
        for keyword in claims.denied:
            if keyword not in brief.absent or self._roles[keyword] not in (Role.FINDING, Role.TECHNIQUE):
                yield f"denies '{self._names[keyword]}', which is neither rejected nor surely absent"
        for stem in claims.denied_stems:
            clashes = self.habits.denial_clashes.get(stem, frozenset())
            for keyword in brief.present:
                if keyword in clashes or (self._roles[keyword] == Role.FINDING and stem in self._stems[keyword]):
                    yield f"its denial does not go with '{self._names[keyword]}'"

    def _normality_faults(self, claims: Claims, brief: Brief) -> Iterator[str]:
        if not claims.subjects:
            return
        has_finding = any(self._roles[keyword] == Role.FINDING for keyword in brief.present)
        if brief.abnormal and not has_finding:
            yield "reads as a normal study, which is rejected"
        if has_finding and any(m.stance == Stance.NORMAL for m in claims.sentence.mentions):
            yield "calls a keyword normal beside a finding"
        for stem in claims.subjects:
            subject = self._subjects.get(stem)
            if stem == WHOLE_STUDY and brief.normal is not None:
                continue
            if subject is None or not subject.backed_by:
                yield f"no keyword backs calling '{stem}' normal"
            elif open_ := subject.clashes - brief.absent.keys():
                yield f"its normal statement needs '{self._names[min(open_)]}' to be absent"

    def _spans(self, claims: Claims, brief: Brief) -> Iterator[Span]:
        sentence = claims.sentence

        def span(first: int, last: int, keyword: int, state: State) -> Span:
            return Span(sentence.tokens[first].start, sentence.tokens[last].end, self._names[keyword], state)

        for mention in sentence.mentions:
            keyword = mention.keyword
            state = (brief.present if mention.affirmed else brief.absent).get(keyword)
            if state:
                given, beside = _qualifier_words(brief, keyword), self.habits.companions_of(mention.wording.words)
                own = [at for at, word in enumerate(sentence.words) if word in given or english.stem(word) in beside]
                backed = {*range(mention.start, mention.end), *(own if mention.affirmed else ())}
                yield from (span(first, last, keyword, state) for first, last in _runs(sorted(backed)))
        normal = [
            at for at, stance in enumerate(sentence.stances) if stance == Stance.NORMAL and sentence.words[at] != "."
        ]
        backing = {} if brief.normal is None else {brief.normal: State.CONFIRMED}
        if not backing:
            subjects = [self._subjects[stem] for stem in sorted(claims.subjects) if stem in self._subjects]
            backing = {k: brief.absent[k] for subject in subjects for k in subject.backed_by if k in brief.absent}
        yield from (span(*run, keyword, state) for run in _runs(normal) for keyword, state in backing.items())

    def _read(self, text: str) -> tuple[Claims, ...]:
        return tuple(map(self._claims, read(text, self.lexicon)))

    def _claims(self, sentence: Sentence) -> Claims:
        affirmed = [m for m in sentence.mentions if m.affirmed]
        companions = {stem for m in affirmed for stem in self.habits.companions_of(m.wording.words)}
        denials = [m.start for m in sentence.mentions if not m.affirmed]
        # "No focal consolidation" says less than "no consolidation", so the words before a denied keyword are free.
        narrowing = {
            at for a, b in list_items(sentence.words) for start in denials if a <= start < b for at in range(a, start)
        }

        def is_backed(at: int) -> bool:
            word, stance = sentence.words[at], sentence.stances[at]
            if word in english.NEUTRAL or word in _PUNCTUATION:
                return True
            if stance == Stance.DENIED:
                return word in _IN_A_DENIAL or (english.is_content(word) and at in narrowing)
            if stance == Stance.NORMAL:
                return word in _IN_A_NORMAL_STATEMENT or english.is_content(word)  # judged as a subject
            return english.is_content(word) and english.stem(word) in companions

        subjects = stems_in(sentence, Stance.NORMAL) or ({WHOLE_STUDY} if Stance.NORMAL in sentence.stances else set())
        return Claims(
            sentence,
            affirmed=frozenset(m.keyword for m in affirmed),
            denied=frozenset(m.keyword for m in sentence.mentions if not m.affirmed),
            denied_stems=frozenset(stems_in(sentence, Stance.DENIED)),
            subjects=frozenset(subjects),
            unbacked=frozenset(sentence.words[at] for at in sentence.free if not is_backed(at)),
        )


def _own_mentions(claims: Claims, brief: Brief) -> list[Mention]:
    """The affirmed mentions that are not just part of another keyword's qualifiers, which the reviewer worded."""
    affirmed = [mention for mention in claims.sentence.mentions if mention.affirmed]
    givers = claims.affirmed & brief.qualifiers.keys()
    return [
        m
        for m in affirmed
        if not any(_qualifier_words(brief, k).issuperset(m.wording.words) for k in givers - {m.keyword})
    ]


def _qualifier_words(brief: Brief, keyword: int) -> set[str]:
    return {word for qualifier in brief.qualifiers.get(keyword, ()) for word in words_of(qualifier)}


def _runs(positions: list[int]) -> Iterator[tuple[int, int]]:
    """The first and last of each run of consecutive numbers."""
    for _, group in groupby(enumerate(positions), lambda pair: pair[1] - pair[0]):
        run = [position for _, position in group]
        yield run[0], run[-1]
