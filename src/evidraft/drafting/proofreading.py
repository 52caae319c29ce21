"""A reviewer's own text, held against the answers. Unlike a draft, it may say what nobody was asked about."""

from collections.abc import Iterator
from dataclasses import replace

from evidraft.drafting.brief import Brief, State
from evidraft.drafting.check import Check, Claims, Span
from evidraft.reading import english
from evidraft.reading.answers import Answers
from evidraft.reading.tokens import words_of
from evidraft.reading.vocabulary import Role

GUESSED = (State.PREDICTED, State.ABSENT)


def guessed_spans(check: Check, brief: Brief, answers: Answers, text: str, draft: str) -> list[Span]:
    """The words that rest only on a prediction. Those kept from `draft` stay marked when the model changes its mind."""
    spans = check.spans(text, brief)
    unanswered = [k for k in range(len(check.lexicon.vocabulary)) if k not in answers.yes and k not in answers.no]
    anything = replace(
        brief,
        present=dict.fromkeys(unanswered, State.PREDICTED) | dict(brief.present),
        absent=dict.fromkeys(unanswered, State.ABSENT) | dict(brief.absent),
    )
    drafted = {(span.keyword, span.state) for span in check.spans(draft, anything)}
    spans += [span for span in check.spans(text, anything) if (span.keyword, span.state) in drafted]
    return sorted({span for span in spans if span.state in GUESSED}, key=lambda span: (span.start, span.keyword))


def conflicts(check: Check, answers: Answers, text: str) -> list[str]:
    """Each way in which the text contradicts an answer, or leaves out a confirmed finding."""
    vocabulary, sentences = check.lexicon.vocabulary, check.claims(text)
    names, affirmed = vocabulary.names, {k for claims in sentences for k in claims.affirmed}
    denied = {k for claims in sentences for k in claims.denied} - affirmed
    found = [f"The text states '{names[k]}', which you answered no." for k in sorted(affirmed & answers.no)]
    for group in vocabulary.exclusive_groups:
        for chosen in answers.yes.keys() & set(group) - affirmed:
            rivals = sorted(affirmed.intersection(group) - answers.no)
            found += [f"The text states '{names[k]}', and you answered '{names[chosen]}'." for k in rivals]
    for keyword, qualifiers in answers.yes.items():
        if keyword in denied:
            found.append(f"The text denies '{names[keyword]}', which you answered yes.")
        elif vocabulary.roles[keyword] == Role.FINDING and keyword not in affirmed:
            found.append(f"The text does not state '{names[keyword]}', which you answered yes.")
        elif vocabulary.roles[keyword] == Role.NORMAL:
            stated = sorted(affirmed.intersection(vocabulary.with_role(Role.FINDING)) - answers.yes.keys())
            found += [f"The text states '{names[k]}', and you answered '{names[keyword]}'." for k in stated]
        else:
            found += _wrong_side(names[keyword], qualifiers, [c for c in sentences if keyword in c.affirmed])
    found += _normal_beside_finding(check, answers, sentences)
    return list(dict.fromkeys(found))


def _wrong_side(name: str, qualifiers: tuple[str, ...], stating: list[Claims]) -> Iterator[str]:
    given = english.SIDES.intersection(word for qualifier in qualifiers for word in words_of(qualifier))
    written = english.SIDES.intersection(word for claims in stating for word in claims.sentence.words)
    if given and written and given.isdisjoint(written) and not (given == {"bilateral"} and len(written) > 1):
        yield f"The text has '{name}' as {english.series(sorted(written))}; you answered {' and '.join(sorted(given))}."


def _normal_beside_finding(check: Check, answers: Answers, sentences: tuple[Claims, ...]) -> Iterator[str]:
    for claims in sentences:
        if not {"otherwise", "remainder", "remaining", *english.SIDES}.isdisjoint(claims.sentence.words):
            continue
        subjects = (check.habits.subjects[stem] for stem in sorted(claims.subjects) if stem in check.habits.subjects)
        for keyword in (k for subject in subjects for k in subject.backed_by if k in answers.yes):
            name = check.lexicon.vocabulary.names[keyword]
            yield f"A normal statement in the text does not go with '{name}', which you answered yes."
