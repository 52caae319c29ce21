"""The bodies of requests, with their limits."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from evidraft.reading.dictation import MOST_CHARACTERS
from evidraft.reading.qualifiers import MAX_QUALIFIER_LENGTH
from evidraft.web import limits
from evidraft.workspace.work import Answer, Reply, Work

Name = Annotated[str, Field(min_length=1, max_length=500)]
Text = Annotated[str, Field(max_length=limits.TEXT)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Qualifier = Annotated[str, Field(min_length=1, max_length=MAX_QUALIFIER_LENGTH)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class AnswerBody(Body):
    keyword: Name
    reply: Reply
    qualifiers: list[Qualifier] = Field([], max_length=limits.QUALIFIERS)


class WorkBody(Body):
    answers: list[AnswerBody] = Field([], max_length=limits.ANSWERS)
    """All the answers so far. Any that is left out is taken back."""
    text: Text | None = None
    """Null until the reviewer types: so long, the picked draft stands for it."""
    pick: Count = 0
    draft: Text = ""
    """The draft that the text began as."""
    model: Count = 0
    """The version that wrote that draft."""
    seconds: float = Field(0, ge=0, le=10**6)
    say: str = Field("", max_length=MOST_CHARACTERS)
    """Findings in the reviewer's own words."""
    rest_normal: bool = False
    """All that was not given is normal, so the routine lines are written."""

    def as_work(self) -> Work:
        answers = tuple(Answer(answer.keyword, answer.reply, tuple(answer.qualifiers)) for answer in self.answers)
        return Work(answers, self.text, self.pick, self.draft, self.model, self.seconds, self.say, self.rest_normal)


class Revision(Body):
    revision: Count
    """That of the sheet which this builds on. Any other is refused, unless the request has been carried out already."""


class Saving(Revision):
    work: WorkBody
    follow: bool = False
    """Whether the drafted sentences of `work.text` are brought up to its answers."""


class Signing(Revision):
    work: WorkBody
    despite_conflicts: bool = False


class Caret(Body):
    work: WorkBody
    at: Count
    """A character of `work.text`."""


class LineBody(Body):
    say: str = Field(max_length=MOST_CHARACTERS)


class SearchBody(Body):
    text: str = Field("", max_length=limits.SEARCH)
    signed: bool | None = None
    offset: Count = 0
    limit: Count = 100


class Focus(Body):
    keyword: Name | None = None


class NewKeyword(Body):
    name: Name
    group: Literal["", "modality", "plane", "technique", "region", "side", "anatomy", "finding"] = ""


class Renaming(Body):
    old: Name
    new: Name
    """The name of another keyword merges the two."""


class KeywordName(Body):
    keyword: Name


class WordingBody(KeywordName):
    phrase: Name


class WordingEdit(WordingBody):
    new: Name


class KindBody(Body):
    kind: list[Name] = Field([], max_length=8)
    """The keywords of a modality and a region; none for any study."""


class UsualBody(KindBody):
    text: Text


class TextBody(Body):
    text: Text


class Grid(Body):
    keyword: Name
    count: int = Field(24, ge=1, le=limits.GRID)


class GridAnswers(Body):
    keyword: Name
    replies: dict[Name, Reply] = Field(max_length=limits.GRID)
    """By each case's ref."""


class Rollback(Body):
    version: Count


class Failure(BaseModel):
    detail: str
