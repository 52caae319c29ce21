"""Which keywords hold for a case, and which findings a signed report stands for."""

from dataclasses import dataclass

from evidraft.cases import Case
from evidraft.findings import Finding, Status, distinct
from evidraft.reading.answers import Answers
from evidraft.reading.header import header_keywords
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Role

REPORTED_ROLES = (Role.FINDING, Role.ANATOMY, Role.SIDE)  # a signed report names these if they hold


@dataclass(frozen=True)
class Labels:
    holds: frozenset[int]
    unknown: frozenset[int] = frozenset()  # nobody has labelled them
    undecided: frozenset[int] = frozenset()  # the reviewer could not tell, or said both


def labels_for(case: Case, answers: Answers | None, reader: Reader, is_written: bool = True) -> Labels:
    """From its answers and text together; without answers, from its tags or findings, or else from its text.

    What a text leaves out is absent only if a person wrote it.
    """
    vocabulary = reader.vocabulary
    if answers is None:
        given = case.keywords
        given = tuple(f.keyword for f in case.findings if f.holds) if given is None and case.findings else given
        if given is not None:
            return Labels(frozenset(k for name in given if (k := vocabulary.get(name)) is not None))
        return Labels(reader.stated(case.caption or "") | header_keywords(case, vocabulary))
    findings = reader.findings(case.caption or "")
    stated = {vocabulary.index(finding.keyword) for finding in findings if finding.holds}
    denied = {vocabulary.index(finding.keyword) for finding in findings if finding.status == Status.ABSENT} - stated
    yes, no = {*answers.yes, *stated}, {*answers.no, *denied}
    undecided = (yes & no) | answers.unsure
    holds = yes - undecided
    no |= {rival for group in vocabulary.exclusive_groups if holds.intersection(group) for rival in group}
    no.update(vocabulary.with_role(*REPORTED_ROLES) if case.caption and is_written else ())
    no.update(vocabulary.with_role(Role.FINDING) if answers.rest_normal else ())
    return Labels(
        frozenset(holds), frozenset(set(range(len(vocabulary))) - holds - no - undecided), frozenset(undecided)
    )


def signed_findings(text: str, answers: Answers, reader: Reader) -> tuple[Finding, ...]:
    """What the text says, since that is what was signed; and of the answers, whatever does not contradict it."""
    read = reader.findings(text)
    told = {finding.keyword for finding in read if finding.status != Status.MENTIONED}
    given = [*answers.findings, *(Finding(reader.vocabulary.names[k], Status.ABSENT) for k in sorted(answers.no))]
    return distinct([*read, *(f for f in given if f.keyword not in told or any(map(f.says_all_of, read)))])
