"""A text held against the answers, and against itself. Unlike a draft, it may say what nobody was asked about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from evidraft.findings import Finding, Status
from evidraft.reading.answers import Answers
from evidraft.reading.comparing import calls_normal, denies, difference, sides_of
from evidraft.reading.language import english
from evidraft.reading.parsing.sentence import Sentence
from evidraft.reading.parsing.tagging import Kind
from evidraft.reading.reader import Reader, Statement
from evidraft.reading.sections import ASSERTING
from evidraft.reading.vocabulary import Role

_PLACEHOLDER = re.compile(r"\b[Xx]{3,}\b|_{3,}|\*{3,}|\[[^\]\n]{0,40}\]|\{[^}\n]{0,40}\}")
_SIDES = ("left", "right", "bilateral")

ByKeyword = dict[int, list[Finding]]
Place = tuple[int, int]  # characters of a text
Culprit = int | str | Sentence  # a keyword, a side or a sentence
Clash = tuple[str, Culprit]  # with its message


def conflicts(reader: Reader, answers: Answers, text: str) -> dict[str, list[Place]]:
    """Each way in which the text contradicts an answer or itself, or leaves out a confirmed finding, with its words."""
    statements = [statement for statement in reader.statements(text) if statement.section in ASSERTING]
    words = defaultdict[Culprit, list[Place]](list)
    for statement in statements:
        words[statement.sentence].append((statement.start, statement.end))
        for mention in statement.mentions:
            words[mention.keyword] += statement.places(mention)
        for piece in (piece for piece in statement.sentence.pieces if piece.kind == Kind.SIDE):
            start, end = statement.sentence.span(piece)
            words[str(piece.value)].append((statement.start + start, statement.start + end))
    found = defaultdict[str, list[Place]](list)
    for message, culprit in (
        *_keyword_conflicts(reader, answers, statements),
        *_attribute_conflicts(reader, answers, statements),
        *_self_contradictions(reader, statements),
        *_normal_beside_findings(reader, answers, statements),
    ):
        found[message] = found[message] or sorted(words[culprit])
    for left in _PLACEHOLDER.finditer(text):
        found[f"The text still holds the placeholder '{left[0]}'."].append(left.span())
    return dict(found)


def _held(statements: Sequence[Statement], holds: bool = True) -> ByKeyword:
    found = defaultdict[int, dict[Finding, None]](dict)
    for statement in statements:
        excepts = statement.sentence.excepts()
        for mention in statement.mentions:
            is_denial = mention.finding.status == Status.ABSENT and not excepts
            if mention.finding.holds if holds else is_denial:
                found[mention.keyword][mention.finding] = None
    return {keyword: list(own) for keyword, own in found.items()}


def _keyword_conflicts(reader: Reader, answers: Answers, statements: Sequence[Statement]) -> Iterator[Clash]:
    vocabulary, held, denied = reader.vocabulary, _held(statements), _held(statements, holds=False)
    names, roles = vocabulary.names, vocabulary.roles
    for keyword in sorted(answers.no.intersection(held)):
        yield f"The text states '{names[keyword]}', which you answered no.", keyword
    sides = {piece.value for s in statements for piece in s.sentence.pieces if piece.kind == Kind.SIDE}
    for keyword in sorted(answers.yes.difference(held)):
        name, rivals = names[keyword], [k for own in vocabulary.exclusive_groups if keyword in own for k in own]
        if roles[keyword] == Role.NORMAL:
            rivals = vocabulary.with_role(Role.FINDING)
        others: dict[str, Culprit] = {names[k]: k for k in rivals if k in held and k not in answers.yes | answers.no}
        if name.casefold() in _SIDES and name.casefold() not in sides:
            confirmed = {names[k].casefold() for k in answers.yes}
            is_both = name.casefold() == "bilateral" and len(sides) > 1
            others |= {} if is_both else {side: str(side) for side in sorted(sides - confirmed - {"bilateral"})}
        yield from ((f"The text states '{other}', and you answered '{name}'.", own) for other, own in others.items())
        if keyword in denied:
            yield f"The text denies '{name}', which you answered yes.", keyword
        elif roles[keyword] == Role.FINDING:
            yield f"The text does not state '{name}', which you answered yes.", keyword


def _attribute_conflicts(reader: Reader, answers: Answers, statements: Sequence[Statement]) -> Iterator[Clash]:
    for denial in (finding for own in _held(statements, holds=False).values() for finding in own if not finding.change):
        given = [f for f in answers.findings if f.keyword == denial.keyword and f.status == Status.PRESENT]
        if any(denies(denial, finding) for finding in given):
            yield (
                f"The text denies '{denial.keyword}', which you answered yes.",
                reader.vocabulary.index(denial.keyword),
            )
    for keyword, written in _held(statements).items():
        name, role = reader.vocabulary.names[keyword], reader.vocabulary.roles[keyword]
        own = [finding for finding in answers.findings if finding.keyword == name]
        if given := [finding for finding in own if finding.holds]:
            for said, answered in _disagreements(written, given, both_ways=True):
                yield f"The text has '{name}' as {said}; you answered {answered}.", keyword
            is_doubted = all(f.status == Status.POSSIBLE for f in given) and role == Role.FINDING
            if is_doubted and all(f.status == Status.PRESENT for f in written):
                yield f"The text states '{name}' as certain; you answered possible.", keyword
        for denial in (finding for finding in own if not finding.holds and keyword not in answers.no):
            if any(denies(denial, finding) and not any(map(finding.says_all_of, given)) for finding in written):
                yield f"The text states '{name}' where you answered that there is none.", keyword


def _disagreements(some: Sequence[Finding], others: Sequence[Finding], both_ways: bool) -> Iterator[tuple[str, str]]:
    """Each of `some` must go with one of `others` and, `both_ways`, each of `others` with one of `some`."""
    own, theirs = sides_of(some), sides_of(others)
    if own and theirs and (own != theirs if both_ways else not own <= theirs) and (both_ways or own.isdisjoint(theirs)):
        yield english.series(sorted(own)), english.series(sorted(theirs))
        return
    for finding in some:
        if found := _unmatched(finding, others):
            yield found
    for finding in others if both_ways else ():
        if found := _unmatched(finding, some):
            yield found[::-1]


def _unmatched(finding: Finding, others: Sequence[Finding]) -> tuple[str, str] | None:
    """A bare repetition, as in an impression, does not excuse a wrong side elsewhere."""
    telling = [other for other in others if other.qualifiers]
    differences = [difference(finding, other) for other in telling]
    if finding.size and (sized := [own for own, other in zip(differences, telling, strict=True) if other.size]):
        differences = sized if all(sized) and len(sized) >= len({other.side for other in telling}) else differences
    return differences[0] if differences and all(differences) else None


def _self_contradictions(reader: Reader, statements: Sequence[Statement]) -> Iterator[Clash]:
    held, denied, names = _held(statements), _held(statements, holds=False), reader.vocabulary.names
    findings = set(reader.vocabulary.with_role(Role.FINDING))
    for keyword in sorted(findings.intersection(held, denied)):
        standing = [finding for finding in held[keyword] if finding.status == Status.PRESENT]
        if any(denies(denial, finding) for denial in denied[keyword] for finding in standing if not denial.change):
            yield f"The text both states and denies '{names[keyword]}'.", keyword
    body, impression = (_held([s for s in statements if s.section == section]) for section in ASSERTING)
    for keyword in sorted(findings.intersection(body, impression)):
        for late, early in _disagreements(impression[keyword], body[keyword], both_ways=False):
            yield f"The findings have '{names[keyword]}' as {early}, and the impression as {late}.", keyword


def _normal_beside_findings(reader: Reader, answers: Answers, statements: Sequence[Statement]) -> Iterator[Clash]:
    roles, index = reader.vocabulary.roles, reader.vocabulary.index
    stated = [finding for own in _held(statements).values() for finding in own]
    told = {finding.keyword for finding in stated}
    standing = [*stated, *(finding for finding in answers.findings if finding.keyword not in told)]
    standing = [f for f in standing if f.status == Status.PRESENT and roles[index(f.keyword)] == Role.FINDING]
    for sentence in dict.fromkeys(s.sentence for s in statements if any(p.normal for p in s.sentence.phrases)):
        for finding in standing:
            if calls_normal(sentence, finding, reader.lexicon):
                yield f"'{sentence.text[:80]}' does not go with '{finding.keyword}'.", sentence
