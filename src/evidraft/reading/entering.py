"""A typed line as answers, so that each of its findings can be edited like any other."""

from contextlib import suppress
from dataclasses import dataclass, replace

from evidraft.errors import AnswerError
from evidraft.findings import Finding, Status
from evidraft.reading.answers import Answer, Answers, Reply
from evidraft.reading.dictation import understand
from evidraft.reading.reader import Reader


@dataclass(frozen=True)
class Entered:
    findings: tuple[Finding, ...]  # all that were understood
    answers: tuple[Answer, ...]
    say: str  # what no answer can hold, such as a recommendation or "no large effusion"
    rest_normal: bool


def entered(line: str, reader: Reader) -> Entered:
    """Its `answers` and `say` together mean just what the line does. Where they would not, it stays whole."""
    said, meant = understand(line, reader), Answers.from_given((), reader, line)
    answers = [_as_answer(finding) for finding in said.findings]
    denials = [_as_denial(finding) for finding, answer in zip(said.findings, answers, strict=True) if not answer]
    given, rest = tuple(filter(None, answers)), "; ".join([*denials, *said.remarks])
    with suppress(AnswerError):
        again = Answers.from_given(given, reader, rest)
        if (set(again.findings), again.no, set(again.remarks)) == (set(meant.findings), meant.no, set(meant.remarks)):
            return Entered(said.findings, given, rest, said.rest_normal)
    return Entered(said.findings, (), line.strip(), said.rest_normal)


def _as_answer(finding: Finding) -> Answer | None:
    if finding.holds or finding.change in ("resolved", "removed"):
        side = (str(finding.side),) if finding.side else ()
        return Answer(finding.keyword, Reply.YES, (*side, *replace(finding, side=None).qualifiers))
    return None if finding.qualifiers else Answer(finding.keyword, Reply.NO)


def _as_denial(finding: Finding) -> str:
    return " ".join(["no", *replace(finding, status=Status.PRESENT).qualifiers, finding.keyword])
