"""A reviewer's answers: the findings that are confirmed, and the keywords that are rejected or cannot be told."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from evidraft.errors import AnswerError
from evidraft.findings import Finding, Status, distinct
from evidraft.reading.dictation import understand
from evidraft.reading.language import english
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.qualifiers import findings_from, split_qualifiers
from evidraft.reading.reader import Reader


class Reply(StrEnum):
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"  # can't tell


@dataclass(frozen=True)
class Answer:
    """As it was given, and as it is stored."""

    keyword: str
    reply: Reply
    qualifiers: tuple[str, ...] = ()  # of a yes: "left", "small", "possible"

    @classmethod
    def from_text(cls, text: str, lexicon: Lexicon) -> Answer:
        """A yes, such as "effusion: left, small". A keyword's name may hold a colon too."""
        cuts = [len(text), *(colon.start() for colon in reversed(list(re.finditer(":", text[:1000]))))]
        cut = next((cut for cut in cuts if lexicon.get(text[:cut].strip())), cuts[-1])
        return cls(text[:cut].strip(), Reply.YES, split_qualifiers(text[cut + 1 :]))

    def as_text(self) -> str:
        return f"{self.keyword}: {', '.join(self.qualifiers)}" if self.qualifiers else self.keyword


@dataclass(frozen=True)
class Answers:
    """All that a reviewer has said of one case, understood. Keywords are their places in a vocabulary."""

    yes: frozenset[int] = frozenset()
    no: frozenset[int] = frozenset()
    unsure: frozenset[int] = frozenset()  # neither asked again nor written
    findings: tuple[Finding, ...] = ()  # also those that have resolved, or are absent from one place only
    remarks: tuple[str, ...] = ()  # on the whole study
    rest_normal: bool = False
    denials: tuple[Finding, ...] = ()  # the keywords of `no` that the reviewer's own line gave, to show it understood

    @classmethod
    def from_given(cls, given: Sequence[Answer], reader: Reader, say: str = "", rest_normal: bool = False) -> Answers:
        """Refuses answers that contradict each other."""
        said = understand(say, reader) if say.strip() else None
        findings, replies = list(said.findings if said else ()), {reply: set[int]() for reply in Reply}
        for answer in given:
            wording = reader.lexicon.resolve(answer.keyword)
            if answer.reply == Reply.YES:
                findings += findings_from(wording, answer.qualifiers, reader.lexicon)
            elif answer.qualifiers:
                raise AnswerError(f"only a yes takes qualifiers, and '{answer.keyword}' is not one")
            elif wording.narrower:  # there may be another kind of device than a pacemaker
                name = reader.vocabulary.names[wording.keyword]
                findings.append(Finding(name, Status.ABSENT, descriptors=(wording.phrase,)))
            else:
                replies[answer.reply].add(wording.keyword)
        index = reader.vocabulary.index
        yes = frozenset(index(f.keyword) for f in findings if f.holds)
        no = replies[Reply.NO] | {index(f.keyword) for f in findings if not (f.holds or f.qualifiers)}
        no |= {index(f.keyword) for f in findings if not f.holds and f.change in ("resolved", "removed")} - yes
        answers = cls(
            yes,
            frozenset(no),
            frozenset(replies[Reply.UNSURE]),
            distinct(finding for finding in findings if finding.holds or finding.qualifiers),
            said.remarks if said else (),
            rest_normal or bool(said and said.rest_normal),
            tuple(f for f in (said.findings if said else ()) if not (f.holds or f.qualifiers)),
        )
        answers._refuse_contradictions(reader)
        return answers

    @classmethod
    def from_truth(cls, truth: Iterable[int], asked: Iterable[int], rest_normal: bool = False) -> Answers:
        """What a reviewer who knows the true keywords answers to these questions."""
        truth, asked = frozenset(truth), frozenset(asked)
        return cls(asked & truth, asked - truth, rest_normal=rest_normal)

    def signs(self, count: int) -> list[int]:
        """For each of `count` keywords: 1 confirmed, -1 rejected, 0 unanswered."""
        signs = [0] * count
        for keyword in self.yes | self.no:
            signs[keyword] = (keyword in self.yes) - (keyword in self.no)
        return signs

    def named(self, reader: Reader) -> frozenset[int]:
        """The keywords in the findings' qualifiers: "left" and "kidney" for a mass in the left kidney."""
        texts = (qualifier for finding in self.findings if finding.holds for qualifier in finding.qualifiers)
        return frozenset().union(*map(reader.stated, texts))

    def _refuse_contradictions(self, reader: Reader) -> None:
        names = reader.vocabulary.names
        for keyword in sorted(self.yes & self.no):
            raise AnswerError(f"'{names[keyword]}' is both confirmed and rejected")
        for keyword in sorted(self.unsure & (self.yes | self.no)):
            raise AnswerError(f"'{names[keyword]}' is answered twice")
        for keyword in sorted(self.named(reader) & self.no if self.no else ()):
            raise AnswerError(f"'{names[keyword]}' is rejected, and also in a qualifier")
        for group in reader.vocabulary.exclusive_groups:
            rivals = [f"'{names[keyword]}'" for keyword in group if keyword in self.yes]
            if len(rivals) > 1:
                raise AnswerError(f"{english.series(rivals)} exclude each other")
