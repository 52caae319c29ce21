"""What a reviewer does on a case: answers, and a text."""

from dataclasses import dataclass, replace

from evidraft.cases import Case
from evidraft.errors import AnswerError
from evidraft.reading.answers import Answer, Answers, Reply
from evidraft.reading.reader import Reader
from evidraft.reading.resolving import consistent, resolve, settled

__all__ = ["Answer", "Feedback", "Reply", "Work", "can_stand", "under_todays_keywords", "work_on"]


@dataclass(frozen=True)
class Work:
    answers: tuple[Answer, ...] = ()
    text: str | None = None  # None until the reviewer types: so long, the picked draft stands for it
    pick: int = 0  # which draft, from 0
    draft: str = ""  # the draft that the text began as
    model: int = 0  # the version that wrote it
    seconds: float = 0.0  # spent on the case
    say: str = ""  # findings in the reviewer's own words
    rest_normal: bool = False

    @property
    def feedback(self) -> Feedback:
        return Feedback(self.answers, say=self.say, rest_normal=self.rest_normal)


@dataclass(frozen=True)
class Feedback:
    """What a review teaches, beside its text."""

    answers: tuple[Answer, ...]
    say: str = ""
    rest_normal: bool = False
    draft: str = ""  # that the signed text began as

    @property
    def is_empty(self) -> bool:
        return not (self.answers or self.say or self.rest_normal)

    def checked(self, case: Case, reader: Reader) -> Answers:
        """Refuses a contradiction."""
        return resolve(case, self.answers, reader, self.say, self.rest_normal)

    def settled(self, case: Case, reader: Reader) -> Answers:
        """For feedback that was stored under an older vocabulary."""
        return settled(case, self.answers, reader, self.say, self.rest_normal)


def work_on(case: Case, feedback: Feedback | None, saved: Work | None) -> Work:
    """Where a review starts: the saved work, or else the latest report with its answers or its keywords."""
    given = feedback or Feedback(tuple(Answer(name, Reply.YES) for name in case.keywords or ()))
    return saved or Work(given.answers, case.caption, say=given.say, rest_normal=given.rest_normal)


def under_todays_keywords(work: Work, case: Case, reader: Reader) -> Work:
    """A line that no longer reads is dropped, since its keywords are gone."""
    work = replace(work, answers=consistent(work.answers, reader))
    return replace(work, say="") if work.say and not can_stand(work, case, reader) else work


def can_stand(work: Work, case: Case, reader: Reader) -> bool:
    try:
        work.feedback.checked(case, reader)
    except AnswerError:
        return False
    return True
