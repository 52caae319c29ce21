"""What a reviewer does on a case: answers, and a text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

from evidraft.cases import Case
from evidraft.errors import AnswerError
from evidraft.reading.answers import Answers
from evidraft.reading.header import answers_of
from evidraft.reading.vocabulary import Vocabulary


class Reply(StrEnum):
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"  # can't tell


@dataclass(frozen=True)
class Answer:
    keyword: str
    reply: Reply
    qualifiers: tuple[str, ...] = ()  # of a yes: "left", "small", "possible"


@dataclass(frozen=True)
class Work:
    answers: tuple[Answer, ...] = ()
    text: str | None = None  # None until the reviewer types: so long, the picked draft stands for it
    pick: int = 0  # which draft, from 0
    draft: str = ""  # the draft that the text began as
    model: int = 0  # the version that wrote it
    seconds: float = 0.0  # spent on the case


@dataclass(frozen=True)
class Feedback:
    """What a review teaches, beside its text."""

    answers: tuple[Answer, ...]
    unchosen: Sequence[tuple[str, Sequence[float]]] = ()  # drafts, with the uncertainty of each word


def checked(case: Case, given: Sequence[Answer], vocabulary: Vocabulary) -> Answers:
    """The answers with the header's. Refuses a contradiction."""
    keywords = [vocabulary.index(answer.keyword) for answer in given]
    for at, (keyword, answer) in enumerate(zip(keywords, given, strict=True)):
        if keyword in keywords[:at]:
            raise AnswerError(f"'{vocabulary.names[keyword]}' is answered twice")
        if answer.qualifiers and answer.reply != Reply.YES:
            raise AnswerError(f"only a yes takes qualifiers, and '{answer.keyword}' is not one")
    yes = [a.keyword + (": " + ", ".join(a.qualifiers) if a.qualifiers else "") for a in given if a.reply == Reply.YES]
    no = [answer.keyword for answer in given if answer.reply == Reply.NO]
    answers = answers_of(replace(case, yes=tuple(yes), no=tuple(no)), vocabulary)
    unsure = {keyword for keyword, answer in zip(keywords, given, strict=True) if answer.reply == Reply.UNSURE}
    return replace(answers, unsure=frozenset(unsure - answers.yes.keys() - answers.no))


def consistent(case: Case, given: Sequence[Answer], vocabulary: Vocabulary) -> tuple[Answer, ...]:
    """Stored answers under today's names. Where a merge has made two of them clash, a yes outranks the others."""
    named = [replace(a, keyword=vocabulary.names[k]) for a in given if (k := vocabulary.get(a.keyword)) is not None]
    with suppress(AnswerError):
        checked(case, named, vocabulary)
        return tuple(named)
    kept: list[Answer] = []
    for answer in sorted(named, key=lambda answer: answer.reply != Reply.YES):
        with suppress(AnswerError):
            checked(case, [*kept, answer], vocabulary)
            kept.append(answer)
    return tuple(kept)


def settled(case: Case, given: Sequence[Answer], vocabulary: Vocabulary) -> Answers:
    """As `checked`, for answers that were stored under an older vocabulary."""
    return checked(case, consistent(case, given, vocabulary), vocabulary)


def work_on(case: Case, feedback: Feedback | None, saved: Work | None) -> Work:
    """Where a review starts: the saved work, or else the latest report with its answers or its keywords."""
    answers = feedback.answers if feedback else tuple(Answer(name, Reply.YES) for name in case.keywords or ())
    return saved or Work(answers, case.caption)
