"""What a pretrained writer is told of a case. It is asked for one sentence at a time, since each is checked alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evidraft.drafting.brief import Brief
from evidraft.drafting.phrasebook.habits import Habits
from evidraft.drafting.phrasebook.slots import adjectives_of
from evidraft.findings import Finding
from evidraft.reading.vocabulary import STUDY_ROLES, Role

INSTRUCTION = (
    'State these facts in one sentence of a radiology report, such as "There is ..." or "The image shows ...".'
)
HEADINGS = {"Study": (*STUDY_ROLES, Role.REGION), "Site": (Role.SIDE, Role.ANATOMY), "Findings": (Role.FINDING,)}


@dataclass(frozen=True)
class Request:
    prompt: str
    tags: tuple[str, ...] = ()
    image: Path | None = None


def requests_for(brief: Brief, habits: Habits, images: Sequence[Path]) -> tuple[Request, ...]:
    """A finding with attributes has a sentence of its own, so that no other can take them."""
    names, roles = habits.vocabulary.names, habits.vocabulary.roles
    findings = [finding for finding in brief.findings if finding.holds]
    main = [finding for finding in findings if not finding.qualifiers] or findings[:1]
    study = [Finding(names[k]) for k in brief.present if roles[k] in HEADINGS["Study"]]
    groups = [[*study, *main], *([finding] for finding in findings if finding not in main)]
    image = images[0].absolute() if images else None
    return tuple(
        Request(prompt_for(group, habits), tuple(_worded(f, habits) for f in group if f not in study), image)
        for group in groups
        if group
    )


def prompt_for(stated: Sequence[Finding], habits: Habits) -> str:
    vocabulary = habits.vocabulary
    lines = {
        heading: ", ".join(_worded(f, habits) for f in stated if vocabulary.roles[vocabulary.index(f.keyword)] in roles)
        for heading, roles in HEADINGS.items()
    }
    return "\n".join([INSTRUCTION, *(f"{heading}: {line}." for heading, line in lines.items() if line)])


def _worded(finding: Finding, habits: Habits) -> str:
    """Such as "small left effusion"."""
    words = adjectives_of(finding) or finding.qualifiers
    return " ".join([*words, habits.term(habits.vocabulary.index(finding.keyword))])
