"""The brief: what a draft of one case must say, and what it may."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum

from evidraft.reading import english
from evidraft.reading.answers import Answers
from evidraft.reading.tokens import words_of
from evidraft.reading.vocabulary import Role, Vocabulary, key_of


class State(StrEnum):
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    PREDICTED = "predicted"
    ABSENT = "absent"


@dataclass(frozen=True)
class Brief:
    present: Mapping[int, State]  # may be asserted
    absent: Mapping[int, State]  # may be denied
    qualifiers: Mapping[int, tuple[str, ...]]  # of the confirmed keywords that carry any
    owed: frozenset[int]  # must be asserted
    sides: Mapping[int, int]  # a finding or site -> the side keyword that can only be its own
    pictured_side: int | None  # a lone left or right with nothing to belong to: it says which side is pictured
    normal: int | None  # the confirmed tag that says there is nothing to find
    abnormal: bool  # such a tag is rejected

    @classmethod
    def from_answers(
        cls,
        vocabulary: Vocabulary,
        answers: Answers,
        surely_present: Collection[int] = (),
        surely_absent: Collection[int] = (),
        unfamiliar: bool = False,
    ) -> "Brief":
        roles = vocabulary.roles
        findings = vocabulary.with_role(Role.FINDING)
        normal = next((k for k in answers.yes if roles[k] == Role.NORMAL), None)
        if any(k in answers.yes for k in findings):
            normal = None
        ruled_out = set(findings) if normal is not None else set()

        guessed = [] if unfamiliar else [k for k in surely_present if k not in answers.no and k not in ruled_out]
        present = dict.fromkeys(guessed, State.PREDICTED) | dict.fromkeys(answers.yes, State.CONFIRMED)
        present = {k: state for k, state in sorted(present.items()) if roles[k] != Role.NORMAL}
        absent = dict.fromkeys(surely_absent, State.ABSENT) | dict.fromkeys(answers.no | ruled_out, State.REJECTED)
        # On an unfamiliar image even a rejected keyword is no ground for saying that the lungs are clear.
        absent = {} if unfamiliar else {k: state for k, state in absent.items() if k not in present}

        qualifiers = {k: given for k, given in answers.yes.items() if given}
        sides = _tie_side(vocabulary, present, qualifiers)
        owed = {k for k in answers.yes if roles[k] in (Role.FINDING, Role.ANATOMY)}
        owed |= {side for k, side in sides.items() if k in answers.yes and side in answers.yes}
        abnormal = any(roles[k] == Role.NORMAL for k in answers.no)
        placed = [k for k in present if roles[k] in (Role.SIDE, Role.ANATOMY, Role.FINDING)]
        lone = len(placed) == 1 and key_of(vocabulary.names[placed[0]]) in ("left", "right")
        return cls(present, absent, qualifiers, frozenset(owed), sides, placed[0] if lone else None, normal, abnormal)


def _tie_side(
    vocabulary: Vocabulary, present: Mapping[int, State], qualifiers: Mapping[int, tuple[str, ...]]
) -> dict[int, int]:
    """A lone side belongs to the lone site or, with no site, to the lone finding. Answers outrank guesses."""

    def known(role: Role) -> list[int]:
        return [k for k in present if vocabulary.roles[k] == role]

    def confirmed(role: Role) -> list[int]:
        return [k for k in known(role) if present[k] == State.CONFIRMED]

    sides = confirmed(Role.SIDE) or known(Role.SIDE)
    owners = confirmed(Role.ANATOMY) or confirmed(Role.FINDING) or known(Role.ANATOMY) or known(Role.FINDING)
    given = {word for own in qualifiers.values() for qualifier in own for word in words_of(qualifier)}
    has_own_side = not given.isdisjoint(english.SIDES)
    return {owners[0]: sides[0]} if len(sides) == len(owners) == 1 and not has_own_side else {}
