"""What drafting returns. `dataclasses.asdict` of a Result is a line of `draft --json`."""

from dataclasses import dataclass

from evidraft.drafting.brief import State
from evidraft.drafting.check import Span

OWN_WRITER = "evidraft"


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Result:
    id: str
    model: int
    unfamiliar: bool
    keywords: dict[str, Opinion]
    questions: list[str]
    drafts: list[Draft]
