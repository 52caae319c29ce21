"""What drafting returns. `dataclasses.asdict` of a Result is a line of `draft --json`."""

from dataclasses import dataclass, field

from evidraft.drafting.brief import State
from evidraft.drafting.check import Span
from evidraft.findings import Finding

OWN_WRITER = "evidraft"


@dataclass(slots=True)  # a case has thousands, and frozen ones take four times as long to make
class Opinion:
    probability: float
    vacuity: float
    dissonance: float
    state: State


@dataclass(frozen=True)
class Word:
    """Characters `start` to `end` of a draft, and how uncertain the decoder is of what to write there."""

    start: int
    end: int
    vacuity: float
    dissonance: float


@dataclass(frozen=True)
class Draft:
    text: str
    checked: bool  # whether it keeps the promise; always so with the default writer
    spans: list[Span]
    words: list[Word]
    writer: str = OWN_WRITER  # or a pretrained model, or both: "SmolVLM-256M-Instruct + evidraft"
    sections: dict[str, str] = field(default_factory=dict)  # where the archive has them
    unapproved: list[Span] = field(
        default_factory=list
    )  # learned wordings that name something else; never in the first


@dataclass(frozen=True)
class Result:
    id: str
    model: int
    unfamiliar: bool
    keywords: dict[str, Opinion]
    questions: list[str]
    drafts: list[Draft]
    findings: list[Finding] = field(default_factory=list)  # those that were given
    worth_asking: int = 0  # how many of the leading questions are worth a key
    views: int = 0  # that the case has
    seen: list[int] = field(default_factory=list)  # the positions of those that the model saw
