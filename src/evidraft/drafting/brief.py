"""The brief: what a draft of one case must say, and what it may."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from evidraft.findings import Finding, Laterality
from evidraft.reading.answers import Answers
from evidraft.reading.dictation import ASIDE
from evidraft.reading.language.attributes import SIDES
from evidraft.reading.language.tokens import words_of
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Role


class State(StrEnum):
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    PREDICTED = "predicted"
    ABSENT = "absent"


@dataclass(frozen=True, eq=False)
class Brief:
    present: Mapping[int, State]  # may be asserted
    absent: Mapping[int, State]  # may be denied
    findings: tuple[Finding, ...]  # must be stated, each with all its attributes
    shown: tuple[Finding, ...]  # sites, or a side, that were confirmed for themselves and belong to no finding
    named: frozenset[int]  # keywords that the findings' qualifiers hold
    rejected: frozenset[int]  # one by one
    unsure: frozenset[int]
    remarks: tuple[str, ...]
    rest_normal: bool

    @classmethod
    def from_answers(
        cls,
        reader: Reader,
        answers: Answers,
        surely_present: Collection[int] = (),
        surely_absent: Collection[int] = (),
        unfamiliar: bool = False,
    ) -> Brief:
        vocabulary = reader.vocabulary
        roles, names = vocabulary.roles, vocabulary.names
        # A tag that says there is nothing to find is ignored beside a confirmed finding.
        kinds = {roles[k] for k in answers.yes}
        is_normal = Role.NORMAL in kinds and Role.FINDING not in kinds
        guessed = [k for k in surely_present if not unfamiliar and not (is_normal and roles[k] == Role.FINDING)]
        present = dict.fromkeys(guessed, State.PREDICTED) | dict.fromkeys(answers.yes, State.CONFIRMED)
        present = {k: state for k, state in sorted(present.items()) if roles[k] != Role.NORMAL}
        is_abnormal = any(roles[k] == Role.NORMAL for k in answers.no) and Role.FINDING not in kinds
        rest_normal = answers.rest_normal or is_normal
        # On an unfamiliar image even a rejected keyword is no ground for saying that the lungs are clear.
        absent = dict.fromkeys(() if is_abnormal else surely_absent, State.ABSENT)
        absent = {} if unfamiliar else absent | dict.fromkeys(answers.no, State.REJECTED)
        if rest_normal:
            absent |= dict.fromkeys(vocabulary.findings, State.REJECTED)
        named = answers.named(reader)
        for keyword in (*present, *answers.unsure, *named):
            absent.pop(keyword, None)

        given, asides = list[Finding](), list[str]()
        for finding in answers.findings:
            asides += [aside.strip() for aside in ASIDE.findall(finding.remark or "")]
            given.append(replace(finding, remark=ASIDE.sub("", finding.remark or "").strip(" ,") or None))
        told = {finding.keyword for finding in given if finding.holds}
        given += [Finding(names[k]) for k in present if names[k] not in told]
        by_role = {role: [f for f in given if roles[vocabulary.index(f.keyword)] == role] for role in Role}
        sites, sides = ([f for f in by_role[role] if f.holds] for role in (Role.ANATOMY, Role.SIDE))
        sites = [f for f in sites if f.qualifiers or vocabulary.index(f.keyword) not in named]
        sides = [f for f in sides if vocabulary.index(f.keyword) not in named]
        confirmed = {names[k] for k in answers.yes}
        findings, shown = _with_side(by_role[Role.FINDING], sites, sides, confirmed)
        remarks = tuple(dict.fromkeys([*asides, *answers.remarks]))
        rejected = frozenset(keyword for keyword in answers.no if keyword in absent)
        return cls(present, absent, findings, shown, named, rejected, answers.unsure, remarks, rest_normal)


def _with_side(
    findings: list[Finding], sites: list[Finding], sides: list[Finding], confirmed: set[str]
) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """A lone side belongs to the lone site or, with no site, to the lone finding. Answers outrank guesses."""

    def answered(own: list[Finding]) -> list[Finding]:
        return [finding for finding in own if finding.keyword in confirmed]

    sides, owners = answered(sides) or sides, answered(sites) or answered(findings) or sites or findings
    side = SIDES.get(words_of(sides[0].keyword)) if len(sides) == 1 else None
    if side is None or len(owners) > 1 or any(finding.side for finding in (*findings, *sites)):
        return tuple(findings), tuple(sites)
    if not owners:
        return (), () if side == Laterality.BILATERAL else tuple(sides)
    tied = [tuple(replace(f, side=side) if f is owners[0] else f for f in own) for own in (findings, sites)]
    return tied[0], tied[1]
