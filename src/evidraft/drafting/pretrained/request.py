"""What a pretrained writer is told of a case. It is asked for one sentence at a time, since each is checked alone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evidraft.drafting.brief import Brief
from evidraft.drafting.model import Model
from evidraft.reading import english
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


def requests_for(brief: Brief, model: Model, images: Sequence[Path]) -> tuple[Request, ...]:
    """A finding with qualifiers has a sentence of its own, so that no other can take them."""
    roles = model.vocabulary.roles
    findings = [k for k in brief.present if roles[k] == Role.FINDING]
    main = [k for k in findings if k not in brief.qualifiers] or findings[:1]
    tied = {brief.pictured_side, *brief.sides.values()}
    setting = [k for k in brief.present if roles[k] != Role.FINDING and (roles[k] != Role.SIDE or k in tied)]
    groups = [[*setting, *main], *([k] for k in findings if k not in main)]
    return tuple(_request(group, brief, model, images[0].absolute() if images else None) for group in groups if group)


def prompt_for(stated: Collection[int], qualifiers: Mapping[int, Sequence[str]], model: Model) -> str:
    lines = {
        heading: ", ".join(_worded(k, qualifiers, model) for k in sorted(stated) if model.vocabulary.roles[k] in roles)
        for heading, roles in HEADINGS.items()
    }
    return "\n".join([INSTRUCTION, *(f"{heading}: {line}." for heading, line in lines.items() if line)])


def _request(group: list[int], brief: Brief, model: Model, image: Path | None) -> Request:
    tags = [_worded(k, brief.qualifiers, model) for k in group if model.vocabulary.roles[k] not in HEADINGS["Study"]]
    return Request(prompt_for(group, brief.qualifiers, model), tuple(tags), image)


def _worded(keyword: int, qualifiers: Mapping[int, Sequence[str]], model: Model) -> str:
    """A side stands last among the qualifiers: a small left effusion."""
    given = sorted(qualifiers.get(keyword, ()), key=lambda qualifier: qualifier.lower() in english.SIDES)
    return " ".join([*given, model.description.style.terms[keyword].text])
