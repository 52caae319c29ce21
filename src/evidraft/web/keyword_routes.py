"""Curating keywords."""

from dataclasses import dataclass

from fastapi import APIRouter

from evidraft.reading.vocabulary import Keyword
from evidraft.web.bodies import Grid, GridAnswers, KeywordName, NewKeyword, Renaming, WordingBody
from evidraft.web.context import Reviewer, Served
from evidraft.workspace.review.curating import Likely

router = APIRouter(prefix="/keywords", tags=["keywords"])


@dataclass(frozen=True)
class Answered:
    left: list[str]  # the refs of cases that were held, signed or answered otherwise in the meantime


@router.get("")
def list_keywords(served: Served) -> list[Keyword]:
    """The workspace's keywords."""
    return list(served.desk.curator.keywords())


@router.post("")
def add_keyword(served: Served, body: NewKeyword) -> Keyword:
    """Adds a keyword of at most 100 characters. A name or synonym that is known gives its keyword."""
    return served.desk.curator.add_keyword(body.name, body.group)


@router.post("/named")
def named(served: Served, body: KeywordName) -> Keyword | None:
    """The keyword that has this name or synonym, if any."""
    return served.desk.curator.named(body.keyword)


@router.post("/usual")
def usual_qualifiers(served: Served, body: KeywordName) -> list[str]:
    """The sites, grades and descriptors that signed reports give a finding most often."""
    return served.desk.assistant.usual_qualifiers(body.keyword)


@router.post("/rename")
def rename_keyword(served: Served, body: Renaming) -> Keyword:
    """Renames a keyword or merges it into another. The old name stays as a synonym."""
    return served.workspace.rename_keyword(body.old, body.new)


@router.post("/delete", status_code=204)
def delete_keyword(served: Served, body: KeywordName) -> None:
    """It is no longer asked about, read, written or exported. Reports keep their text."""
    served.workspace.delete_keyword(body.keyword)


@router.post("/drop-synonym")
def drop_synonym(served: Served, body: WordingBody) -> Keyword:
    return served.workspace.drop_synonym(body.keyword, body.phrase)


@router.post("/likely")
def likely_cases(served: Served, reviewer: Reviewer, body: Grid) -> list[Likely]:
    """Unsigned cases on which the keyword is open, likeliest first."""
    return served.desk.curator.likely(body.keyword, body.count, reviewer)


@router.post("/answers")
def answer_many(served: Served, reviewer: Reviewer, body: GridAnswers) -> Answered:
    """Answers one keyword on many cases."""
    return Answered(served.desk.curator.answer(body.keyword, body.replies, reviewer))
